"""Which of a file's bands are the colours, which is a mask, and which are something else."""

from dataclasses import dataclass, field

import numpy as np
from rasterio.enums import ColorInterp
from rasterio.errors import RasterioError
from rasterio.io import DatasetReader
from rasterio.windows import Window

from pool_assets.imagery.windows import spread_windows
from pool_assets.project.errors import InputError

FILE_ORDER = "file order, assumed"
BAND_NAMES = "band names"
SETTINGS = "the settings"
_COLOURS = ("red", "green", "blue")
_WORLDVIEW_COLOURS = (5, 3, 2)
# These formats cannot hold infrared, and some can be read only from their start.
_PICTURE_DRIVERS = ("PNG", "WEBP", "MBTiles", "GPKG")
MASK_SAMPLES = 3


@dataclass(frozen=True)
class Bands:
    """Band numbers, from 1, and what the choice of colours rests on."""

    colours: tuple[int, ...]
    others: tuple[int, ...]
    alpha: int | None
    basis: str
    # The colours that the file itself gives, where a setting names others.
    overruled: tuple[int, ...] = field(default=(), repr=False)


def choose_bands(dataset: DatasetReader, label: str, chosen: tuple[int, ...] | None) -> Bands:
    if dataset.colorinterp[0] == ColorInterp.palette:
        raise InputError(
            f"{label} has one band and a colour table. "
            "Convert it with `gdal_translate -expand rgb`, or use the full-colour original."
        )
    if dataset.count < 3:
        raise InputError(
            f"{label} has only {('one band', 'two bands')[dataset.count - 1]}, and pools are "
            "found by their colour. Use imagery with red, green and blue bands."
        )
    if chosen and max(chosen) > dataset.count:
        raise InputError(
            f"The `bands` setting names band {max(chosen)}, and {label} has {dataset.count}."
        )
    own, basis = _find_colours(dataset)
    colours, basis = (chosen, SETTINGS) if chosen else (own, basis)
    rest = [band for band in dataset.indexes if band not in colours]
    tagged = [band for band in rest if dataset.colorinterp[band - 1] == ColorInterp.alpha]
    candidates = tagged or (rest if dataset.count == 4 else [])
    alpha = next((band for band in candidates if _is_mask(dataset, band)), None)
    others = tuple(band for band in rest if band != alpha)
    return Bands(colours, others, alpha, basis, () if colours == own else own)


def mask_windows(dataset: DatasetReader) -> list[Window]:
    """Where a band is sampled to tell a mask from infrared, until `MASK_SAMPLES` have data."""
    return spread_windows(dataset.width, dataset.height, across=7)


def _find_colours(dataset: DatasetReader) -> tuple[tuple[int, ...], str]:
    # Names come first: someone wrote them, while GDAL tags any three 8-bit bands as RGB.
    for basis, names in (
        (BAND_NAMES, [(name or "").strip().lower() for name in dataset.descriptions]),
        ("colour tags", [meaning.name for meaning in dataset.colorinterp]),
    ):
        if all(colour in names for colour in _COLOURS):
            return tuple(names.index(colour) + 1 for colour in _COLOURS), basis
    if dataset.count == 8:
        return _WORLDVIEW_COLOURS, "WorldView's order, assumed"
    return (1, 2, 3), FILE_ORDER


def _is_mask(dataset: DatasetReader, band: int) -> bool:
    """Tags cannot be trusted here: a mask is mostly opaque, and infrared takes every value."""
    if dataset.driver in _PICTURE_DRIVERS:
        return True
    opaque_shares = []
    for window in mask_windows(dataset):
        try:
            values = dataset.read(band, window=window)
        except RasterioError:
            continue
        if (shown := values[values > 0]).size:
            opaque_shares.append(np.mean((shown == 255) | (shown == 65_535)))
        if len(opaque_shares) == MASK_SAMPLES:
            break
    if not opaque_shares:
        return dataset.colorinterp[band - 1] == ColorInterp.alpha
    return bool(np.mean(opaque_shares) > 0.5)
