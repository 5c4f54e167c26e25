"""Between numbered objects and the two maps that a network draws: bodies, and their cores.

A core is a body less its rim. Bodies that touch have cores that do not, which parts them again.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

RIM_PX = 2
MIN_CORE_PX = 3
MAX_WEIGHT = 3.0
_RIM = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * RIM_PX + 1,) * 2)
_NEAR = np.ones((7, 7), np.uint8)

Labels = NDArray[np.int32]
Maps = NDArray[np.float32]


def draw_targets(instances: NDArray) -> Maps:
    """Body, core and loss weight [3,H,W] of numbered objects, with 0 for the background.

    Scores count objects, not pixels, so small objects and narrow gaps weigh more.
    """
    numbers = instances.astype(np.float32)
    body = instances > 0
    core = body & (cv2.erode(numbers, _RIM) == cv2.dilate(numbers, _RIM))
    nearest = cv2.dilate(numbers, _NEAR)
    between = nearest > cv2.erode(np.where(body, numbers, np.float32(np.inf)), _NEAR)
    areas = np.bincount(instances.ravel()).clip(1)
    by_size = np.sqrt(400 / areas).clip(1, MAX_WEIGHT)
    by_size[0] = 1
    weight = np.where(between, MAX_WEIGHT, by_size[nearest.astype(int)])
    return np.stack([body, core, weight]).astype(np.float32)


def separate(maps: Maps, body_threshold: float, core_threshold: float) -> Labels:
    """Number the objects in body and core chances [2,H,W]: each core takes the body nearest it."""
    body = maps[0] > body_threshold
    cores = (body & (maps[1] > core_threshold)).astype(np.uint8)
    _, seeds, statistics, _ = cv2.connectedComponentsWithStats(cores, connectivity=4)
    labels = np.where(statistics[:, cv2.CC_STAT_AREA][seeds] >= MIN_CORE_PX, seeds, 0)
    labels = labels.astype(np.float32)
    # Growing a pixel at a time stays inside the body, and stops where it meets a neighbour.
    for step in range(4 * RIM_PX):
        shape = cv2.MORPH_RECT if step % 2 else cv2.MORPH_CROSS
        grown = cv2.dilate(labels, cv2.getStructuringElement(shape, (3, 3)))
        np.copyto(labels, grown, where=body & (labels == 0))
    return labels.astype(np.int32)


def central_object(maps: Maps, body_threshold: float) -> NDArray[np.bool_]:
    """The one body in a crop's maps [2,H,W] that has the most core."""
    count, labels = cv2.connectedComponents(
        (maps[0] > body_threshold).view(np.uint8), connectivity=4
    )
    if count <= 2:
        return labels == 1
    return labels == 1 + np.bincount(labels.ravel(), maps[1].ravel())[1:].argmax()


def largest_part(mask: NDArray) -> NDArray:
    """The largest part of a mask, without its threads or holes."""
    plus = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    opened = cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_OPEN, plus)
    rings, _ = cv2.findContours(opened, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    largest = sorted(rings, key=cv2.contourArea)[-1:]
    return cv2.drawContours(np.zeros_like(opened), largest, -1, 1, cv2.FILLED) > 0
