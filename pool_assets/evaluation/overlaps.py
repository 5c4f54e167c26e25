"""SpaceNet's rule: by falling confidence, each polygon claims the free truth it overlaps most."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import shapely
from numpy.typing import NDArray

from pool_assets.evaluation.scores import Score
from pool_assets.project.ground import Floats
from pool_assets.project.pairing import pair_in_order

MIN_IOU = 0.5
MIN_AREA_PX = 20.0
# SpaceNet's 20 pixels, at its 0.3 m, for polygons that come with no pixels.
MIN_AREA_M2 = 1.8

Indexes = NDArray[np.intp]


@dataclass(frozen=True)
class Overlaps:
    """Every overlapping pair of a found and a true polygon, in the order in which they claim."""

    found: Indexes
    truth: Indexes
    iou: Floats
    found_count: int
    truth_count: int

    @classmethod
    def between(
        cls, found: NDArray, truth: NDArray, scores: Floats, images: Indexes | None = None
    ) -> Self:
        """Pair valid polygons in a plane.

        `images` numbers the image of each found and then each true polygon, where every image
        has coordinates of its own.
        """
        bounds = shapely.bounds(np.concatenate([found, truth]))
        if images is not None and len(bounds):
            # Side by side in the index, so that the pairs do not grow with the images squared.
            bounds[:, 0::2] += images[:, None] * (np.ptp(bounds[:, 0::2]) + 1)
        boxes = shapely.box(*bounds.T)
        ours, theirs = shapely.STRtree(boxes[len(found) :]).query(boxes[: len(found)])
        shared = shapely.area(shapely.intersection(found[ours], truth[theirs]))
        iou = shared / (shapely.area(found[ours]) + shapely.area(truth[theirs]) - shared)
        order = np.lexsort((theirs, -iou, ours, -scores[ours]))
        order = order[iou[order] > 0]
        return cls(ours[order], theirs[order], iou[order], len(found), len(truth))

    def claim(self, min_iou: float) -> Score:
        """Which found polygons are right, and which true ones are claimed."""
        close = self.iou > min_iou
        claims = pair_in_order(self.found[close], self.truth[close], self.found_count)
        return Score(claims >= 0, np.isin(np.arange(self.truth_count), claims))

    def best_iou(self) -> Floats:
        """For each true polygon, its highest IoU with any found one."""
        best = np.zeros(self.truth_count)
        np.maximum.at(best, self.truth, self.iou)
        return best
