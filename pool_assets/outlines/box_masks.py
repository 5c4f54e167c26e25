"""A pool's water, guessed from its box. These masks are model-labelled."""

import cv2
import numpy as np
from numpy.typing import NDArray

from pool_assets.outlines.instances import largest_part

SLACK_PX = 2
CONTEXT_PX = 8
MIN_SOLIDITY = 0.78
# A mask that runs along its box has leaked into a shadow or a lawn.
MAX_RIM_SHARE = 0.12
BOX_SHARES = (0.1, 0.95)


def mask_from_box(pixels: NDArray, box: tuple[int, int, int, int]) -> NDArray | None:
    """The water within a (left, top, right, bottom) box of RGB pixels, or None if in doubt.

    Boxes take in decking, so GrabCut starts from the part of the box that is most like water.
    """
    left, top, right, bottom = np.add(box, SLACK_PX * np.array([-1, -1, 1, 1]))
    near = np.s_[
        max(top - CONTEXT_PX, 0) : bottom + CONTEXT_PX,
        max(left - CONTEXT_PX, 0) : right + CONTEXT_PX,
    ]
    boxed = np.zeros(pixels.shape[:2], bool)
    boxed[max(top, 0) : bottom, max(left, 0) : right] = True
    crop, inside = np.ascontiguousarray(pixels[near]), boxed[near]
    if inside.sum() < 36 or inside.all():
        return None
    red, green, blue = crop.astype(np.float32).transpose(2, 0, 1)
    # Water absorbs red. The ratio holds in shade, and the constant keeps black from counting.
    wetness = (1.5 * green + 0.5 * blue - 2 * red) / (red + green + blue + 300)
    # Capping it puts the pale shallow end with the deep end, and not with the decking.
    wetness = np.minimum(wetness, np.percentile(wetness[inside], 75))
    wetness = cv2.normalize(wetness, wetness, 0, 255, cv2.NORM_MINMAX).astype(np.uint8)
    cut, _ = cv2.threshold(wetness[inside], 0, 255, cv2.THRESH_OTSU)
    guess = largest_part(inside & (wetness > cut))
    if guess.sum() < 16:
        return None
    marks = np.select([guess, inside], [cv2.GC_PR_FGD, cv2.GC_PR_BGD], cv2.GC_BGD).astype(np.uint8)
    cv2.setRNGSeed(0)
    features = np.dstack([wetness, crop[..., 0], crop[..., 2]])
    cv2.grabCut(
        features,
        marks,
        (0, 0, 0, 0),
        np.zeros((1, 65)),
        np.zeros((1, 65)),
        2,
        cv2.GC_INIT_WITH_MASK,
    )
    water = largest_part(marks == cv2.GC_PR_FGD)
    if not BOX_SHARES[0] < water.sum() / inside.sum() < BOX_SHARES[1]:
        return None
    rim = inside & (cv2.erode(inside.astype(np.uint8), np.ones((3, 3))) == 0)
    if water[rim].mean() > MAX_RIM_SHARE:
        return None
    hull = cv2.convexHull(cv2.findNonZero(water.astype(np.uint8)))
    if water.sum() < MIN_SOLIDITY * cv2.fillConvexPoly(np.zeros_like(marks), hull, 1).sum():
        return None
    boxed[near] = water
    return boxed
