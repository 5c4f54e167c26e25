"""What is decided once for a whole source, from a sample of its pixels."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rasterio.windows import Window

from pool_assets.imagery.band_order import BLUE_FIRST, check_band_order
from pool_assets.imagery.bands import FILE_ORDER, Bands
from pool_assets.imagery.decoding import source_of
from pool_assets.imagery.flight_dates import group_flights
from pool_assets.imagery.raster import Raster
from pool_assets.imagery.scaling import Scaling
from pool_assets.imagery.windows import spread_windows, top_down
from pool_assets.project.errors import InputError
from pool_assets.project.files import fingerprint
from pool_assets.project.settings.imagery import ImagerySettings

_SAMPLED_FILES = 16
_OTHER_DEPTH_RATIO = 8
_CLEARLY_MORE_CONTRAST = 1.15


def settle_colours(rasters: list[Raster], reading: ImagerySettings) -> list[Raster]:
    """Give all files of one flight the same scaling, so that they match at seams."""
    first = rasters[0]
    with closing(source_of(first).connect()) as decoder:
        # The middle comes first where it can, since a server has sent it already.
        windows = spread_windows(first.width, first.height, across=5)
        windows = top_down(windows) if source_of(first).is_sequential else windows
        refuse_grey((decoder.read_stored(window, False).values for window in windows), first.label)
    by_index: dict[int, Raster] = {}
    for flight in group_flights(rasters, by_name=False):
        by_index |= zip(flight, _settle_flight([rasters[n] for n in flight], reading), strict=True)
    scaled = [by_index[n] for n in range(len(rasters))]
    return check_band_order(scaled, reading) if reading.check_colours else scaled


def refuse_grey(samples: Iterable[NDArray[Any]], label: str) -> None:
    """Refuse a grey picture saved as colour. The first sample with any colour ends the search."""
    has_detail = False
    for values in samples:
        if (values[0] != values[2]).any():
            return
        has_detail |= len(np.unique(values[0])) > 64
    if has_detail:
        raise InputError(
            f"{label} is one grey band saved as three, and pools are found by their colour. "
            "Use colour imagery."
        )


def _settle_flight(rasters: list[Raster], reading: ImagerySettings) -> list[Raster]:
    stated = None
    if reading.value_range:
        black, white = reading.value_range
        if black >= white:
            raise InputError("`value_range` gives black, then a greater value for white.")
        stated = Scaling.between(black, white, rasters[0].band_count)
    if source_of(rasters[0]).dtype == "uint8":
        return [_settled(raster, stated) for raster in rasters] if stated else rasters
    chosen = rasters[:: -(-len(rasters) // _SAMPLED_FILES)]
    across = max(2, round(6 / np.sqrt(len(chosen))))
    samples = [_sample(raster, across) for raster in chosen]
    if not stated and _differ_in_depth(samples):
        return [_settle_flight([raster], reading)[0] for raster in rasters]
    sample = np.hstack(samples)
    if not sample.size:
        raise InputError(f"{rasters[0].label} has no pixels that can be read. Fetch it again.")
    bands = None
    is_unnamed = all(source_of(raster).bands.basis == FILE_ORDER for raster in rasters)
    if is_unnamed and len(sample) == 4 and _starts_with_blue(sample):
        bands = Bands((3, 2, 1), (4,), None, BLUE_FIRST)
        sample = sample[[2, 1, 0, 3]]
    scaling = stated or Scaling.fit(sample)
    return [_settled(raster, scaling, bands) for raster in rasters]


def _differ_in_depth(samples: list[NDArray[Any]]) -> bool:
    """Whether some files are finished pictures in several bits fewer than others."""
    scalings = [Scaling.fit(sample) for sample in samples if sample.size]
    whites = [scaling.white[0] for scaling in scalings if scaling.keeps_tones]
    return bool(whites) and max(whites) >= _OTHER_DEPTH_RATIO * min(whites)


def _starts_with_blue(sample: NDArray[Any]) -> bool:
    """Satellite vendors order four bands blue first. Haze leaves blue less contrast than red."""
    low, high = np.percentile(sample[[0, 2]], (2, 98), axis=1)
    first, third = (high - low) / np.maximum(high + low, 1e-9)
    return bool(third > _CLEARLY_MORE_CONTRAST * first)


def _sample(raster: Raster, across: int) -> NDArray[Any]:
    """Valid stored values, as bands × pixels."""
    found: list[NDArray[Any]] = []
    with closing(source_of(raster).connect()) as decoder:

        def take(window: Window) -> None:
            pixels = decoder.read_stored(window, all_bands=True)
            if pixels.valid is None or pixels.valid.any():
                values = pixels.values[:, ::2, ::2]
                usable = np.isfinite(values).all(axis=0)
                if pixels.valid is not None:
                    usable &= pixels.valid[::2, ::2]
                # A corner of a collar may be too small, in one window, to be known for one.
                for fill in source_of(raster).fills:
                    usable &= ~fill.matches(values[:3])
                found.append(values[:, usable])

        for window in top_down(spread_windows(raster.width, raster.height, across)):
            take(window)
        if not found:
            # A mostly empty raster.
            for window in spread_windows(raster.width, raster.height, across=64, side_px=1024):
                take(window)
                if len(found) == across:
                    break
    return np.hstack(found) if found else np.empty((raster.band_count, 0))


def _settled(raster: Raster, scaling: Scaling, bands: Bands | None = None) -> Raster:
    source = source_of(raster)
    return replace(
        raster,
        signature=fingerprint(raster.signature, scaling, bands),
        source=replace(source, scaling=scaling, bands=bands or source.bands),
        overviews=tuple(_settled(level, scaling, bands) for level in raster.overviews),
    )
