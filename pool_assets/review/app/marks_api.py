"""Endpoints for the gallery and the map."""

from typing import Annotated, Any

import numpy as np
import pandas as pd
import shapely
from pydantic import Field

from pool_assets.project.errors import InputError
from pool_assets.project.ground import ELLIPSOID
from pool_assets.review.app.calls import (
    Arguments,
    Key,
    Reviewer,
    Saving,
    area_route,
    records,
)
from pool_assets.review.app.leases import leases
from pool_assets.review.app.pictures import CROP_M
from pool_assets.review.area import ReviewArea
from pool_assets.review.edits import Edit, check_entries, reopen_entries
from pool_assets.review.grid import team_progress
from pool_assets.review.queue import review_queue
from pool_assets.review.verdicts import MARGIN_DEGREES

BATCH = 30
_SHOWN = ["lon", "lat", "score", "size_m", "verdict", "reason", "reviewer", "is_pool", "overruled"]


class _Asking(Arguments):
    reviewer: Reviewer


class _Cell(Arguments):
    cell: Key


class _Editing(Saving):
    edit: Edit


class _Checking(Saving):
    cell: Key
    checked: bool
    candidates: Key


class _Sharing(Saving):
    reviewers: Annotated[list[Key], Field(max_length=200)]


class _Undoing(Saving):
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
    }


def next_marks(area: ReviewArea, arguments: _Asking) -> dict[str, Any]:
    """The most doubtful marks that no other reviewer has on screen."""
    revision = area.store.revision()
    marks = area.marks()
    waiting = review_queue(marks, area.threshold)
    rows = dict(zip(zip(waiting["lon"], waiting["lat"], strict=True), waiting.index, strict=True))
    held = leases.take((area.project, "marks"), arguments.reviewer, rows, BATCH)
    batch = waiting.loc[[rows[place] for place in held]]
    pools = marks[marks["is_pool"]]
    items = records(batch[[*_SHOWN, "why"]])
    for item, row in zip(items, batch.index, strict=True):
        item["neighbours"] = _offsets_m(item["lon"], item["lat"], pools, row)
    return {"revision": revision, "items": items, "waiting": len(waiting)}


def _offsets_m(lon: float, lat: float, pools: pd.DataFrame, own: int) -> list[list[float]]:
    """How far east and north the other pools on a crop lie."""
    lons, lats = pools["lon"].to_numpy(), pools["lat"].to_numpy()
    near = (np.hypot(lons - lon, lats - lat) < 4 * MARGIN_DEGREES) & (pools.index != own)
    ones = np.ones(near.sum())
    azimuth, _, distance_m = ELLIPSOID.inv(lon * ones, lat * ones, lons[near], lats[near])
    offsets_m = distance_m * np.array([np.sin(np.radians(azimuth)), np.cos(np.radians(azimuth))])
    return offsets_m.T.round(1).tolist()


def edit(area: ReviewArea, arguments: _Editing) -> None:
    change = arguments.edit
    if not shapely.dwithin(area.boundary, shapely.Point(change.end), MARGIN_DEGREES / 1000):
        raise InputError(f"That place is outside area '{area.name}'.")
    arguments.save(area, area.entries_for(change))


def undo(area: ReviewArea, arguments: _Undoing) -> None:
    area.store.undo(arguments.reviewer, arguments.undoes, source="app")


def grid(area: ReviewArea, arguments: Arguments) -> dict[str, Any]:
    cells = area.grid()
    rows = records(cells[["cell", "rank", "reviewer", "status", "pools", "population"]])
    corners, owners = shapely.get_coordinates(
        shapely.convex_hull(cells.geometry), return_index=True
    )
    rings = np.split(corners[:, ::-1].round(6), np.flatnonzero(np.diff(owners)) + 1)
    return {
        "cells": [row | {"ring": ring.tolist()} for row, ring in zip(rows, rings, strict=True)],
        "team": records(team_progress(cells)),
    }


def share(area: ReviewArea, arguments: _Sharing) -> None:
    area.share(arguments.reviewers, arguments.reviewer, action_id=arguments.action_id, source="app")


def cell(area: ReviewArea, arguments: _Cell) -> dict[str, Any]:
    revision = area.store.revision()
    ground = area.cell_ground(arguments.cell)
    marks = area.marks(near=ground)
    marks = marks.assign(inside=marks.intersects(ground))[marks["verdict"] != "removed"]
    return {
        "revision": revision,
        "candidates": area.source.fingerprint,
        "ground": shapely.geometry.mapping(ground),
        "marks": records(marks[[*_SHOWN, "inside"]]),
    }


def check(area: ReviewArea, arguments: _Checking) -> None:
    ground = area.cell_ground(arguments.cell)
    if not arguments.checked:
        arguments.save(area, reopen_entries(ground, area.store.checked_ground(ground)))
    elif arguments.candidates != area.source.fingerprint:
        raise InputError("A new model has marked this cell since you opened it. Look again.")
    else:
        marks = area.marks(near=ground)
        arguments.save(area, check_entries(arguments.cell, ground, marks, area.threshold))


routes = [
    area_route("GET", "summary", summary),
    area_route("POST", "next-marks", next_marks),
    area_route("POST", "edit", edit),
    area_route("POST", "undo", undo),
    area_route("GET", "grid", grid),
    area_route("POST", "share", share),
    area_route("GET", "cell", cell),
    area_route("POST", "check", check),
]
