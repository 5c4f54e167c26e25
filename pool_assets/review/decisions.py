"""Every decision that stands in an area, found by address, ID, reviewer or place."""

import json
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from pool_assets.addresses.normalising import number_key, street_key
from pool_assets.addresses.text import map_distinct, split_lines
from pool_assets.delivery.store import delivery_folders, open_delivery
from pool_assets.review.area import ReviewArea
from pool_assets.review.entries import MOVED
from pool_assets.seasons.places import in_metres, is_near, nearest, places

# A decision this near to a pool is about it.
SAME_POOL_M = 6.0
# A rejected mark has no address, so a search for one also finds what was decided in its garden.
GARDEN_M = 45.0
_ADDRESS = ["number", "street", "unit"]
_POOL = ["pool_id", "household_id", *_ADDRESS]
_TEXT = [
    *("kind", "action_id", "reviewer", "created_at", "verdict_id", "verdict", "reason", "type"),
    *("condition", "cell", "chosen", "property_type", "is_pool", "right_house", "single_home"),
    *_POOL,
]


def find_decisions(area: ReviewArea, text: str) -> pd.DataFrame:
    """The newest first. With `text`, the pools that it names follow, as rows of kind `pool`.

    `changes` counts the rows that taking the decision back would withdraw. `replaced` is true of
    a verdict that a later one overrides.
    """
    pools = _known_pools(area)
    found = _with_pools(_decisions(area, pools), pools)
    if text := " ".join(text.lower().split()):
        listed = pools[pools["current"] & _named(pools, text)].assign(kind="pool")
        wanted = _named(found, text) | _beside_address(area, found, text)
        found = pd.concat([found[wanted], listed], ignore_index=True)
    found = found.reindex(columns=[*_TEXT, "lon", "lat", "changes", "replaced", "current"])
    return found.assign(**found[_TEXT].astype(object).fillna(""))


def _decisions(area: ReviewArea, pools: pd.DataFrame) -> pd.DataFrame:
    store, boundary = area.store, area.boundary
    marks = store.standing("marks", "reason != ?", MOVED)
    marks["verdict_id"] = "v" + marks["entry"].astype(str)
    spots = store.spots(boundary)
    marks["replaced"] = ~marks["verdict_id"].isin(spots["verdict_id"])
    disputes = spots[spots["disputants"] != ""]
    marks.loc[is_near(marks, disputes, SAME_POOL_M), "replaced"] = False

    checks = store.standing("checks")
    checks[["lon", "lat"]] = shapely.get_coordinates(
        shapely.point_on_surface(shapely.from_wkb(checks.pop("wkb").to_numpy(object)))
    )
    checks["verdict"] = np.where(checks["checked"] == 1, "checked", "reopened")
    answers = store.audited_pools().merge(pools[["pool_id", "lon", "lat"]], on="pool_id")
    tables = {
        "mark": marks,
        "check": checks,
        "link": _links(area),
        "property": store.standing("properties"),
        "audit": answers,
    }
    placed = pd.concat(tables, names=["kind", None]).reset_index("kind")
    placed = placed.astype({"lon": float, "lat": float})
    placed = placed[shapely.intersects_xy(boundary, placed["lon"], placed["lat"])]
    shares = store.standing("assignments", "area = ?", area.name).drop_duplicates("revision")
    found = pd.concat([placed, shares.assign(kind="share", cell="")], ignore_index=True)
    found["changes"] = found.groupby("action_id")["kind"].transform("size")
    return found.sort_values("revision", ascending=False, kind="stable", ignore_index=True)


def _links(area: ReviewArea) -> pd.DataFrame:
    """The link choices, with the address that each has `chosen`, in words."""
    links = area.store.standing("links")
    names: dict[str, str] = {"": ""}
    if area.layers:
        records = area.layers.addresses
        records = records[records["address_id"].isin(links["address_id"])]
        for record in records.to_dict("records"):
            names[record["address_id"]] = _in_words(record)
    links["chosen"] = [
        _in_words(json.loads(typed)) if typed else names.get(address_id, f"address {address_id}")
        for typed, address_id in zip(links["typed_address"], links["address_id"], strict=True)
    ]
    return links.assign(replaced=links["pool_id"].duplicated(keep="last"))


def _in_words(parts: dict[str, str]) -> str:
    return " ".join(filter(None, map(parts.get, _ADDRESS)))


def _known_pools(area: ReviewArea) -> pd.DataFrame:
    """Today's pools, and those of past deliveries, which keep the IDs of pools since rejected."""
    project, columns = area.project, [*_POOL, "lon", "lat"]
    past = _delivered(delivery_folders(project, area.name))
    linked = project.artefacts.current("geocoded_addresses", area.name)
    now = pd.DataFrame(linked.read("links") if linked else None).reindex(columns=columns)
    now["household_id"] = now["pool_id"].map(past.set_index("pool_id")["household_id"])
    pools = pd.concat([now.assign(current=True), past.assign(current=False)])
    pools = pools.drop_duplicates("pool_id", ignore_index=True)
    return pools.assign(**pools[_POOL].astype(object).fillna("").astype(str))


@lru_cache(maxsize=1)
def _delivered(folders: tuple[Path, ...]) -> pd.DataFrame:
    pools = pd.DataFrame(columns=[*_POOL, "lon", "lat"]).astype({"lon": float, "lat": float})
    for delivery in map(open_delivery, folders):
        rows = delivery.read("pools", list(pools.columns))[pools.columns]
        pools = pd.concat([pools, rows]).drop_duplicates("pool_id")
    return pools


def _with_pools(found: pd.DataFrame, pools: pd.DataFrame) -> pd.DataFrame:
    of_pools = found[~found["kind"].isin(["check", "share"])]
    rows = nearest(in_metres(of_pools), in_metres(pools), SAME_POOL_M)
    about = pools[[*_POOL, "current"]].reindex(rows).set_axis(of_pools.index)
    return found.drop(columns="pool_id").join(about)


def _named(rows: pd.DataFrame, text: str) -> pd.Series:
    names = rows.filter(["pool_id", "household_id", "verdict_id", "cell", "reviewer"])
    named = names.astype(object).eq(text).any(axis=1) | _at_address(rows, text)
    if "chosen" in rows:
        named |= _at_address(split_lines(rows["chosen"].astype(object).fillna("")), text)
    return named


def _at_address(rows: pd.DataFrame, text: str) -> pd.Series:
    """In any spelling, with or without the number, the town or the rest of the street's name."""
    asked = split_lines(pd.Series([text])).iloc[0]
    street, number = street_key(asked["street"]), number_key(asked["number"])
    streets, numbers = (rows[part].astype(object).fillna("") for part in ("street", "number"))
    found = map_distinct(streets, street_key).str.contains(street, regex=False) & bool(street)
    return found & (map_distinct(numbers, number_key) == number) if number else found


def _beside_address(area: ReviewArea, found: pd.DataFrame, text: str) -> np.ndarray:
    if area.layers is None:
        return np.zeros(len(found), bool)
    records = area.layers.addresses
    points = records.geometry[_at_address(records, text)]
    near = found["lon"].notna().to_numpy(copy=True)
    near[near] = is_near(found[near], places(points.x, points.y), GARDEN_M)
    return near
