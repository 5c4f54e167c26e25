"""The dates in the names of imagery's files and folders, and the flights that they tell apart.

Tile numbers and coordinates can look like years, so a number is judged with the same number in
the names of the other files: a year changes over the same ground, and a tile number does not.
"""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from urllib.parse import unquote, urlsplit

import numpy as np
import shapely
from numpy.typing import NDArray

from pool_assets.imagery.decoding import source_of
from pool_assets.imagery.raster import Raster
from pool_assets.project.dates import MONTH_NAME, parse_date

_FIRST_YEAR = 1990
_MOST_FLIGHTS = 12
# Folders further above the imagery than this are about something else.
_FOLDERS_ABOVE = 2
_NUMBER = re.compile(r"\d+")
_MONTH = f"(?<![a-z])(?:{MONTH_NAME})(?![a-z])"
# The ways a date goes on from its year, and leads up to it.
_AFTER_YEAR = re.compile(
    rf"([-_. ])\d\d\1\d\d(?!\d)|-\d\d(?![-\da-z])|(?:/\d\d){{1,2}}(?=/)"
    rf"|[-_ ]?{_MONTH}(?:[-_ ]?\d\d(?!\d))?"
)
_BEFORE_YEAR = re.compile(
    rf"(?:(?<!\d)\d\d?([-_.])\d\d?\1|(?:(?<!\d)\d\d?[-_ ]?)?{_MONTH}[-_ ]?(?:\d\d?,?[-_ ])?)$"
)
_COUNTER = re.compile(
    r"(?<![a-z])(?:tile|sheet|block|row|col|frame|img|dji|dsc|epsg|no)[-_ ]?$"
    r"|(?<![a-z])[xyenrc]$"
)
_LONG_NUMBERS = re.compile(r"(?<!\d)[1-9]\d{3,6}(?:[-_ x][1-9]\d{3,6}(?!\d))+")


@dataclass(frozen=True)
class _Number:
    """A number in one raster's path. `date` is what it would mean, if it is a date."""

    raster: int
    text: str
    depth: int
    date: str | None
    looks_like_tile: bool


def dated_by_name(rasters: list[Raster]) -> list[Raster]:
    """Rasters with no date of their own get their name's, else their nearest folder's."""
    slots = defaultdict(list)
    for index, path in enumerate(_telling_paths([raster.label for raster in rasters])):
        pattern = _NUMBER.sub("#", path)
        for position, number in enumerate(_numbers_in(path, index)):
            slots[pattern, position].append(number)
    footprints = np.array([raster.footprint for raster in rasters])
    found = defaultdict(list)
    for numbers in slots.values():
        for number, day in _dates_of(numbers, footprints).items():
            found[number.raster].append((number.depth, day))
    return [
        raster if raster.date or not found[index] else replace(raster, date=_nearest(found[index]))
        for index, raster in enumerate(rasters)
    ]


def group_flights(rasters: list[Raster], *, by_name: bool) -> list[list[int]]:
    """Indexes of files of one year, layout and folder; `by_name`, also of like names.

    Names are alike if they differ only in their numbers. What tells too many apart is ignored.
    """
    years = [(raster.date or "")[:4] for raster in dated_by_name(rasters)]
    for ignored in (r"\d+", r"\d+|[^/]*$", r".+")[not by_name :]:
        flights = defaultdict(list)
        for index, (raster, year) in enumerate(zip(rasters, years, strict=True)):
            source = source_of(raster)
            name = re.sub(ignored, "", raster.label)
            flights[year, source.dtype, source.bands, name].append(index)
        if len(flights) <= _MOST_FLIGHTS:
            break
    return list(flights.values())


def same_ground(footprints: NDArray[np.object_], least_share: float) -> NDArray[np.int64]:
    """Pairs of indexes, the lower first, that share so much of the smaller footprint."""
    pairs = shapely.STRtree(footprints).query(footprints, "intersects")
    pairs = pairs[:, pairs[0] < pairs[1]]
    shared = shapely.area(shapely.intersection(*footprints[pairs]))
    return pairs.T[shared > least_share * shapely.area(footprints)[pairs].min(axis=0)]


def _telling_paths(labels: Sequence[str]) -> list[str]:
    paths = [
        (unquote(urlsplit(label).path) if "://" in label else label).replace(os.sep, "/").lower()
        for label in labels
    ]
    root = posixpath.commonpath([f"/{path.partition('{')[0].rpartition('/')[0]}" for path in paths])
    hidden = max(0, root.count("/") + 1 - _FOLDERS_ABOVE)
    return [path.split("/", hidden)[-1] for path in paths]


def _numbers_in(path: str, raster: int) -> Iterator[_Number]:
    for match in _NUMBER.finditer(path):
        text, before, after = match[0], path[: match.start()], path[match.end() :]
        day = None
        if len(text) in (4, 6, 8, 12, 14) and _is_year(text[:4]):
            day = _parsed(text[:8]) if len(text) > 4 else _date_around(before, text, after)
        elif len(text) == 8 and _is_year(text[4:]):
            day = text[4:] if max(int(text[:2]), int(text[2:4])) <= 31 else None
        is_tile = bool(day) and (_is_coordinate(path, match) or bool(_COUNTER.search(before)))
        yield _Number(raster, text, after.count("/"), day, is_tile)


def _is_year(text: str) -> bool:
    return _FIRST_YEAR <= int(text) <= date.today().year + 1


def _parsed(text: str) -> str | None:
    try:
        return parse_date(text)
    except ValueError:
        return None


def _date_around(before: str, year: str, after: str) -> str:
    tail, head = _AFTER_YEAR.match(after), _BEFORE_YEAR.search(before)
    return (tail and _parsed(year + tail[0])) or (head and _parsed(head[0] + year)) or year


def _is_coordinate(path: str, number: re.Match[str]) -> bool:
    """Coordinates come in pairs, so a year can stand before or after two of them."""
    for run in _LONG_NUMBERS.finditer(path):
        if run.start() <= number.start() < run.end():
            values = _NUMBER.findall(run[0])
            if len(values) == 2:
                is_season = int(values[1]) - int(values[0]) == 1
                return not is_season
            is_at_an_end = number.start() == run.start() or number.end() == run.end()
            return not is_at_an_end or (_is_year(values[0]) and _is_year(values[-1]))
    return False


def _dates_of(numbers: list[_Number], footprints: NDArray[np.object_]) -> dict[_Number, str]:
    """Those that are dates, of the numbers at one place in like names."""
    dates = {number: number.date for number in numbers if number.date}
    days = list(dates.values())
    if len(set(days)) > 1:
        pairs = same_ground(footprints[[number.raster for number in dates]], 0.05)
        if any(days[one] != days[other] for one, other in pairs.tolist()):
            return dates
        if len(numbers[0].text) == 4:
            # Names that differ only from place to place are counting tiles.
            years = {int(day[:4]) for day in days}
            if any(year + 1 in years for year in years):
                return {}
            dates = {number: day[:4] for number, day in dates.items()}
    return {} if len(dates) < len(numbers) or numbers[0].looks_like_tile else dates


def _nearest(found: list[tuple[int, str]]) -> str:
    """The date nearest the file, made more exact by another if they agree."""
    _, nearest = min(found, key=lambda each: (each[0], -len(each[1])))
    return max((day for _, day in found if day.startswith(nearest)), key=len)
