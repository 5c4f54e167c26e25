"""From what the user typed to imagery."""

import re
from pathlib import Path

from pool_assets.imagery.files import open_files
from pool_assets.imagery.mosaic import Imagery
from pool_assets.project.errors import InputError
from pool_assets.project.ground import Bounds
from pool_assets.project.settings.imagery import ImagerySettings

_DEFAULTS = ImagerySettings()


def open_imagery(
    source: str | Path,
    reading: ImagerySettings = _DEFAULTS,
    *,
    bounds: Bounds | None = None,
    cache_dir: Path | None = None,
) -> Imagery:
    """Understand a file, folder, glob, URL or service, or refuse it and say why.

    `bounds` (west, south, east, north in degrees) is the ground wanted. Services need it, and
    files away from it are left out. Remote bytes and local files' hashes are kept in `cache_dir`.
    """
    source = re.sub("^/vsis3/", "s3://", str(source).removeprefix("/vsicurl/"))
    if bounds is not None:
        bounds = _checked(bounds)
    if source == "naip" or "://" in source:
        from pool_assets.imagery.remote.services import open_remote

        return open_remote(source, reading, bounds, cache_dir).dated(reading.date)
    return open_files(source, reading, bounds, cache_dir).dated(reading.date)


def _checked(bounds: Bounds) -> Bounds:
    west, south, east, north = map(float, bounds)
    if not (-180 <= west <= east <= 180 and -90 < south <= north < 90):
        raise InputError(
            f"{west:g},{south:g},{east:g},{north:g} is not a box. Give west, south, east and "
            "north in degrees, longitude first."
        )
    return west, south, east, north
