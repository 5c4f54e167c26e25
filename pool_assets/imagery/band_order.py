"""Correcting or refusing imagery whose bands are not the red, green and blue that they seem."""

from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import islice, zip_longest

import numpy as np
from numpy.typing import NDArray
from rasterio.windows import Window

from pool_assets.imagery.bands import BAND_NAMES, SETTINGS
from pool_assets.imagery.decoding import source_of
from pool_assets.imagery.flight_dates import group_flights
from pool_assets.imagery.natural_colour import SAMPLE_SIDE_M, Evidence, Verdict, weigh_colours
from pool_assets.imagery.raster import Raster
from pool_assets.imagery.scaling import Scaling
from pool_assets.imagery.windows import spread_windows, top_down
from pool_assets.project.errors import InputError
from pool_assets.project.files import fingerprint
from pool_assets.project.settings.imagery import ImagerySettings

BLUE_FIRST = "blue first, judged from the pixels"
_MOST_SAMPLES = 36
_USUAL_SAMPLES = 6
_OVERRULE = "If the colours are right, set `check_colours = false` (`--no-colour-check`)."


def check_band_order(rasters: list[Raster], reading: ImagerySettings) -> list[Raster]:
    """Each flight is judged alone, since a folder's flights may come from different makers."""
    checked = list(rasters)
    for flight in group_flights(rasters, by_name=True):
        if _needs_reversing([rasters[index] for index in flight], reading):
            for index in flight:
                checked[index] = _reversed(rasters[index])
    return checked


def refuse_false_colour(
    samples: Sequence[NDArray[np.uint8]], pixel_m: float, label: str, reading: ImagerySettings
) -> None:
    """For a tile service, whose pictures have no other bands to offer. Samples are band first."""
    verdict = weigh_colours(samples, pixel_m).verdict
    if reading.check_colours and verdict in (Verdict.INFRARED, Verdict.BLUE_FIRST):
        raise InputError(
            f"{label} looks like false colour, such as infrared, and pools are found by their "
            f"true colour. Use the service's true-colour layer. {_OVERRULE}"
        )


def _needs_reversing(flight: list[Raster], reading: ImagerySettings) -> bool:
    label, bands = flight[0].label, source_of(flight[0]).bands
    is_set = bands.basis == SETTINGS and reading.bands is not None
    if bands.basis in (BAND_NAMES, SETTINGS) and not is_set:
        # Named in the file, or by its STAC item.
        return False
    evidence = _weigh(flight, bands.colours)
    verdict, used = evidence.verdict, _listed(bands.colours)
    if is_set and bands.overruled:
        own = _weigh(flight, bands.overruled)
        is_better = verdict != Verdict.NATURAL or own.red_first > evidence.red_first - 0.5
        if own.verdict == Verdict.NATURAL and (is_better or _has_other_band(flight[0])):
            raise InputError(
                f"The `bands` setting is {used}, but {label} is in true colour with bands "
                f"{_listed(bands.overruled)}. If the setting is left from other imagery, remove "
                f"it or give `--bands {_listed(bands.overruled)}`. {_OVERRULE}"
            )
    if verdict == Verdict.INFRARED:
        fix = "Name its red, green and blue with `--bands`" if bands.others else "Use true colour"
        raise InputError(
            f"Bands {used} of {label} look like false-colour infrared, with red plants, and pools "
            f"are found by their true colour. {fix}. {_OVERRULE}"
        )
    if verdict == Verdict.RED_SECOND:
        first, second, third = bands.colours
        raise InputError(
            f"Bands {used} of {label} look out of order, with red second, and pools are found by "
            f"their true colour. Give `--bands {_listed((second, first, third))}`, or "
            f"{_listed((second, third, first))} if blue is first. {_OVERRULE}"
        )
    if verdict not in (Verdict.BLUE_FIRST, Verdict.MAYBE_BLUE_FIRST):
        return False
    if verdict == Verdict.BLUE_FIRST and not is_set:
        return True
    raise InputError(
        f"Bands {used} of {label} look like blue, green and red, in which no pool is found. "
        f"Give `--bands {_listed(bands.colours[::-1])}`. {_OVERRULE}"
    )


def _has_other_band(raster: Raster) -> bool:
    bands = source_of(raster).bands
    return raster.band_count == 4 and set(bands.colours) != set(bands.overruled)


def _weigh(flight: list[Raster], colours: tuple[int, ...]) -> Evidence:
    def weigh(haze: Scaling | None) -> Evidence:
        with closing(_samples(flight, colours, haze)) as samples:
            return weigh_colours(islice(samples, _MOST_SAMPLES), min(flight[0].pixel_size_m))

    scaling = source_of(flight[0]).scaling
    if scaling is None or len(set(scaling.white)) == 1:
        return weigh(None)
    # Stretching each band alone takes out the blue of haze and shade, which tells their order.
    return replace(weigh(None), red_first=weigh(scaling).red_first, magenta_over_cyan=0)


def _samples(
    flight: list[Raster], colours: tuple[int, ...], undone: Scaling | None
) -> Generator[NDArray[np.uint8]]:
    """Squares of ground with no gaps, from each file in turn."""
    chosen = flight[:: -(-len(flight) // _MOST_SAMPLES)]
    across = max(2, round(np.sqrt(_MOST_SAMPLES / len(chosen))))
    with ExitStack() as files:
        readers = [files.enter_context(raster.open()) for raster in chosen]
        windows = [_windows(raster, across) for raster in chosen]
        for reader, own in zip(readers[:_USUAL_SAMPLES], windows, strict=False):
            reader.prefetch(own[: -(-_USUAL_SAMPLES // len(chosen))])
        for turn in zip_longest(*windows):
            for reader, window in zip(readers, turn, strict=True):
                source = source_of(reader.raster)
                stored = [*source.bands.colours, *source.bands.others]
                if window is None or not set(colours) <= set(stored):
                    continue
                pixels = reader.read_own(window, all_bands=colours != source.bands.colours)
                if pixels.error:
                    return
                if pixels.valid is None:
                    places = [stored.index(band) for band in colours]
                    values = pixels.values[places]
                    yield _unstretched(values, undone, places) if undone else values


def _unstretched(
    values: NDArray[np.uint8], scaling: Scaling, places: list[int]
) -> NDArray[np.uint8]:
    """The stored values, with each band brought to the same mean."""
    black, white = (np.array(ends)[places, None, None] for ends in (scaling.black, scaling.white))
    stored = np.maximum(black + (white - black) * (values / 255) ** (1 / scaling.gamma), 0)
    balanced = stored / (stored.mean(axis=(1, 2), keepdims=True) + 1e-9)
    return np.minimum(110 * balanced, 255).astype(np.uint8)


def _windows(raster: Raster, across: int) -> list[Window]:
    """A coarse grid, then a finer one for a raster that is mostly gaps."""
    side_px = int(np.clip(round(SAMPLE_SIDE_M / min(raster.pixel_size_m) / 64) * 64, 64, 1024))
    coarse, fine = (
        spread_windows(raster.width, raster.height, n, side_px) for n in (across, 3 * across)
    )
    if source_of(raster).is_sequential:
        return top_down(coarse)
    return list(dict.fromkeys(coarse + fine))


def _reversed(raster: Raster) -> Raster:
    source = source_of(raster)
    bands = replace(source.bands, colours=source.bands.colours[::-1], basis=BLUE_FIRST)
    if scaling := source.scaling:
        black, white = (ends[2::-1] + ends[3:] for ends in (scaling.black, scaling.white))
        scaling = replace(scaling, black=black, white=white)
    return replace(
        raster,
        signature=fingerprint(raster.signature, bands),
        source=replace(source, bands=bands, scaling=scaling),
        overviews=tuple(map(_reversed, raster.overviews)),
    )


def _listed(bands: tuple[int, ...]) -> str:
    return ",".join(map(str, bands))
