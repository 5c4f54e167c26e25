"""One row a pool, with its address by the best evidence that there is for that pool."""

from collections.abc import Mapping
from types import MappingProxyType

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from pool_assets.addresses.layers import AddressLayers
from pool_assets.addresses.linking.choices import apply_choices
from pool_assets.addresses.linking.house_numbers import fits_cross_street
from pool_assets.addresses.linking.lots import Lots
from pool_assets.addresses.linking.matches import NONE, Matches, text_at
from pool_assets.addresses.linking.nearby import link_nearby
from pool_assets.addresses.linking.parcels import link_by_parcel
from pool_assets.addresses.linking.plane import Plane, Shapes, centres, nearest, zones
from pool_assets.addresses.linking.property_types import property_types
from pool_assets.addresses.linking.ranker import Ranker, shipped_ranker
from pool_assets.addresses.linking.scene_builder import SceneBuilder
from pool_assets.addresses.records import MADE_UP_KEY
from pool_assets.addresses.text import PARTS
from pool_assets.project.errors import InputError
from pool_assets.project.ground import ELLIPSOID, WGS84, Floats
from pool_assets.project.settings.linking import LinkingSettings

ADDRESS_COLUMNS = ("address_id", *PARTS, "address_source")
# Of the doubt that the least confidence allows, the share that may come from the pool's own address
# being missing. It is small so that few such pools are mailed, however many addresses a file lacks.
# The first of each pair is for an address on a roof, which no other house can be mistaken to have.
MISSING_SHARES = {
    "points": (0.06, 0.06),
    "streets": (0.085, 0.085),
    "buildings": (0.28, 0.115),
    "buildings_streets": (0.7, 0.115),
}
OWNER_COLUMNS = ("addressee", "owner_address")
RUNNER_UP_REACH_M = 150.0
_DEFAULTS = LinkingSettings()


def link_pools(
    pools: gpd.GeoDataFrame,
    layers: AddressLayers,
    settings: LinkingSettings = _DEFAULTS,
    *,
    choices: Mapping[str, str] = MappingProxyType({}),
    outlines: gpd.GeoSeries | None = None,
    ranker: Ranker | None = None,
) -> gpd.GeoDataFrame:
    """The pools, in order, each with an address or the reason why it has none.

    `choices` maps a `pool_id` to the `address_id` that a reviewer chose, or to "" for none.
    `outlines` has a polygon or None for each pool, in order; by default, its own geometry.
    """
    pool_points = centres(pools.geometry.to_crs(WGS84).to_numpy())
    if len(pool_points) != len(pools):
        raise InputError("Some pools have no geometry. Drop those rows and link again.")
    addresses = layers.addresses
    address_points = centres(addresses.geometry.to_numpy())

    shapes = _true_outlines(pools.geometry if outlines is None else outlines)
    matches = Matches.blank(len(pools))
    for rows in zones(pool_points):
        matches.put(rows, _match(pool_points[rows], shapes[rows], layers, address_points, ranker))
    if choices and "pool_id" in pools:
        apply_choices(matches, pools["pool_id"].map(dict(choices)), layers)

    found = matches.address != NONE
    linked_points = np.full((len(pools), 2), np.nan)
    linked_points[found] = address_points[matches.address[found]]
    status, reason = _status(matches, settings)
    runner_up = [
        text_at(addresses[part], matches.runner_up) for part in ("number", "street", "unit")
    ]
    columns = {
        **{name: text_at(addresses[name], matches.address) for name in ADDRESS_COLUMNS},
        "lon": pool_points[:, 0],
        "lat": pool_points[:, 1],
        "address_lon": linked_points[:, 0],
        "address_lat": linked_points[:, 1],
        "link_method": _text(
            np.where(found | (matches.method == "reviewer"), matches.method, "none")
        ),
        "link_confidence": matches.confidence.round(3),
        "link_distance_m": np.round(ELLIPSOID.inv(*pool_points.T, *linked_points.T)[2], 1),
        "runner_up_id": text_at(addresses["address_id"], matches.runner_up),
        "runner_up_address": runner_up[0].str.cat(runner_up[1:], sep=" ").str.strip(),
        "runner_up_confidence": matches.runner_up_confidence.round(3),
        "property_type": _text(property_types(matches, layers)),
        "link_status": _text(status),
        "review_reason": _text(reason),
        **_property_columns(matches, layers),
    }
    # A GeoPackage cannot hold both `LON` and `lon`.
    kept = pools.loc[:, ~pools.columns.astype(str).str.lower().isin([*map(str.lower, columns)])]
    return pd.concat([kept, pd.DataFrame(columns).set_axis(pools.index)], axis=1)


def _true_outlines(shapes: gpd.GeoSeries) -> Shapes:
    """The polygons, in degrees. None for points, and for upright boxes, which show no direction."""
    given, in_degrees = shapes.to_numpy(), shapes.to_crs(WGS84).to_numpy()
    is_outline = (shapely.area(given) > 0) & shapely.is_valid(given)
    for version in (given, in_degrees):
        west, south, east, north = shapely.bounds(version).T
        is_outline &= shapely.area(version) < 0.995 * (east - west) * (north - south)
    return np.where(is_outline, in_degrees, np.array(None))


def _match(
    pools: Floats,
    outlines: Shapes,
    layers: AddressLayers,
    address_points: Floats,
    ranker: Ranker | None,
) -> Matches:
    plane = Plane.around(pools)
    places, address_places = plane.places(pools), plane.places(address_points)
    matches, lots = Matches.blank(len(pools)), None
    if layers.parcels is not None and len(layers.parcels):
        lots = Lots(layers, address_points, plane)
        matches = link_by_parcel(pools, layers, lots)
    if layers.addresses.empty:
        return matches
    if (wanted := matches.method == "").any():
        builder = SceneBuilder(layers, address_places, plane)
        nearby = link_nearby(
            places, plane.shapes(outlines), wanted, builder, lots, ranker or shipped_ranker()
        )
        rest = np.flatnonzero(wanted)
        nearby.parcel_under[:] = matches.parcel_under
        matches.put(rest, nearby.take(rest))
    found = np.flatnonzero(matches.address != NONE)
    matches.has_suspect_street[found] = fits_cross_street(
        matches.address[found], address_places, layers.addresses
    )
    # Where nothing else has a chance, a reviewer still wants to see the next nearest address.
    alone = np.flatnonzero(matches.runner_up == NONE)
    near, real = nearest(address_places, places[alone], 2, RUNNER_UP_REACH_M)
    near[~real] = NONE
    matches.runner_up[alone] = np.where(
        near[:, 0] == matches.address[alone], near[:, 1], near[:, 0]
    )
    return matches


def _property_columns(matches: Matches, layers: AddressLayers) -> dict[str, pd.Series]:
    """The columns of the parcel under each pool, and whom to write to, where the layers say."""
    parcels = pd.DataFrame() if layers.parcels is None else layers.parcels
    columns = {
        name: text_at(
            parcels[name], matches.parcel if name in OWNER_COLUMNS else matches.parcel_under
        )
        for name in parcels
        if name.startswith("parcel_") or name in OWNER_COLUMNS
    }
    for name in OWNER_COLUMNS:
        if name in layers.addresses:
            own = text_at(layers.addresses[name], matches.address)
            columns[name] = own.mask(own == "", columns.get(name, ""))
    if (keys := columns.get("parcel_key")) is not None:
        keys = keys.mask(keys == "", text_at(layers.addresses["parcel_key"], matches.address))
        columns["parcel_key"] = keys.mask(keys.str.startswith(MADE_UP_KEY), "")
    return columns


def _status(matches: Matches, settings: LinkingSettings) -> tuple[np.ndarray, np.ndarray]:
    """Each pool's `link_status` and `review_reason`."""
    missing = matches.address == NONE
    least = np.where(
        matches.method == "points",
        settings.min_confidence_points_alone,
        settings.min_confidence,
    )
    unsure = matches.confidence.round(3) < least
    shares = np.array([MISSING_SHARES.get(method, (1, 1)) for method in matches.method])
    share = np.where(matches.is_on_roof, *shares.reshape(-1, 2).T)
    may_be_missing = matches.missing_chance * least > share * (1 - least) * matches.confidence
    reasons = {
        "A reviewer found no address for this pool.": missing & (matches.method == "reviewer"),
        "The pool's parcel has no address.": missing & (matches.parcel != NONE),
        "No address is near enough to be this pool's.": missing,
        "The address that a reviewer chose is no longer in the address data.": (
            matches.method == "outdated_choice"
        ),
        "The pool may belong to a neighbour.": (
            unsure & (matches.runner_up_confidence > (1 - matches.confidence) / 3)
        ),
        "The pool's own address may be missing from the address data.": unsure | may_be_missing,
        "The house number fits the cross street, not its own.": matches.has_suspect_street,
    }
    reason = np.select(list(reasons.values()), np.array(list(reasons), object), "")
    return np.select([missing, reason != ""], ["no_address", "doubtful"], "linked"), reason


def _text(values: np.ndarray) -> pd.Series:
    return pd.Series(values, dtype=str)
