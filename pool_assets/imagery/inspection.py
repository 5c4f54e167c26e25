"""Understanding a raster file: its grids, bands and overviews."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import shapely
from affine import Affine
from pyproj import CRS
from pyproj.exceptions import ProjError
from rasterio.enums import MaskFlags
from rasterio.errors import RasterioError
from rasterio.io import DatasetReader

from pool_assets.imagery.bands import choose_bands
from pool_assets.imagery.collars import fills_of
from pool_assets.imagery.control_points import fit_control_points
from pool_assets.imagery.decoding import FileSource, Location, source_of
from pool_assets.imagery.gdal import gdal_environment, root_cause
from pool_assets.imagery.grid import Grid
from pool_assets.imagery.raster import Raster
from pool_assets.project.dates import parse_date
from pool_assets.project.errors import InputError, LimitError
from pool_assets.project.files import fingerprint
from pool_assets.project.settings.imagery import ImagerySettings

MAX_BLOCK_MB = 512
MIN_PIXEL_M = 0.005
_EARTH = shapely.box(-360, -90, 360, 90)
_DATE_TAGS = ("ACQUISITIONDATETIME", "ACQUISITION_DATE")


@contextmanager
def opened(location: Location) -> Iterator[DatasetReader]:
    try:
        with gdal_environment(), location.open() as dataset:
            yield dataset
    except RasterioError as error:
        raise InputError(
            f"{location.label} cannot be read as imagery: {root_cause(error)} "
            "If it is damaged or cut off, fetch it again. If it is MrSID or ECW, convert it to "
            "GeoTIFF. If it is an archive, unpack it."
        ) from None


def inspect_file(
    dataset: DatasetReader, location: Location, version: str, reading: ImagerySettings
) -> Raster:
    """A file as a raster, before `settle_colours`. `version` changes when its bytes may have."""
    label = location.label
    if not dataset.count:
        raise InputError(f"{label} holds no single image. Export the one to scan as a GeoTIFF.")
    bands = choose_bands(dataset, label, reading.bands)
    is_sequential = dataset.driver in ("JPEG", "PNG")
    transform = _transform_of(dataset, label)
    # Read north-up, so that the networks see the same picture and find the same points.
    is_south_up = transform.e > 0 and transform.b == 0 and not is_sequential
    flip = Affine(1, 0, 0, 0, -1, dataset.height) if is_south_up else Affine.identity()
    grid = Grid(crs_of(dataset, label, reading), transform @ flip, dataset.width, dataset.height)
    footprint, pixel_size_m = place_grid(grid, label, reading)
    dtype = dataset.dtypes[0]
    _check_storage(dataset, label)
    source = FileSource(
        location,
        dtype,
        bands,
        fills_of(dtype, dataset.nodata),
        dataset.nodata,
        has_mask=_has_mask(dataset),
        block_shape=dataset.block_shapes[0],
        is_sequential=is_sequential,
        is_south_up=is_south_up,
        pixel_m2=pixel_size_m[0] * pixel_size_m[1],
    )
    raster = Raster(
        **vars(grid),
        label=label,
        signature=fingerprint(version, grid, bands, dataset.nodata),
        block_shape=dataset.block_shapes[0],
        pixel_size_m=pixel_size_m,
        footprint=footprint,
        source=source,
        band_count=3 + len(bands.others),
        date=_tagged_date(dataset),
    )
    return replace(raster, overviews=tuple(stepped(raster, n) for n in dataset.overviews(1)))


def place_grid(
    grid: Grid, label: str, reading: ImagerySettings
) -> tuple[shapely.Polygon, tuple[float, float]]:
    """A grid's footprint and pixel size, or a refusal if pools cannot be found on it."""
    try:
        footprint = grid.outline()
    except ProjError:
        footprint = shapely.Polygon()
    pixel_size_m = grid.measure_pixel_m() if _EARTH.covers(footprint) else (0.0, 0.0)
    if not min(pixel_size_m) >= MIN_PIXEL_M:
        raise InputError(
            f"The coordinates of {label} make no sense in its CRS, {CRS(grid.crs).name}. "
            "Correct the file's CRS, or the `crs` setting."
        )
    if max(pixel_size_m) > reading.max_pixel_m * 1.001:
        raise InputError(
            f"{label} has {max(pixel_size_m):.3g} m pixels, too coarse to show pools. Use imagery "
            f"of 0.6 m or finer; the limit is {reading.max_pixel_m:g} m (`max_pixel_m`)."
        )
    if footprint.bounds[2] - footprint.bounds[0] > 180:
        raise InputError(f"{label} crosses the 180th meridian. Split it there.")
    return footprint, pixel_size_m


def stepped(raster: Raster, step: int) -> Raster:
    """A file's raster at one pixel in `step`. GDAL reads that from an overview if it has one."""
    source = source_of(raster)
    return replace(
        raster,
        transform=raster.transform @ Affine.scale(step),
        width=max(1, raster.width // step),
        height=max(1, raster.height // step),
        pixel_size_m=(raster.pixel_size_m[0] * step, raster.pixel_size_m[1] * step),
        source=replace(source, step=source.step * step, pixel_m2=source.pixel_m2 * step**2),
        path=None,
        overviews=(),
    )


def _transform_of(dataset: DatasetReader, label: str) -> Affine:
    transform, is_usable = fit_control_points(dataset) or (dataset.transform, True)
    if is_usable and not (transform.is_identity or transform.is_degenerate):
        return transform
    if dataset.gcps[0] or dataset.rpcs:
        raise InputError(
            f"{label} has control points or a sensor model that give no pixel grid. "
            "Rectify it with `gdalwarp`."
        )
    raise InputError(
        f"{label} has no CRS and no pixel grid, so its place on the ground is unknown. "
        "Georeference it, or put its world file beside it."
    )


def crs_of(dataset: DatasetReader, label: str, reading: ImagerySettings) -> str:
    crs = dataset.crs or dataset.gcps[1]
    if crs and (crs.is_projected or crs.is_geographic):
        return name_crs(crs.to_wkt())
    if reading.crs:
        return name_crs(reading.crs)
    # GDAL reads a world file, but not the .prj that comes with it.
    for sidecar in (Path(dataset.name).with_suffix(suffix) for suffix in (".prj", ".PRJ")):
        if sidecar.is_file():
            return name_crs(sidecar.read_text(encoding="utf-8-sig", errors="replace"))
    raise InputError(
        f"{label} has no CRS, so its place on the ground is unknown. Name one in the `crs` "
        "setting (`--crs EPSG:2229`), or put a .prj file beside it."
    )


@lru_cache(maxsize=64)
def name_crs(definition: str) -> str:
    """A CRS's EPSG name if it has one, else its WKT."""
    try:
        crs = CRS(definition).to_2d()
    except ProjError:
        raise InputError(
            f"{definition[:60]!r} is not a known CRS. Give a code such as EPSG:2229."
        ) from None
    code = crs.to_epsg(min_confidence=90)
    return f"EPSG:{code}" if code else crs.to_wkt()


def _has_mask(dataset: DatasetReader) -> bool:
    """GDAL makes a mask of a no-data colour too. Black or white is left to `find_fill`."""
    colour = dataset.tags().get("NODATA_VALUES", "").split()
    return dataset.mask_flag_enums[0] == [MaskFlags.per_dataset] or len(set(colour)) > 1


def _check_storage(dataset: DatasetReader, label: str) -> None:
    if len(set(dataset.dtypes)) > 1 or "complex" in dataset.dtypes[0]:
        raise InputError(f"{label} has bands of mixed or complex types. Convert it to one type.")
    rows, cols = dataset.block_shapes[0]
    block_mb = rows * cols * dataset.count * np.dtype(dataset.dtypes[0]).itemsize / 2**20
    if block_mb > MAX_BLOCK_MB:
        raise LimitError(
            f"{label} is stored in blocks of {block_mb:,.0f} MB, and the limit is {MAX_BLOCK_MB}. "
            "Convert it with `gdal_translate -of COG`."
        )


def _tagged_date(dataset: DatasetReader) -> str | None:
    """The day of the flight. TIFF's own date tag is left out: it tells when the file was saved."""
    tags = dataset.tags() | dataset.tags(ns="IMAGERY")
    for name in _DATE_TAGS:
        with suppress(KeyError, ValueError):
            return parse_date(tags[name])
    return None
