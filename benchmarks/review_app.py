"""Times the review app in headless Chromium, with many candidates and verdicts.

    python benchmarks/review_app.py [--candidates 5000] [--pace-ms 250]

The imagery repeats Redlands north, and the candidates are scattered over it at random, a fifth of
them already judged. It needs POOL_ASSETS_DATA (../shared/data) and `chromium` on PATH.
"""

import argparse
import math
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import geopandas as gpd
import numpy as np
from mosaics import write_mosaic
from pipeline_speed import DATA
from playwright.sync_api import Page, sync_playwright

from pool_assets.imagery.areas import open_area
from pool_assets.project.folder import Project
from pool_assets.project.ground import WGS84
from pool_assets.review.entries import Mark
from pool_assets.review.verdicts import VerdictStore

CANDIDATES_PER_SCENE = 900
KEYS = 100
# From a key press until the frame after the one that shows the next crop.
TIME_CROPS = """async ([keys, paceMs]) => {
  const frame = () => new Promise(requestAnimationFrame);
  const shown = () => document.querySelector(".stage").dataset.shown;
  const times = [];
  while (times.length < keys) {
    await new Promise((resolve) => setTimeout(resolve, paceMs));
    const [before, started] = [shown(), performance.now()];
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "p", bubbles: true }));
    do await frame(); while (!shown() || shown() === before);
    await frame();
    times.push(performance.now() - started);
  }
  return times;
}"""
SAVE_TIMES = """performance.getEntriesByType("resource")
  .filter(({ name }) => name.includes("/edit")).map(({ duration }) => duration)"""


def write_project(project: Project, count: int) -> None:
    copies = math.ceil(count / CANDIDATES_PER_SCENE)
    write_mosaic(DATA / "redlands", project.root, copies, is_county=False)
    project.settings_file.write_text("[areas.mosaic]\nimagery = 'imagery'\n")
    _, boundary = open_area(project, project.area("mosaic"))
    points = gpd.GeoSeries([boundary], crs=WGS84).sample_points(count, rng=0).explode()
    scores = np.random.default_rng(0).uniform(0.1, 1, count)

    def make(folder: Path) -> dict[str, float]:
        frame = gpd.GeoDataFrame({"score": scores, "size_m": 10.0}, geometry=points.array)
        frame.to_parquet(folder / "candidates.parquet")
        return {"threshold": 0.5}

    project.artefacts.build("detections", "mosaic", make)
    judged = [Mark(point.x, point.y, "pool") for point in points[::5]]
    VerdictStore(project.verdicts_file).record("earlier", judged)


def time_views(page: Page, url: str, pace_ms: int) -> dict[str, list[float]]:
    def until(selector: str, act: Callable[[], object], after_ms: int = 0) -> list[float]:
        page.wait_for_timeout(after_ms)
        started = time.perf_counter()
        act()
        page.wait_for_selector(selector)
        return [1000 * (time.perf_counter() - started)]

    page.set_default_timeout(300_000)
    page.add_init_script(
        "localStorage.reviewer = 'bench'; performance.setResourceTimingBufferSize(1e4)"
    )
    return {
        "First crop, on a new server": until('.stage[data-shown*=","]', lambda: page.goto(url)),
        f"Key to next crop, one key every {pace_ms} ms": page.evaluate(TIME_CROPS, [KEYS, pace_ms]),
        "Verdict on disk": page.evaluate(SAVE_TIMES),
        "First sheet": until('.crops[data-shown*=","]', lambda: page.click("nav >> text=Sheet")),
        "Next sheet, after a look of 3 s": until(
            '.crops[data-shown*=","]', lambda: page.keyboard.press("Enter"), 3000
        ),
        "First cell, building the grid": until(".map .mark", lambda: page.click("nav >> text=Map")),
        "Next cell": until('h1:has-text("Cell 2") ~ .tally', lambda: page.keyboard.press("s")),
        "Whole grid": until("progress", lambda: page.keyboard.press("g")),
        "Past decisions": until(".decision", lambda: page.click("nav >> text=Decisions")),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--candidates", type=int, default=5_000)
    parser.add_argument("--pace-ms", type=int, default=250)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        write_project(Project(Path(folder)), arguments.candidates)
        command = [sys.executable, "-m", "pool_assets", "review", "--project", folder, "--port=0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                url = server.stdout.readline().split()[2]
                flags = ["--disable-background-networking", "--disable-gpu", "--disable-quic"]
                browser = playwright.chromium.launch(
                    executable_path=shutil.which("chromium"), args=flags
                )
                times_ms = time_views(browser.new_page(), url, arguments.pace_ms)
            finally:
                server.terminate()
    print(f"| {arguments.candidates:,} candidates | Times | Median ms | 95% ms | Worst ms |")
    print("|---|---|---|---|---|")
    for name, times in times_ms.items():
        figures = " | ".join(f"{ms:,.0f}" for ms in np.percentile(times, [50, 95, 100]))
        print(f"| {name} | {len(times)} | {figures} |")


if __name__ == "__main__":
    main()
