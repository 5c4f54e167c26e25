"""Crops and map tiles of an area's imagery."""

import math
from typing import Annotated

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from starlette.responses import Response

from pool_assets.project.errors import InputError
from pool_assets.project.ground import HALF_WORLD_M, WEB_MERCATOR
from pool_assets.review.app.calls import Arguments, Key, area_route
from pool_assets.review.area import ReviewArea
from pool_assets.review.edits import Latitude, Longitude

CROP_M = 96
CROP_PX = 640
TILE_PX = 512
_EMPTY_RGB = (20, 24, 29)


class _Picture(Arguments):
    # The imagery's signature. It is in the address so that the browser may keep the answer.
    imagery: Key = ""


class _Crop(_Picture):
    lon: Longitude
    lat: Latitude
    width_m: Annotated[float, Field(ge=8, le=CROP_M)] = CROP_M


class _Tile(_Picture):
    z: Annotated[int, Field(ge=5, le=24)]
    x: int
    y: int


def crop(area: ReviewArea, arguments: _Crop) -> Response:
    imagery, width_m = area.imagery, arguments.width_m
    side_px = min(math.ceil(width_m / imagery.pixel_size_m), CROP_PX)
    return _jpeg(imagery.crops([arguments.lon], [arguments.lat], side_px, width_m / side_px)[0])


def tile(area: ReviewArea, arguments: _Tile) -> Response:
    count = 2**arguments.z
    if not (0 <= arguments.x < count and 0 <= arguments.y < count):
        raise InputError(f"Zoom {arguments.z} has no such tile.")
    side_m = 2 * HALF_WORLD_M / count
    west, north = (arguments.x - count / 2) * side_m, (count / 2 - arguments.y) * side_m
    bounds = (west, north - side_m, west + side_m, north)
    # Ground that cannot be read must not pass for ground with nothing on it.
    view = area.imagery.render(WEB_MERCATOR, bounds, TILE_PX, TILE_PX, strict=True)
    view[view[..., 3] == 0, :3] = _EMPTY_RGB
    return _jpeg(view)


def _jpeg(picture: NDArray[np.uint8]) -> Response:
    # Full colour resolution: a small pool is little more than a patch of colour.
    options = [
        cv2.IMWRITE_JPEG_QUALITY,
        90,
        cv2.IMWRITE_JPEG_SAMPLING_FACTOR,
        cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444,
    ]
    _, encoded = cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), options)
    headers = {"Cache-Control": "private, max-age=3600"}
    return Response(encoded.tobytes(), media_type="image/jpeg", headers=headers)


routes = [area_route("GET", "crop", crop), area_route("GET", "tile", tile)]
