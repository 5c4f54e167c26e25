"""One file on disk as a raster, with the overviews that can be trusted."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO, cast

import rasterio
from affine import Affine
from rasterio.enums import Resampling
from rasterio.errors import RasterioError
from rasterio.io import DatasetReader
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window

from pool_assets.imagery.control_points import fit_control_points
from pool_assets.imagery.decoding import source_of
from pool_assets.imagery.inspection import crs_of, inspect_file, opened, stepped
from pool_assets.imagery.raster import SCANNED_PIXEL_M, Raster
from pool_assets.imagery.stale_overviews import (
    is_older_than_its_image,
    overview_likeness,
    side_overviews,
)
from pool_assets.project.files import fingerprint
from pool_assets.project.settings.imagery import ImagerySettings

# Scans and crops read overviews up to this coarse; only maps read the others.
_MUCH_READ_M = 0.7
_NO_OVERVIEWS = -1
_LEAST_LIKENESS = 0.8


@dataclass(frozen=True)
class LocalFile:
    """With `warp_crs`, the CRS of its control points, it is rectified as it is read."""

    path: Path
    overview_level: int | None = None
    warp_crs: str | None = None
    skips_georeferencing: bool = False
    """For a GeoTIFF whose place is known. Looking up its CRS takes most of the time to open it."""

    @property
    def label(self) -> str:
        return str(self.path)

    @contextmanager
    def open(self) -> Iterator[DatasetReader]:
        # A sidecar (PAM) is still read, since it may say what is no data.
        options: dict[str, object] = {"GEOREF_SOURCES": "PAM"} if self.skips_georeferencing else {}
        if self.overview_level is not None:
            options["overview_level"] = self.overview_level
        # The dataset's own context manager is tied to the thread that enters it.
        with closing(rasterio.open(self.path, **options)) as dataset:
            if self.warp_crs is None:
                yield dataset
                return
            crs = {"src_crs": self.warp_crs, "crs": self.warp_crs}
            with closing(WarpedVRT(dataset, resampling=Resampling.bilinear, **crs)) as warped:
                yield warped

    def open_bytes(self) -> BinaryIO:
        return self.path.open("rb")

    def fetching(
        self, dataset: DatasetReader, windows: Sequence[Window], step: int
    ) -> AbstractContextManager[None]:
        return nullcontext()


def inspect_local(
    dataset: DatasetReader,
    path: Path,
    files: list[Path],
    reading: ImagerySettings,
    is_checked: bool,
) -> Raster:
    """`files` are the file, its sidecars and a VRT's members.

    Overviews beside the file are always compared with it. Those inside are if it `is_checked`
    and a scan would read one.
    """
    if (fit := fit_control_points(dataset)) and not fit[1]:
        location = LocalFile(path, _NO_OVERVIEWS, crs_of(dataset, str(path), reading))
        with opened(location) as warped:
            # The points may lie in a sidecar that is not part of the signature.
            points = [(point.col, point.row, point.x, point.y) for point in dataset.gcps[0]]
            return inspect_file(warped, location, fingerprint(points), reading)
    is_tiff, is_vrt = dataset.driver == "GTiff", dataset.driver == "VRT"
    raster = inspect_file(dataset, LocalFile(path, skips_georeferencing=is_tiff), "", reading)
    raster = _laid_out_as_members(raster, dataset) if is_vrt else replace(raster, path=path)
    # A COG that is edited in place stops being one.
    is_cog = dataset.tags(ns="IMAGE_STRUCTURE").get("LAYOUT") == "COG"
    is_in_doubt = is_checked and not is_cog and raster.at_resolution(SCANNED_PIXEL_M) is not raster
    beside = side_overviews(files)
    fine = tuple(level for level in raster.overviews if max(level.pixel_size_m) <= _MUCH_READ_M)
    coarse = raster.overviews[len(fine) :]
    if raster.overviews and (beside or is_in_doubt):
        if overview_likeness(raster, compared_px=16) < _LEAST_LIKENESS:
            image = raster if is_vrt else _from_the_image(raster)
            return _without_overviews(image, fine, (), is_vrt)
        if any(is_older_than_its_image(overview, files) for overview in beside):
            # One that may lack an edit to the image is still good enough for maps.
            return _without_overviews(raster, fine, coarse, is_vrt)
    if is_tiff and not fit and not beside:
        direct = (_opened_directly(level, raster, n) for n, level in enumerate(fine))
        return replace(raster, overviews=(*direct, *coarse))
    return raster


def _without_overviews(
    raster: Raster, stale: Sequence[Raster], kept: tuple[Raster, ...], is_vrt: bool
) -> Raster:
    if is_vrt:
        # A VRT opens its members itself, overviews and all, so it is read at full size.
        return replace(raster, overviews=kept, signature=fingerprint(raster.signature, "full"))
    return replace(raster, overviews=(*map(_from_the_image, stale), *kept))


def _from_the_image(raster: Raster) -> Raster:
    source = source_of(raster)
    location = replace(cast(LocalFile, source.location), overview_level=_NO_OVERVIEWS)
    return replace(raster, source=replace(source, location=location, resampling=Resampling.average))


def _opened_directly(overview: Raster, image: Raster, level: int) -> Raster:
    """A much-read overview as a file of its own, which is exact and can be decoded faster."""
    source = source_of(overview)
    if source.is_south_up:
        return overview
    location = replace(cast(LocalFile, source.location), overview_level=level)
    with opened(location) as dataset:
        (height, width), blocks = dataset.shape, dataset.block_shapes[0]
    transform = image.transform @ Affine.scale(image.width / width, image.height / height)
    grid = {"transform": transform, "width": width, "height": height}
    source = replace(source, location=location, step=1, block_shape=blocks)
    return replace(overview, **grid, block_shape=blocks, source=source)


def _laid_out_as_members(raster: Raster, vrt: DatasetReader) -> Raster:
    """A VRT's own blocks and overviews say nothing of how its pixels are stored."""
    members = [path for path in map(Path, vrt.files[1:2]) if path.is_file()]
    try:
        with rasterio.open(members[0]) as member:
            rows, cols = member.block_shapes[0]
            steps = member.overviews(1)
            if cols < member.width:
                raster = replace(raster, block_shape=(rows, cols))
    except (IndexError, RasterioError):
        return raster
    return replace(raster, overviews=raster.overviews or tuple(stepped(raster, n) for n in steps))
