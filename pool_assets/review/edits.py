"""Turns what a reviewer does to marks, in the app or in QGIS, into entries for the journal."""

import uuid
from collections.abc import Sequence
from typing import Annotated, Literal, Self

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pydantic import BaseModel, ConfigDict, Field, model_validator
from scipy.spatial import KDTree

from pool_assets.project.ground import ELLIPSOID
from pool_assets.review.entries import DUPLICATE, MOVED, TRAITS, Check, Entry, Mark, Verdict
from pool_assets.review.spots import SAME_SPOT_M, reach_for
from pool_assets.seasons.places import in_metres, nearest

Longitude = Annotated[float, Field(ge=-180, le=180)]
Latitude = Annotated[float, Field(ge=-90, le=90)]
Place = tuple[Longitude, Latitude]

# A mark deleted this near to a pool's may be on the same water, so it is no example of background.
SAME_WATER_M = 6.0
_CARRIED = ["move", "said_type", "said_condition"]


class Edit(BaseModel):
    """A verdict on the mark at `place`, or a new mark there. `moved_to` also moves it.

    A `type` or `condition` corrects the model's. Left empty, an earlier correction stays.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    place: Place
    verdict: Literal["pool", "not_pool", "unsure", "delete"]
    reason: Literal["", "blue_roof", "vehicle", "shadow", "other", "duplicate"] = ""
    moved_to: Place | None = None
    type: str = ""
    condition: str = ""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.reason and self.verdict != "not_pool":
            raise ValueError("only the verdict not_pool takes a reason")
        for trait, values in TRAITS.items():
            if getattr(self, trait) not in ("", *values):
                raise ValueError(f"a {trait} is one of {', '.join(values)}")
        return self

    @property
    def end(self) -> Place:
        return self.moved_to or self.place


def entries_for(
    edits: Sequence[Edit], marks: gpd.GeoDataFrame, threshold: float
) -> list[list[Mark]]:
    """The entries for each edit, given the merged marks that lie around them."""
    if not edits:
        return []
    starts_m = in_metres(np.array([edit.place for edit in edits]))
    ends_m = in_metres(np.array([edit.end for edit in edits]))
    marks_m = in_metres(marks)
    rows = nearest(starts_m, marks_m, SAME_SPOT_M)
    # An edit where there is no mark gets a row of NaN.
    edited = pd.DataFrame(marks).reset_index(drop=True)
    # The spot that a drag left is not the mark that was dragged.
    edited["move"] = edited.reindex(columns=["move"])["move"].mask(edited["reason"] == MOVED)
    edited = edited.reindex(rows, columns=["size_m", "score", "model_lon", "model_lat", *_CARRIED])
    edited[_CARRIED] = edited[_CARRIED].astype(object).fillna("")
    untouched = ~np.isin(np.arange(len(marks)), rows)
    stays = np.array([edit.verdict == "pool" for edit in edits])
    pools = KDTree(np.vstack([marks_m[untouched & marks["is_pool"]], ends_m[stays]]))
    # A pool is its own nearest, so for those the second nearest counts.
    others_m = pools.query(ends_m, k=2)[0][np.arange(len(edits)), stays.astype(int)]
    beside_start_m = pools.query(starts_m)[0]

    entries = []
    for index, (edit, was) in enumerate(zip(edits, edited.itertuples(), strict=True)):
        size_m = None if np.isnan(was.size_m) else float(was.size_m)
        verdict, reason = _outcome(edit, others_m[index])
        reach_m, was_found = reach_for(size_m, others_m[index]), bool(was.score >= threshold)
        traits = [getattr(edit, name) or getattr(was, f"said_{name}") for name in TRAITS]
        move, left = was.move, []
        if start := _spot_left(edit, (was.model_lon, was.model_lat)):
            move += f"{uuid.uuid4().hex[:8]}/"
            left_reach_m = reach_for(None, beside_start_m[index])
            left = [Mark(*start, "removed", MOVED, None, left_reach_m, move=move)]
        mark = Mark(
            *edit.end, verdict, reason, size_m, reach_m, was_found, traits[0], traits[1], move
        )
        entries.append([*left, mark])
    return entries


def check_entries(
    cell: str, ground: shapely.Geometry, marks: gpd.GeoDataFrame, threshold: float
) -> list[Entry]:
    """Checking a cell confirms the pools left standing in it, so that they outlive this model."""
    standing = marks[marks["is_pool"] & (marks["verdict"] == "") & marks.intersects(ground)]
    edits = [
        Edit(place=place, verdict="pool") for place in standing[["lon", "lat"]].to_numpy().tolist()
    ]
    confirmed = [mark for group in entries_for(edits, marks, threshold) for mark in group]
    return [*confirmed, Check.of(cell, ground)]


def reopen_entries(ground: shapely.Geometry, checked: gpd.GeoDataFrame) -> list[Entry]:
    """Withdraw every check that covers part of this ground. The verdicts on it stay."""
    shared = shapely.area(shapely.intersection(checked.geometry.to_numpy(), ground))
    covering = checked[shared > ground.area / 1000]
    return [
        Check.of(cell, shape, checked=False)
        for cell, shape in zip(covering["cell"], covering.geometry, strict=True)
    ]


def _spot_left(edit: Edit, models_place: Place) -> Place | None:
    """A nudge stays on its spot, until nudges add up to a move away from the model's mark."""
    if edit.moved_to:
        for start in (edit.place, models_place):
            if ELLIPSOID.inv(*start, *edit.end)[2] > SAME_SPOT_M:
                return start
    return None


def _outcome(edit: Edit, nearest_pool_m: float) -> tuple[Verdict, str]:
    if edit.reason == DUPLICATE or (edit.verdict == "delete" and nearest_pool_m < SAME_WATER_M):
        return "removed", DUPLICATE
    if edit.verdict in ("delete", "not_pool"):
        return "not_pool", edit.reason or "other"
    return edit.verdict, ""
