"""Endpoints for judging marks, one at a time or by the sheet."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated, Any

import h3
import numpy as np
import pandas as pd
import shapely
from pydantic import Field

from pool_assets.project.errors import InputError
from pool_assets.project.ground import Floats
from pool_assets.review.app.calls import (
    Arguments,
    Key,
    QueueRequest,
    SaveRequest,
    area_route,
    records,
)
from pool_assets.review.app.leases import Leases
from pool_assets.review.app.pictures import CROP_M
from pool_assets.review.area import ReviewArea
from pool_assets.review.edits import Edit, entries_for
from pool_assets.review.queue import SHEET_SIZE, outlook, review_queue
from pool_assets.review.spots import SAME_SPOT_M
from pool_assets.review.team import active_team, arbiters
from pool_assets.review.verdicts import MARGIN_DEGREES
from pool_assets.seasons.places import is_near, places_of, steps_m

BATCH = 30
_ROUNDING_DEGREES = 1e-9
SHOWN = [
    *("lon", "lat", "score", "size_m", "type", "condition"),
    *("verdict", "reason", "reviewer", "is_pool", "overruled"),
]


class _Next(QueueRequest):
    sheet: bool = False


class _EditRequest(SaveRequest):
    edit: Edit


class _Judgement(SaveRequest):
    edits: Annotated[list[Edit], Field(min_length=1, max_length=10 * SHEET_SIZE)]


class _Undo(SaveRequest):
    undoes: Key


def summary(area: ReviewArea, arguments: Arguments) -> dict[str, Any]:
    imagery = area.imagery
    return {
        "label": area.label,
        "threshold": area.threshold,
        "bounds": area.boundary.bounds,
        "imagery": imagery.signature,
        "pixel_m": imagery.pixel_size_m,
        "crop_m": CROP_M,
        "sheet_size": SHEET_SIZE,
    }


def next_marks(area: ReviewArea, arguments: _Next) -> dict[str, Any]:
    """The marks most worth a look that no other tab has. Conflicts are too hard for a sheet."""
    revision, marks = area.store.revision(), area.marks()
    waiting = review_queue(marks, area.threshold, area.looks)
    disputes = waiting["disputants"][waiting["disputants"] != ""]
    team = _team(area) if len(disputes) else set()
    not_theirs = [row for row, by in disputes.items() if arbiters(by, arguments.reviewer, team)]
    waiting = waiting.drop(not_theirs)
    conflict = waiting["why"] != ""
    if arguments.sheet:
        waiting = waiting[~conflict]

    free = _outside_open_cells(area, waiting, arguments.tab)
    batch = arguments.lease(area, waiting, free, SHEET_SIZE if arguments.sheet else BATCH)
    upcoming = waiting.drop(batch.index).head(SHEET_SIZE * arguments.sheet)
    pools = places_of(marks)[marks["is_pool"]]
    items = records(batch[[*SHOWN, "why", "chance", "key"]])
    for item in items:
        item["neighbours"] = _neighbours_m(item, pools)
    return {
        "revision": revision,
        "items": items,
        "upcoming": records(upcoming[["lon", "lat", "size_m"]]),
        "waiting": len(waiting),
        "conflicts": int(conflict.sum()),
        "left_to_others": len(not_theirs),
        **asdict(outlook(marks, waiting)),
    }


def _outside_open_cells(
    area: ReviewArea, waiting: pd.DataFrame, tab: str
) -> Iterator[tuple[str, int]]:
    held = Leases.of(area.project).of_others(tab)
    return (
        # A mark that comes back as a conflict is a new item, whoever had it before.
        (f"mark:{lon:.7f},{lat:.7f},{why}", row)
        for row, lon, lat, why in waiting[["lon", "lat", "why"]].itertuples()
        if f"cell:{h3.latlng_to_cell(lat, lon, area.resolution)}" not in held
    )


def _team(area: ReviewArea) -> set[str]:
    return {*active_team(area.store, area.name), *Leases.of(area.project).of_others("").values()}


def _neighbours_m(mark: dict[str, Any], pools: Floats) -> list[list[float]]:
    """How far east and north the other pools on a mark's crop lie."""
    place = np.array([mark["lon"], mark["lat"]])
    apart = np.hypot(*(pools - place).T)
    near = pools[(apart > _ROUNDING_DEGREES) & (apart < 4 * MARGIN_DEGREES)]
    return steps_m(place, near).round(1).tolist()


def edit(area: ReviewArea, arguments: _EditRequest) -> None:
    change = arguments.edit
    marks = area.marks_around(change)
    refuse_outside(area, [change])
    _refuse_own_dispute(area, marks, arguments)
    arguments.save(area, [*entries_for([change], marks, area.threshold)[0]])


def judge(area: ReviewArea, arguments: _Judgement) -> None:
    """A whole sheet. It is undone as one, and later each verdict can be taken back alone."""
    refuse_outside(area, arguments.edits)
    groups = entries_for(arguments.edits, area.marks_around(*arguments.edits), area.threshold)
    area.store.record_each(arguments.reviewer, groups, **arguments.details(area))


def refuse_outside(area: ReviewArea, edits: list[Edit]) -> None:
    ends = shapely.points([change.end for change in edits])
    if not shapely.dwithin(area.boundary, ends, MARGIN_DEGREES / 1000).all():
        raise InputError(f"That place is outside area '{area.name}'.")


def _refuse_own_dispute(area: ReviewArea, marks: pd.DataFrame, arguments: _EditRequest) -> None:
    here = is_near(marks, np.array([arguments.edit.place]), SAME_SPOT_M)
    for disputants in filter(None, marks["disputants"][here]):
        others = arbiters(disputants, arguments.reviewer, _team(area))
        # The very edit that made the dispute comes again if its answer was lost.
        if others and not area.store.has(arguments.action_id):
            raise InputError(
                f"You are one side of this dispute, so it waits for {' or '.join(others)}. "
                "To give way, take your verdict back under Decisions."
            )


def undo(area: ReviewArea, arguments: _Undo) -> None:
    area.store.undo(arguments.reviewer, arguments.undoes, source="app")


routes = [
    area_route("GET", "summary", summary),
    area_route("POST", "next-marks", next_marks),
    area_route("POST", "edit", edit),
    area_route("POST", "judge", judge),
    area_route("POST", "undo", undo),
]
