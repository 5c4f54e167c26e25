"""One row a pool, with its address by the best evidence that there is for that pool."""

from collections.abc import Mapping
from types import MappingProxyType

import geopandas as gpd
import numpy as np
import pandas as pd

from pool_assets.addresses.layers import AddressLayers
from pool_assets.addresses.linking.answers import NONE, Answers, text_at
from pool_assets.addresses.linking.lots import Lots
from pool_assets.addresses.linking.nearby import link_nearby
from pool_assets.addresses.linking.parcels import link_by_parcel
from pool_assets.addresses.linking.plane import Plane, centres, nearest, zones
from pool_assets.addresses.linking.property_types import property_types
from pool_assets.addresses.linking.ranker import Ranker, shipped_ranker
from pool_assets.addresses.linking.surroundings import Surroundings
from pool_assets.project.errors import InputError
from pool_assets.project.ground import ELLIPSOID, WGS84, Floats
from pool_assets.project.settings.linking import LinkingSettings

ADDRESS_COLUMNS = (
    "address_id",
    "number",
    "street",
    "unit",
    "city",
    "region",
    "postcode",
    "address_source",
)
RUNNER_UP_REACH_M = 150.0
_DEFAULTS = LinkingSettings()


def link_pools(
    pools: gpd.GeoDataFrame,
    layers: AddressLayers,
    settings: LinkingSettings = _DEFAULTS,
    *,
    choices: Mapping[str, str] = MappingProxyType({}),
    ranker: Ranker | None = None,
) -> gpd.GeoDataFrame:
    """The pools, in order, each with an address or the reason why it has none.

    `choices` maps a `pool_id` to the `address_id` that a reviewer chose, or to "" for none.
    """
    pool_points = centres(pools.geometry.to_crs(WGS84).to_numpy())
    if len(pool_points) != len(pools):
        raise InputError("Some pools have no geometry. Drop those rows and link again.")
    addresses = layers.addresses
    address_points = centres(addresses.geometry.to_numpy())

    answers = Answers.blank(len(pools))
    if len(addresses):
        for rows in zones(pool_points):
            answers.put(rows, _answer(pool_points[rows], layers, address_points, ranker))
    if choices and "pool_id" in pools:
        _apply_choices(answers, pools["pool_id"].map(dict(choices)), addresses["address_id"])

    found = answers.address != NONE
    linked_points = np.full((len(pools), 2), np.nan)
    linked_points[found] = address_points[answers.address[found]]
    status, reason = _judge(answers, settings)
    runner_up = [
        text_at(addresses[part], answers.runner_up) for part in ("number", "street", "unit")
    ]
    columns = {
        **{name: text_at(addresses[name], answers.address) for name in ADDRESS_COLUMNS},
        "lon": pool_points[:, 0],
        "lat": pool_points[:, 1],
        "address_lon": linked_points[:, 0],
        "address_lat": linked_points[:, 1],
        "link_method": _text(
            np.where(found | (answers.method == "reviewer"), answers.method, "none")
        ),
        "link_confidence": answers.confidence.round(3),
        "link_distance_m": np.round(ELLIPSOID.inv(*pool_points.T, *linked_points.T)[2], 1),
        "runner_up_id": text_at(addresses["address_id"], answers.runner_up),
        "runner_up_address": runner_up[0].str.cat(runner_up[1:], sep=" ").str.strip(),
        "runner_up_confidence": answers.runner_up_confidence.round(3),
        "property_type": _text(property_types(answers, layers)),
        "link_status": _text(status),
        "review_reason": _text(reason),
    }
    # A GeoPackage cannot hold both `LON` and `lon`.
    kept = pools.loc[:, ~pools.columns.astype(str).str.lower().isin(columns)]
    return kept.assign(**pd.DataFrame(columns).set_axis(pools.index))


def _answer(
    pools: Floats, layers: AddressLayers, address_points: Floats, ranker: Ranker | None
) -> Answers:
    plane = Plane.around(pools)
    places, address_places = plane.places(pools), plane.places(address_points)
    answers, lots = Answers.blank(len(pools)), None
    if layers.parcels is not None and len(layers.parcels):
        lots = Lots(layers, address_points, plane)
        answers = link_by_parcel(pools, layers, lots)
    if (asked := answers.method == "").any():
        surroundings = Surroundings(layers, address_places, plane)
        nearby = link_nearby(places, asked, surroundings, lots, ranker or shipped_ranker())
        rest = np.flatnonzero(asked)
        answers.put(rest, nearby.take(rest))
    # Where nothing else has a chance, a reviewer still wants to see the next nearest address.
    alone = np.flatnonzero(answers.runner_up == NONE)
    near, real = nearest(address_places, places[alone], 2, RUNNER_UP_REACH_M)
    near[~real] = NONE
    answers.runner_up[alone] = np.where(
        near[:, 0] == answers.address[alone], near[:, 1], near[:, 0]
    )
    return answers


def _apply_choices(answers: Answers, chosen_ids: pd.Series, address_ids: pd.Series) -> None:
    """A choice of an address that has since left the data sends the pool back to review."""
    known = np.flatnonzero(address_ids.isin(chosen_ids.dropna()))
    rows = dict(zip(address_ids.iloc[known], known, strict=True))
    chosen = chosen_ids.map({**rows, "": NONE}).to_numpy(float)
    settled = ~np.isnan(chosen)
    answers.method[chosen_ids.notna().to_numpy() & ~settled & (answers.address != NONE)] = (
        "outdated_choice"
    )
    overruled = settled & (chosen != answers.address)
    answers.withdraw(overruled)
    # What was known of the property belongs to the address that the reviewer turned down.
    answers.is_shared[overruled] = False
    answers.parcel[overruled] = answers.building[overruled] = NONE
    answers.address[settled] = chosen[settled]
    answers.confidence[settled] = chosen[settled] != NONE
    answers.runner_up_confidence[settled] = 0
    answers.method[settled] = "reviewer"


def _judge(answers: Answers, settings: LinkingSettings) -> tuple[np.ndarray, np.ndarray]:
    """Each pool's `link_status` and `review_reason`."""
    missing = answers.address == NONE
    least = np.where(
        answers.method == "points",
        settings.min_confidence_points_alone,
        settings.min_confidence,
    )
    unsure = answers.confidence.round(3) < least
    reasons = {
        "A reviewer found no address for this pool.": missing & (answers.method == "reviewer"),
        "The pool's parcel has no address.": missing & (answers.parcel != NONE),
        "No address is near enough to be this pool's.": missing,
        "The address that a reviewer chose is no longer in the address data.": (
            answers.method == "outdated_choice"
        ),
        "The pool may belong to a neighbour.": (
            unsure & (answers.runner_up_confidence > (1 - answers.confidence) / 3)
        ),
        "The pool's own address may be missing from the address data.": unsure,
    }
    reason = np.select(list(reasons.values()), np.array(list(reasons), object), "")
    return np.select([missing, reason != ""], ["no_address", "doubtful"], "linked"), reason


def _text(values: np.ndarray) -> pd.Series:
    return pd.Series(values, dtype=str)
