"""How early the review queue brings up the starter model's mistakes on Redlands north.

    python benchmarks/review_queue.py

It needs POOL_ASSETS_DATA (../shared/data).
"""

import os
from pathlib import Path

import geopandas as gpd
import numpy as np

from pool_assets.detector.model import Model
from pool_assets.detector.scan import scan
from pool_assets.evaluation.points import score_points
from pool_assets.imagery import open_imagery
from pool_assets.review.queue import order_by_doubt

DATA = Path(os.environ.get("POOL_ASSETS_DATA", Path(__file__).parents[2] / "shared" / "data"))


def main() -> None:
    truth = gpd.read_file(DATA / "redlands" / "north_pools.geojson")
    model = Model.starter()
    found = scan(open_imagery(DATA / "redlands" / "north.tif"), model)
    queue = order_by_doubt(found.candidates.to_frame(), found.threshold)
    real, marked = score_points(queue, truth).hit, queue["score"].to_numpy() >= found.threshold
    false, missed = marked & ~real, ~marked & real

    print(f"Model {model.hash}: {len(queue)} candidates, {marked.sum()} above the threshold.\n")
    print("| Queue reviewed | False marks seen | Missed candidates seen | F1 afterwards |")
    print("|---|---|---|---|")
    for share in (0, 0.1, 0.2, 0.3, 0.5, 1):
        seen = np.arange(len(queue)) < share * len(queue)
        found_by_now = [
            f"{(seen & wrong).sum()} of {wrong.sum()} ({seen[wrong].mean():.0%})"
            for wrong in (false, missed)
        ]
        f1 = score_points(queue[np.where(seen, real, marked)], truth).f1
        print(f"| {share:.0%} | {' | '.join(found_by_now)} | {f1:.3f} |")


if __name__ == "__main__":
    main()
