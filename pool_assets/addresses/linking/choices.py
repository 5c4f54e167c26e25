"""Reviewers' choices of address, laid over the linker's."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from pool_assets.addresses.layers import AddressLayers
from pool_assets.addresses.linking.matches import (
    NONE,
    SHARED_HOUSEHOLDS,
    Matches,
    shapes_at,
    text_at,
)
from pool_assets.addresses.linking.plane import Flags, Rows, boxes_around, centres

SAME_PROPERTY_M = 150.0


def apply_choices(matches: Matches, chosen_ids: pd.Series, layers: AddressLayers) -> None:
    """A choice of an address that has since left the data sends the pool back to review."""
    address_ids = layers.addresses["address_id"]
    known = np.flatnonzero(address_ids.isin(chosen_ids.dropna()))
    rows = dict(zip(address_ids.iloc[known], known, strict=True))
    mapped = chosen_ids.map({**rows, "": NONE}).to_numpy(float)
    settled = ~np.isnan(mapped)
    chosen = np.where(settled, mapped, NONE).astype(np.intp)
    is_outdated = chosen_ids.notna().to_numpy() & ~settled & (matches.address != NONE)
    matches.method[is_outdated] = "outdated_choice"

    overruled = settled & (chosen != matches.address)
    # What was known of the property holds only if the chosen address is on it too.
    elsewhere = overruled & ~_is_on_same_property(matches, chosen, layers)
    matches.withdraw(overruled)
    matches.is_shared[elsewhere] = False
    matches.parcel[elsewhere] = matches.building[elsewhere] = NONE
    moved = overruled & (chosen != NONE)
    matches.is_shared[moved] |= _households(chosen[moved], layers.addresses) >= SHARED_HOUSEHOLDS
    matches.address[settled] = chosen[settled]
    matches.confidence[settled] = chosen[settled] != NONE
    matches.runner_up_confidence[settled] = matches.missing_chance[settled] = 0
    matches.has_suspect_street[settled] = False
    matches.method[settled] = "reviewer"


def _is_on_same_property(matches: Matches, chosen: Rows, layers: AddressLayers) -> Flags:
    addresses = layers.addresses
    same = _same_number(addresses, chosen, matches.address)
    points = shapes_at(addresses, chosen)
    for layer, rows in ((layers.parcels, matches.parcel), (layers.buildings, matches.building)):
        if layer is not None:
            same |= shapely.intersects(shapes_at(layer, rows), points)
    if layers.parcels is not None:
        key = text_at(addresses["parcel_key"], chosen)
        same |= (key.eq(text_at(layers.parcels["parcel_key"], matches.parcel)) & key.ne("")).array
    return same


def _households(rows: Rows, addresses: gpd.GeoDataFrame) -> Rows:
    """How many records share each one's point, or its number and street nearby."""
    points = addresses.geometry.to_numpy()
    boxes = boxes_around(centres(points[rows]), SAME_PROPERTY_M)
    near, own = shapely.STRtree(boxes).query(points)
    together = _same_number(addresses, rows[own], near)
    together |= shapely.equals_exact(points[rows[own]], points[near])
    return np.bincount(own[together], minlength=len(rows))


def _same_number(addresses: gpd.GeoDataFrame, first: Rows, second: Rows) -> Flags:
    same = text_at(addresses["number"], first).str.contains("[1-9]")
    for part in ("number", "street"):
        same &= text_at(addresses[part], first) == text_at(addresses[part], second)
    return same.to_numpy(bool, copy=True)
