"""Endpoints for the map: the grid, its sharing, and the checking of one cell."""

from typing import Annotated, Any

import numpy as np
import shapely
from pydantic import Field

from pool_assets.project.errors import InputError
from pool_assets.review.app.calls import (
    Arguments,
    Key,
    QueueRequest,
    SaveRequest,
    area_route,
    records,
)
from pool_assets.review.app.leases import Leases
from pool_assets.review.app.marks_api import SHOWN
from pool_assets.review.area import ReviewArea
from pool_assets.review.edits import check_entries, reopen_entries
from pool_assets.review.grid import team_progress


class _Cell(Arguments):
    cell: Key


class _WantedCells(QueueRequest):
    cells: Annotated[list[Key], Field(min_length=1)]
    unchecked: bool = False


class _CellCheck(SaveRequest):
    cell: Key
    checked: bool
    candidates: Key


class _Team(SaveRequest):
    reviewers: Annotated[str, Field(max_length=10_000)]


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


def share(area: ReviewArea, arguments: _Team) -> None:
    area.share(arguments.reviewers, arguments.reviewer, action_id=arguments.action_id, source="app")


def open_cell(area: ReviewArea, arguments: _WantedCells) -> dict[str, Any]:
    """The first of some cells that no other tab has, or else who has them.

    With `unchecked`, those that someone has checked since the page last looked are passed over.
    """
    leases = Leases.of(area.project)
    done = set(area.checked_ground().to_wkb().geometry)
    wanted = [
        f"cell:{name}"
        for name in arguments.cells
        if not (arguments.unchecked and area.cell_ground(name).wkb in done)
    ]
    for key in leases.take(arguments, wanted, 1):
        name = key.removeprefix("cell:")
        return {"cell": name, **cell(area, _Cell(cell=name))}
    held = leases.of_others(arguments.tab)
    return {"cell": None, "holders": sorted({held[key] for key in wanted if key in held})}


def cell(area: ReviewArea, arguments: _Cell) -> dict[str, Any]:
    revision = area.store.revision()
    ground = area.cell_ground(arguments.cell)
    marks = area.marks(near=ground)
    marks = marks.assign(inside=marks.intersects(ground))[marks["verdict"] != "removed"]
    return {
        "revision": revision,
        "candidates": area.source.fingerprint,
        "ground": shapely.geometry.mapping(ground),
        "marks": records(marks[[*SHOWN, "inside"]]),
    }


def check(area: ReviewArea, arguments: _CellCheck) -> None:
    ground = area.cell_ground(arguments.cell)
    if not arguments.checked:
        arguments.save(area, reopen_entries(ground, area.store.checked_ground(ground)))
    elif arguments.candidates != area.source.fingerprint:
        raise InputError("A new model has marked this cell since you opened it. Look again.")
    else:
        marks = area.marks(near=ground)
        arguments.save(area, check_entries(arguments.cell, ground, marks, area.threshold))


routes = [
    area_route("GET", "grid", grid),
    area_route("POST", "share", share),
    area_route("POST", "open-cell", open_cell),
    area_route("GET", "cell", cell),
    area_route("POST", "check", check),
]
