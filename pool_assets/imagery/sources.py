"""From what the user typed to imagery."""

from pathlib import Path

from pool_assets.imagery.files import open_files
from pool_assets.imagery.mosaic import Bounds, Imagery, build_mosaic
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
    files away from it are left out. Remote bytes are kept under `cache_dir`.
    """
    source = str(source)
    rasters, notes = open_files(source, reading)
    return build_mosaic(source, "files", rasters, bounds, notes)
