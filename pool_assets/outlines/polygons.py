"""From masks to polygons."""

import cv2
import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray

# A traced ring runs through the centres of the outer pixels, this far inside the true edge.
INSET_PX = 0.45
TOLERANCE_PX = 0.75
MIN_HOLE_PX = 30


def trace(mask: NDArray[np.bool_], left: int = 0, top: int = 0) -> shapely.Geometry:
    """The ring through the outer pixels of a mask that is in one piece, with its courtyards."""
    rings, _ = cv2.findContours(
        mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE, offset=(left, top)
    )
    shell, *holes = sorted(rings, key=cv2.contourArea, reverse=True)
    if len(shell) < 3:
        return shapely.multipoints(shell[:, 0] + 0.5).convex_hull
    courtyards = [hole[:, 0] + 0.5 for hole in holes if cv2.contourArea(hole) >= MIN_HOLE_PX]
    return shapely.Polygon(shell[:, 0] + 0.5, courtyards)


def smooth(traced: NDArray) -> NDArray:
    """Valid polygons on the true edge of what was traced, without the pixels' staircase."""
    simple = shapely.make_valid(shapely.simplify(traced, TOLERANCE_PX))
    return shapely.buffer(simple, INSET_PX, cap_style="square", join_style="mitre", mitre_limit=2)


def apply_transform(geometries: NDArray, transform: Affine) -> NDArray:
    return shapely.transform(geometries, lambda x, y: transform @ (x, y), interleaved=False)
