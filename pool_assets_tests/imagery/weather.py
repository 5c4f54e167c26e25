"""Things to paint over a scene: what hides ground, and plain ground that might be taken for it."""

import cv2
import numpy as np


def _noise(shape, grain_px, seed):
    coarse = np.random.default_rng(seed).normal(size=[2 + side // grain_px for side in shape])
    return cv2.resize(coarse.astype(np.float32), shape[::-1], interpolation=cv2.INTER_CUBIC)


def paint(values, cover, colour, grain=2.0, billow=0.0):
    """`cover` is each pixel's opacity."""
    shape = values.shape[1:]
    texture = grain * _noise(shape, 1, 1) + billow * _noise(shape, 120, 2)
    layer = np.array(colour, np.float32)[:, None, None] + texture
    return np.clip(values + (layer - values) * cover, 0, 255).astype(np.uint8)


def blob(shape, centre, radius_px, feather_px):
    rows, cols = np.ogrid[: shape[0], : shape[1]]
    distance = np.hypot(cols - centre[0], rows - centre[1]) + radius_px / 8 * _noise(shape, 200, 3)
    return np.clip((radius_px - distance) / feather_px + 0.5, 0, 1).astype(np.float32)


def block(shape, centre, size_px, angle=0):
    corners = cv2.boxPoints((centre, size_px, angle)).round().astype(np.int32)
    return cv2.fillPoly(np.zeros(shape, np.float32), [corners], 1)


def placeholder(level=204):
    tile = np.full((256, 256, 3), level, np.uint8)
    cv2.putText(tile, "No imagery here", (30, 130), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (90,) * 3, 2)
    return tile
