"""What reviewers have said and not taken back. It is tied to the ground, not to a model."""

from collections.abc import Iterable
from typing import Any

import geopandas as gpd
import pandas as pd
import shapely

from pool_assets.project.errors import InputError
from pool_assets.project.files import fingerprint
from pool_assets.project.ground import WGS84, earth_centred_m
from pool_assets.project.pairing import pair_nearest
from pool_assets.review.entries import DEFAULT_REACH_M, Entry
from pool_assets.review.journal import Action, Journal
from pool_assets.review.rates import audit_rates
from pool_assets.review.spots import in_force, places_m

# Wider than any verdict's reach, up to 75° of latitude.
MARGIN_DEGREES = 0.0003
_AUTHORSHIP = ["reviewer", "created_at", "source", "imagery", "revision"]


class VerdictStore(Journal):
    """The journal, read as the verdicts that are in force."""

    def record(self, reviewer: str, entries: Iterable[Entry], **details: Any) -> str:
        """Save entries as one action, and return the ID that undoes it."""
        action = Action(reviewer, tuple(entries), **details)
        self.append(action)
        return action.action_id

    def undo(self, reviewer: str, action_id: str, *, source: str = "api") -> None:
        """Take an action back by adding a row. Whatever it replaced is in force again."""
        if self.query("SELECT 1 FROM actions WHERE action_id = ?", action_id).empty:
            raise InputError(f"There is no action '{action_id}' to undo.")
        self.record(reviewer, (), action_id=f"undo-{action_id}", undoes=action_id, source=source)

    def spots(self, within: shapely.Geometry | None = None) -> pd.DataFrame:
        """The verdict on each spot in and around `within`, `removed` ones included."""
        west, south, east, north = (-180, -90, 180, 90) if within is None else within.bounds
        marks = self.standing(
            "marks",
            "lat BETWEEN ? AND ? AND lon BETWEEN ? AND ?",
            *(south - MARGIN_DEGREES, north + MARGIN_DEGREES),
            *(west - MARGIN_DEGREES, east + MARGIN_DEGREES),
        )
        numbers = dict.fromkeys(("lon", "lat", "size_m", "reach_m", "was_found"), float)
        texts = dict.fromkeys(("verdict", "reason", "reviewer", "imagery", "entry"), "str")
        marks = in_force(marks.astype(numbers | texts))
        if within is not None:
            shapely.prepare(within)
            points = shapely.points(marks["lon"], marks["lat"])
            marks = marks[shapely.dwithin(within, points, MARGIN_DEGREES)].reset_index(drop=True)
        marks["verdict_id"] = "v" + marks["entry"]
        return marks[["verdict_id", "verdict", "reason", *numbers, *_AUTHORSHIP]]

    def pool_verdicts(self, within: shapely.Geometry | None = None) -> gpd.GeoDataFrame:
        """Points judged `pool`, `not_pool` or `unsure`. A disputed spot counts as unsure."""
        spots = self.spots(within)
        spots = spots[spots["verdict"] != "removed"].reset_index(drop=True)
        return gpd.GeoDataFrame(
            spots, geometry=gpd.points_from_xy(spots["lon"], spots["lat"]), crs=WGS84
        )

    def checked_ground(self, within: shapely.Geometry | None = None) -> gpd.GeoDataFrame:
        """Polygons on which every pool has a verdict."""
        checks = self.standing("checks")
        # Two areas can each hold a part of one cell, so the ground is the key and not the cell.
        checks = checks.drop_duplicates("wkb", keep="last")
        checks = checks[checks["checked"] == 1]
        ground = gpd.GeoDataFrame(
            checks[["cell", *_AUTHORSHIP]], geometry=shapely.from_wkb(checks["wkb"]), crs=WGS84
        )
        if within is not None:
            ground = ground.iloc[sorted(ground.sindex.query(within, predicate="intersects"))]
        return ground.reset_index(drop=True)

    def link_choices(self, pools: gpd.GeoDataFrame | None = None) -> dict[str, str]:
        """The chosen `address_id` for each `pool_id`; "" where the pool has no address.

        Given the current pools, choices follow the ground to whatever IDs those have now.
        """
        choices = self.standing("links").drop_duplicates("pool_id", keep="last")
        if pools is None:
            return dict(zip(choices["pool_id"], choices["address_id"], strict=True))
        by_id = choices["pool_id"].isin(pools["pool_id"]).to_numpy()
        strays = choices[~by_id]
        pools_m = earth_centred_m(pools.geometry.x, pools.geometry.y)
        found = pair_nearest(places_m(strays), pools_m, DEFAULT_REACH_M)
        followed = strays[found >= 0].assign(pool_id=pools["pool_id"].to_numpy()[found[found >= 0]])
        choices = pd.concat([choices[by_id], followed]).sort_index()
        return dict(zip(choices["pool_id"], choices["address_id"], strict=True))

    def assignments(self, area: str) -> dict[str, str]:
        """The reviewer of each grid cell."""
        rows = self.standing("assignments", "area = ?", area)
        return dict(zip(rows["cell"], rows["assignee"], strict=True))

    def audit_answers(self, audit_id: str) -> pd.DataFrame:
        answers = self.standing("audit_answers", "audit_id = ?", audit_id)
        return answers.drop_duplicates("position", keep="last")

    def audit_result(self, area: str) -> dict[str, Any] | None:
        """The rates of the area's newest audit that has any answers."""
        for audit in self.standing("audits", "area = ?", area)[::-1].to_dict("records"):
            if len(answers := self.audit_answers(audit["audit_id"])):
                return audit_rates(audit, answers)
        return None

    def signature(self, within: shapely.Geometry | None = None) -> str:
        """Changes when the verdicts, checked ground or link choices in force there do."""
        spots, links = self.spots(within), self.standing("links")
        if within is not None:
            links = links[shapely.intersects(within, gpd.points_from_xy(links.lon, links.lat))]
        return fingerprint(
            spots[["verdict_id", "verdict", "lon", "lat"]].to_numpy().tolist(),
            self.checked_ground(within)[["cell", "revision"]].to_numpy().tolist(),
            links[["pool_id", "address_id"]].to_numpy().tolist(),
        )
