"""What reviewers have said and not taken back. It is tied to the ground, not to a model."""

import json
from collections.abc import Iterable
from typing import Any

import geopandas as gpd
import pandas as pd
import shapely

from pool_assets.delivery.accuracy import LEAST_JUDGED
from pool_assets.project.errors import InputError
from pool_assets.project.files import fingerprint
from pool_assets.project.ground import WGS84, earth_centred_m
from pool_assets.project.pairing import pair_nearest
from pool_assets.review.entries import DEFAULT_REACH_M, TRAITS, Entry
from pool_assets.review.journal import Action, Journal
from pool_assets.review.rates import audit_rates
from pool_assets.review.spots import in_force
from pool_assets.seasons.places import in_metres

# Wider than any verdict's reach, up to 75° of latitude.
MARGIN_DEGREES = 0.0003
_SAID = ["verdict", "reason", *TRAITS, "move"]
_AUTHORSHIP = ["reviewer", "created_at", "source", "imagery", "revision"]


class VerdictStore(Journal):
    """The journal, read as the verdicts that are in force."""

    def record(self, reviewer: str, entries: Iterable[Entry], **details: Any) -> str:
        """Save entries as one action, and return the ID that undoes it."""
        action = Action(reviewer, tuple(entries), **details)
        self.append(action)
        return action.action_id

    def record_each(
        self, reviewer: str, groups: Iterable[Iterable[Entry]], action_id: str, **details: Any
    ) -> None:
        """Save several actions at once. `action_id` undoes them all, and each has its own too."""
        self.append(
            *(
                Action(reviewer, tuple(entries), f"{action_id}.{number}", **details)
                for number, entries in enumerate(groups)
            )
        )

    def undo(self, reviewer: str, action_id: str, *, source: str = "api") -> None:
        """Take an action back by adding a row. Whatever it replaced is in force again."""
        found = self.query(
            "SELECT action_id FROM actions WHERE action_id = ? OR action_id BETWEEN ? AND ?",
            *(action_id, f"{action_id}.", f"{action_id}.~"),
        )["action_id"]
        if found.empty:
            raise InputError(f"There is no action '{action_id}' to undo.")
        self.append(*(Action(reviewer, (), f"undo-{name}", source, undoes=name) for name in found))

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
        texts = dict.fromkeys((*_SAID, "reviewer", "imagery", "entry"), "str")
        marks = in_force(marks.astype(numbers | texts))
        if within is not None:
            shapely.prepare(within)
            points = shapely.points(marks["lon"], marks["lat"])
            marks = marks[shapely.dwithin(within, points, MARGIN_DEGREES)].reset_index(drop=True)
        marks["verdict_id"] = "v" + marks["entry"]
        return marks[
            ["verdict_id", *_SAID, *numbers, "from_lon", "from_lat", "disputants", *_AUTHORSHIP]
        ]

    def pool_verdicts(self, within: shapely.Geometry | None = None) -> gpd.GeoDataFrame:
        """Points judged `pool`, `not_pool` or `unsure`. A disputed spot counts as unsure."""
        spots = self.spots(within)
        spots = spots[spots["verdict"] != "removed"].reset_index(drop=True)
        return gpd.GeoDataFrame(
            spots, geometry=gpd.points_from_xy(spots["lon"], spots["lat"]), crs=WGS84
        )

    def checked_ground(
        self, within: shapely.Geometry | None = None, imagery: str = ""
    ) -> gpd.GeoDataFrame:
        """Polygons on which every pool has a verdict; with `imagery`, every pool that it shows.

        A check says nothing of pools that were built after its own imagery was taken.
        """
        checks = self.standing("checks")
        # Two areas can each hold a part of one cell, so the ground is the key and not the cell.
        checks = checks.drop_duplicates("wkb", keep="last")
        checks = checks[checks["checked"] == 1]
        if imagery:
            checks = checks[checks["imagery"].isin(["", imagery])]
        ground = gpd.GeoDataFrame(
            checks[["cell", *_AUTHORSHIP]], geometry=shapely.from_wkb(checks["wkb"]), crs=WGS84
        )
        if within is not None:
            ground = ground.iloc[sorted(ground.sindex.query(within, predicate="intersects"))]
        return ground.reset_index(drop=True)

    def link_choices(self, pools: gpd.GeoDataFrame | None = None) -> dict[str, str]:
        """The chosen `address_id` for each `pool_id`; "" where no address record is the pool's."""
        return self.of_pools("links", pools)["address_id"].to_dict()

    def of_pools(self, table: str, pools: gpd.GeoDataFrame | None = None) -> pd.DataFrame:
        """The last entry of `links` or `properties` for each `pool_id`, which is the index.

        Given the current pools, entries follow the ground to whatever IDs those have now.
        """
        said = self.standing(table).drop_duplicates("pool_id", keep="last")
        if pools is not None:
            by_id = said["pool_id"].isin(pools["pool_id"]).to_numpy()
            strays, pool_ids = said[~by_id], pools["pool_id"].to_numpy()
            pools_m = earth_centred_m(pools.geometry.x, pools.geometry.y)
            found = pair_nearest(in_metres(strays), pools_m, DEFAULT_REACH_M)
            followed = strays[found >= 0].assign(pool_id=pool_ids[found[found >= 0]])
            said = pd.concat([said[by_id], followed]).sort_index()
        return said.drop_duplicates("pool_id", keep="last").set_index("pool_id")

    def assignments(self, area: str) -> dict[str, str]:
        """The reviewer of each grid cell."""
        rows = self.standing("assignments", "area = ?", area)
        return dict(zip(rows["cell"], rows["assignee"], strict=True))

    def audit_answers(self, audit_id: str) -> pd.DataFrame:
        answers = self.standing("audit_answers", "audit_id = ?", audit_id)
        return answers.drop_duplicates("position", keep="last")

    def audited_pools(self) -> pd.DataFrame:
        """Every audit's answers, oldest first, with their `pool_id`, `area` and `basis`."""
        audits = self.standing("audits")
        # A smaller sample is the start of a larger one with the same ID.
        rows = pd.DataFrame(
            [
                (audit.audit_id, position, pool_id, audit.area, audit.basis or audit.delivery)
                for audit in audits.itertuples()
                for position, pool_id in enumerate(json.loads(audit.sample))
            ],
            columns=["audit_id", "position", "pool_id", "area", "basis"],
        )
        row = ["audit_id", "position"]
        answers = self.standing("audit_answers").drop_duplicates(row, keep="last")
        return answers.astype({"position": int}).merge(
            rows.drop_duplicates(row, keep="last").astype({"position": int}), on=row
        )

    def wrong_houses(self) -> pd.Series:
        """For each `pool_id` that its last audit found at the wrong house, the revision of that."""
        if not self.revision():
            return pd.Series(dtype=int)
        answers = self.audited_pools().drop_duplicates("pool_id", keep="last").set_index("pool_id")
        return answers["revision"][answers["is_pool"].eq("yes") & answers["right_house"].eq("no")]

    def audit_result(self, area: str) -> dict[str, Any] | None:
        """The rates of the area's newest audit that has enough answers to be quoted."""
        audits = self.standing("audits", "area = ?", area)
        if audits.empty:
            return None
        answers = self.audited_pools()
        for audit in audits[::-1].to_dict("records"):
            result = audit_rates(audit, answers)
            if result["answered"] and result["both"]["judged"] >= LEAST_JUDGED:
                return result
        return None

    def signature(self, within: shapely.Geometry | None = None) -> str:
        """Changes when the verdicts, checked ground or link choices in force there do."""
        if not self.revision():
            return fingerprint([], [], [])
        spots, links = self.spots(within), self.standing("links")
        if within is not None:
            links = links[shapely.intersects(within, gpd.points_from_xy(links.lon, links.lat))]
        return fingerprint(
            spots[["verdict_id", "verdict", "lon", "lat", *TRAITS]].to_numpy().tolist(),
            self.checked_ground(within)[["cell", "revision"]].to_numpy().tolist(),
            links[["pool_id", "address_id"]].to_numpy().tolist(),
        )
