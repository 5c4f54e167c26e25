"""A simulated reviewer goes through the sheets: how early the errors come, and at what cost.

    python benchmarks/review_queue.py [--model NAME_OR_FOLDER] [north cannes belo_horizonte ...]

The reviewer answers from the labels, through the app's own queue and journal. A press is a key or
a click. It needs POOL_ASSETS_DATA (../shared/data).
"""

import argparse
import tempfile
from pathlib import Path

import geopandas as gpd
import numpy as np
from review_scenes import SCENES, Scene

from pool_assets.detector.model import SHIPPED_MODELS, Model
from pool_assets.detector.scan import scan
from pool_assets.evaluation.points import score_points
from pool_assets.imagery import open_imagery
from pool_assets.review.apply import merge_marks
from pool_assets.review.entries import Mark
from pool_assets.review.likeness import Looks
from pool_assets.review.queue import SHEET_SIZE, order_by_doubt, outlook, review_queue
from pool_assets.review.verdicts import VerdictStore

HEADINGS = [
    *("Scene", "Marks", "False marks", "Gone in the first fifth", "Without likeness"),
    *("Presses for all", "Told to stop after", "Presses by then", "Errors left, and expected"),
]


def counted(scene: Scene, candidates: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    candidates["real"] = score_points(candidates, scene.pools).hit
    if scene.uncounted is not None:
        candidates = candidates[candidates["real"] | ~score_points(candidates, scene.uncounted).hit]
    return candidates.reset_index(drop=True)


def review(scene: Scene, model: Model, store: VerdictStore) -> list[str]:
    imagery = open_imagery(scene.imagery)
    found = scan(imagery, model)
    candidates, threshold = counted(scene, found.candidates.to_frame()), found.threshold
    real, marked = candidates["real"].to_numpy(), candidates["score"].to_numpy() >= threshold
    looks, total = Looks(imagery, patience_s=None), len(candidates)
    seen: list[int] = []
    presses, stop = 0, ["never", "", ""]
    while len(seen) < total:
        marks = merge_marks(candidates, store, threshold)
        waiting = review_queue(marks, threshold, looks)
        if stop[0] == "never" and not (left := outlook(marks, waiting)).worthwhile:
            errors = f"{(real != marked)[waiting.index].sum()}, {left.errors}"
            stop = [f"{len(seen):,} marks", f"{presses:,}", errors]
        sheet = waiting.head(SHEET_SIZE)
        answers = real[sheet.index]
        clicks = (answers != (sheet["chance"] >= 0.5)).sum()
        # F first turns them all to "not a pool", and a second F turns them all to pools.
        presses += 1 + min(clicks, 1 + answers.sum(), 2 + (~answers).sum())
        said = zip(sheet["lon"], sheet["lat"], np.where(answers, "pool", "not_pool"), strict=True)
        store.record("simulation", [Mark(*verdict) for verdict in said])
        seen += sheet.index.tolist()

    false = marked & ~real
    orders = seen, order_by_doubt(candidates, threshold).index
    gone = [false[order[: total // 5]].sum() for order in orders]
    shares = [f"{count} ({count / max(false.sum(), 1):.0%})" for count in gone]
    return [f"{total:,}", str(false.sum()), *shares, f"{presses:,} ({presses / total:.1%})", *stop]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", default=["north", "ucmerced", "naip"])
    parser.add_argument("--model", default="starter", help="a shipped model, or a folder")
    arguments = parser.parse_args()
    shipped = SHIPPED_MODELS / arguments.model
    model = Model.load(shipped if shipped.is_dir() else arguments.model)
    print(f"Model {model.hash}. The gallery takes one press a mark.\n")
    print(f"| {' | '.join(HEADINGS)} |\n{'|---' * len(HEADINGS)}|")
    for name in arguments.scenes:
        with tempfile.TemporaryDirectory() as folder:
            store = VerdictStore(Path(folder) / "verdicts.sqlite")
            figures = review(SCENES[name](Path(folder)), model, store)
        print(f"| {' | '.join([name, *figures])} |", flush=True)


if __name__ == "__main__":
    main()
