"""Small north-up pictures of the ground, and how one flight's are laid over another's."""

from collections.abc import Iterable

import cv2
import numpy as np
import simplejpeg
from numpy.typing import NDArray

from pool_assets.project.ground import Floats

PIXEL_M = 0.6
SIDE_PX = 64
SEARCH_PX = 12
"""A picture that is to be aligned is this much wider on every side."""
WIDE_PX = SIDE_PX + 2 * SEARCH_PX
VIEW_PX = 40
"""The judge looks at this much of the middle."""

Pictures = NDArray[np.uint8]
"""RGB, and black where there is no data."""
_SEARCHED_M = np.hypot(*np.mgrid[-SEARCH_PX : SEARCH_PX + 1, -SEARCH_PX : SEARCH_PX + 1]) * PIXEL_M


def show_middle(pictures: Pictures) -> NDArray[np.bool_]:
    middle = slice(pictures.shape[1] // 2 - 3, pictures.shape[1] // 2 + 3)
    # A JPEG does not keep black quite black.
    return (pictures[:, middle, middle] > 3).any(axis=3).mean(axis=(1, 2)) > 0.5


def aligned(pictures: Pictures, wide: Pictures, is_close: NDArray) -> tuple[Pictures, Floats]:
    """The part of each `wide` that shows its picture's ground, and how far east and north it lies.

    `is_close` says where the middles are known to show nearly the same place.
    """
    parts, shifts_px = np.zeros_like(pictures), np.zeros((len(pictures), 2))
    side_px = pictures.shape[1]
    for row, (picture, ground) in enumerate(zip(pictures, wide, strict=True)):
        match = cv2.matchTemplate(_detail(ground), _detail(picture), cv2.TM_CCORR_NORMED)
        # Roofs lean and shadows turn between flights, so a far match must be much the better.
        match = np.nan_to_num(match) - _SEARCHED_M**2 * (0.02 if is_close[row] else 0.002)
        top, left = np.unravel_index(match.argmax(), match.shape)
        parts[row] = ground[top : top + side_px, left : left + side_px]
        shifts_px[row] = left - SEARCH_PX, SEARCH_PX - top
    return parts, shifts_px * PIXEL_M


def encode_pictures(pictures: Pictures, quality: int) -> list[bytes]:
    """A JPEG of each, or no bytes for one that is all black."""
    return [
        simplejpeg.encode_jpeg(picture, quality, colorsubsampling="420", fastdct=True)
        if picture.any()
        else b""
        for picture in pictures
    ]


def decode_pictures(jpegs: Iterable[object]) -> Pictures:
    blank = np.zeros((SIDE_PX, SIDE_PX, 3), np.uint8)
    pictures = [
        simplejpeg.decode_jpeg(jpeg) if isinstance(jpeg, bytes) and jpeg else blank
        for jpeg in jpegs
    ]
    return np.array(pictures, np.uint8).reshape(-1, *blank.shape)


def _detail(picture: Pictures) -> NDArray[np.float32]:
    """Fine light and shade, evened out so that one bright roof does not decide a match."""
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    light = np.log(grey + np.float32(20))
    detail = cv2.blur(light, (2, 2)) - cv2.blur(light, (8, 8))
    return np.tanh(detail * 8) * (cv2.erode(grey, np.ones((9, 9), np.uint8)) > 0)
