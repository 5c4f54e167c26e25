"""The endpoint that finds past decisions."""

from typing import Any

from pool_assets.review.app.calls import Arguments, Key, area_route, records
from pool_assets.review.area import ReviewArea
from pool_assets.review.decisions import find_decisions

MOST_SHOWN = 300


class _Search(Arguments):
    text: Key = ""
    west: float = -180
    south: float = -90
    east: float = 180
    north: float = 90


def decisions(area: ReviewArea, arguments: _Search) -> dict[str, Any]:
    revision, found = area.store.revision(), find_decisions(area, arguments.text)
    in_view = found["lon"].between(arguments.west, arguments.east)
    in_view &= found["lat"].between(arguments.south, arguments.north)
    found = found[in_view | found["lon"].isna()]
    return {"revision": revision, "rows": records(found.head(MOST_SHOWN)), "total": len(found)}


routes = [area_route("GET", "decisions", decisions)]
