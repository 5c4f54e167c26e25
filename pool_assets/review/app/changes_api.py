"""Endpoints for judging what changed between two flights."""

from typing import Any

import pandas as pd
from starlette.responses import Response

from pool_assets.project.errors import InputError
from pool_assets.review.app.calls import (
    Arguments,
    Count,
    Key,
    QueueRequest,
    SaveRequest,
    area_route,
    records,
)
from pool_assets.review.app.marks_api import refuse_outside
from pool_assets.review.area import ReviewArea
from pool_assets.review.changes import Answer, change_queue, edit_for, with_change
from pool_assets.review.edits import Place
from pool_assets.seasons.history import CHANGES_NAME
from pool_assets.seasons.pictures import PIXEL_M, SIDE_PX

# Few enough that one tab does not take all of a season's changes.
BATCH = 8


class _Judgement(SaveRequest):
    place: Place
    answer: Answer


class _Before(Arguments):
    result: Key
    row: Count


def _changes(area: ReviewArea) -> tuple[str, pd.DataFrame]:
    result = area.project.artefacts.require("pool_register", area.name)
    if result.metadata["imagery"] != area.imagery.identity:
        raise InputError(f"The imagery has changed. Run: pool-assets run {area.name}")
    return result.fingerprint, pd.read_parquet(result.folder / CHANGES_NAME)


def next_changes(area: ReviewArea, arguments: QueueRequest) -> dict[str, Any]:
    revision, (result, changes) = area.store.revision(), _changes(area)
    waiting = change_queue(changes, area.store.spots(area.boundary), area.imagery.identity)
    places = waiting[["lon", "lat"]].itertuples()
    keys = ((f"change:{lon:.7f},{lat:.7f}", row) for row, lon, lat in places)
    batch = arguments.lease(area, waiting, keys, BATCH)
    batch = batch.assign(
        row=batch.index, result=result, has_before=batch["picture_before"].map(bool)
    )
    return {
        "revision": revision,
        "items": records(batch.drop(columns="picture_before")),
        "waiting": len(waiting),
        "width_m": SIDE_PX * PIXEL_M,
    }


def judge_change(area: ReviewArea, arguments: _Judgement) -> None:
    edit = edit_for(arguments.place, arguments.answer)
    refuse_outside(area, [edit])
    arguments.save(area, with_change(area.entries_for(edit), arguments.answer))


def picture_before(area: ReviewArea, arguments: _Before) -> Response:
    result, changes = _changes(area)
    if result != arguments.result or arguments.row >= len(changes):
        raise InputError("The area has been run again since this page was opened. Reload it.")
    return Response(changes["picture_before"][arguments.row], media_type="image/jpeg")


routes = [
    area_route("POST", "next-changes", next_changes),
    area_route("POST", "judge-change", judge_change),
    area_route("GET", "picture-before", picture_before),
]
