"""Times `deliver` on mosaics of Redlands north, then the report in Chromium.

    python benchmarks/delivery_speed.py --km2 50 500 2000

The pools are the published labels, each credited to its nearest address. The second delivery is
compared with the first and has a suppression list. There is no register, so the pictures are cut
from the imagery, as a run does only for short lists. It needs POOL_ASSETS_DATA (../shared/data).
"""

import argparse
import math
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from pipeline_speed import DATA, SCENE_KM2

SUPPRESSED_SHARE = 0.05
# Resolves once the page has painted the result.
TIMED_IN_PAGE = """async action => {
    const started = performance.now();
    if (action === "zoom") document.querySelector("#zoom-in").click();
    else Object.assign(document.querySelector("#search"), {value: action})
        .dispatchEvent(new Event("input"));
    await new Promise(done => requestAnimationFrame(() => setTimeout(done)));
    return performance.now() - started;
}"""


def prepare(folder: Path, copies: int) -> None:
    import geopandas as gpd
    import numpy as np
    from mosaics import write_mosaic
    from scipy.spatial import KDTree

    from pool_assets.addresses.layers import load_address_layers
    from pool_assets.imagery import open_imagery
    from pool_assets.project.ground import WGS84, earth_centred_m

    write_mosaic(DATA / "redlands", folder, copies, is_county=False)
    [scene] = open_imagery(str(folder / "north.tif")).rasters
    labels = gpd.read_file(DATA / "redlands" / "north_pools.geojson").representative_point()
    pixels = scene.to_pixels(labels.x.to_numpy(), labels.y.to_numpy())
    rasters = open_imagery(str(folder / "imagery")).rasters
    lon, lat = np.hstack([raster.to_crs(*pixels) for raster in rasters])

    addresses = load_address_layers(addresses=folder / "addresses.csv").addresses
    points = addresses.geometry
    _, nearest = KDTree(earth_centred_m(points.x, points.y)).query(earth_centred_m(lon, lat))
    links = addresses.iloc[nearest].reset_index(drop=True)
    random = np.random.default_rng(0)
    links = links.assign(
        pool_id=[f"p{number:012x}" for number in random.integers(16**12, size=len(links))],
        score=random.uniform(0.6, 1, len(links)),
        lon=lon,
        lat=lat,
        address_lon=links.geometry.x,
        address_lat=links.geometry.y,
        link_method="points",
        link_confidence=random.uniform(0.8, 1, len(links)),
        link_status="linked",
        property_type="unknown",
    ).set_geometry(gpd.points_from_xy(lon, lat, crs=WGS84))
    links.to_parquet(folder / "links.parquet")
    addresses.to_parquet(folder / "addresses.parquet")
    customers = addresses.sample(frac=SUPPRESSED_SHARE, random_state=0)
    customers[["number", "street", "postcode"]].to_csv(folder / "customers.csv", index=False)


def time_delivery(folder: Path, which: str) -> None:
    import geopandas as gpd

    from pool_assets.delivery.publish import deliver
    from pool_assets.imagery import open_imagery
    from pool_assets.project.folder import Project
    from pool_assets.project.ground import WGS84, area_km2

    project = Project(folder)
    lists = "['customers.csv']" if which == "second" else "[]"
    project.settings_file.write_text(f"[areas.mosaic]\nimagery = 'imagery'\nsuppress = {lists}\n")
    imagery = open_imagery(str(folder / "imagery"))
    links, addresses = (gpd.read_parquet(folder / f"{n}.parquet") for n in ("links", "addresses"))
    started, cpu_started = time.perf_counter(), time.process_time()
    delivery = deliver(
        project,
        "mosaic",
        links=links,
        coverage=gpd.GeoDataFrame({"state": ["covered"]}, geometry=[imagery.footprint], crs=WGS84),
        gaps=None,
        boundary=imagery.footprint,
        imagery=imagery,
        addresses=addresses,
        provenance={},
        fingerprint=which,
    )
    print(
        f"| {area_km2(imagery.footprint):,.0f} | {which} | {len(links):,} "
        f"| {delivery.counts['homes']:,} | {time.perf_counter() - started:.1f} "
        f"| {time.process_time() - cpu_started:.1f} "
        f"| {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} |"
    )


def time_report(report: Path) -> str:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page(viewport={"width": 1400, "height": 900})
        page.goto(report.as_uri(), timeout=600_000)
        page.wait_for_selector("#rows tr")
        load_s = page.evaluate("performance.now()") / 1000
        page.wait_for_timeout(1000)
        zoom_ms = max(page.evaluate(TIMED_IN_PAGE, "zoom") for _ in range(3))
        typed = ("1", "12", "12 c", "12 cy", "cypress")
        search_ms = sorted(page.evaluate(TIMED_IN_PAGE, text) for text in typed)
        homes = page.inner_text("#households")
        return (
            f"| {homes} | {report.stat().st_size / 1e6:.0f} | {load_s:.1f} "
            f"| {search_ms[len(typed) // 2]:.0f} | {search_ms[-1]:.0f} | {zoom_ms:.0f} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--km2", type=float, nargs="+", default=[50, 500], help="mosaic sizes")
    parser.add_argument("--step", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.step:
        folder, step = Path(options.step[0]), options.step[1]
        return prepare(folder, int(step)) if step.isdigit() else time_delivery(folder, step)

    print("| km² | Delivery | Pools | Homes | Seconds | CPU seconds | Peak MB |")
    print("|--:|---|--:|--:|--:|--:|--:|", flush=True)
    reports = []
    for km2 in options.km2:
        with tempfile.TemporaryDirectory() as name:
            # A process each, so that each has a peak memory of its own.
            for step in (str(math.ceil(km2 / SCENE_KM2)), "first", "second"):
                subprocess.run([sys.executable, __file__, "--step", name, step], check=True)
            reports.append(time_report(Path(name, "deliveries", "mosaic", "latest", "report.html")))
    print("\n| Homes | Report MB | Load s | Key press, median ms | Worst ms | Zoom, worst ms |")
    print("|--:|--:|--:|--:|--:|--:|", *reports, sep="\n")
    return None


if __name__ == "__main__":
    main()
