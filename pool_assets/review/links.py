"""Links that need a person's choice, and the surroundings by which to choose."""

import json
from collections.abc import Mapping

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from pool_assets.addresses.layers import AddressLayers
from pool_assets.addresses.normalising import address_key
from pool_assets.addresses.text import PARTS, tidy
from pool_assets.delivery.store import latest_delivery
from pool_assets.project.errors import InputError
from pool_assets.project.folder import Project
from pool_assets.project.ground import ELLIPSOID, earth_centred_m
from pool_assets.project.pairing import pair_nearest
from pool_assets.review.entries import LinkChoice
from pool_assets.review.link_verdicts import AUDIT_REASON, unsettled_wrong_houses
from pool_assets.review.spots import is_rejection
from pool_assets.review.verdicts import VerdictStore
from pool_assets.seasons.places import in_metres

SURROUNDINGS_M = 120
MOST_ADDRESSES = 150
MOST_SHAPES = 600
REOPENED_REASON = "You reopened this link."


def links_to_settle(project: Project, area: str, reopened: str = "") -> gpd.GeoDataFrame:
    """Audited errors, then doubtful links from the closest call down, then pools with no address.

    Pools that were settled or rejected since the links were made are left out. The pool whose ID
    is `reopened` comes first, whatever its state.
    """
    store = VerdictStore(project.verdicts_file)
    links = (
        project.artefacts.require("geocoded_addresses", area).read("links").reset_index(drop=True)
    )
    pool_ids, status = links["pool_id"], links["link_status"]

    # A delivery holds back some links that the linker was sure of, such as far-apart twins.
    held_back = pool_ids.map(_held_back(project, area)).astype(object).where(status == "linked")
    audited, asked = pool_ids.isin(unsettled_wrong_houses(links, store)), pool_ids == reopened
    reason = links["review_reason"].mask(held_back.notna(), held_back).mask(audited, AUDIT_REASON)
    doubtful = (status == "doubtful") | held_back.notna()
    stated = pool_ids.map(store.of_pools("properties", links)["property_type"]).astype(object)
    links = links.assign(
        review_reason=reason.mask(asked, REOPENED_REASON),
        urgency=np.select([asked, audited, doubtful, status == "no_address"], [1, 2, 3, 4], 0),
        property_type=links["property_type"].mask(stated.notna(), stated),
    )
    settled = (_chosen(links, store, project, area) & ~audited) | _rejected(links, store)
    waiting = links[asked | ((links["urgency"] > 0) & ~settled)]
    return waiting.sort_values(["urgency", "runner_up_confidence"], ascending=[True, False])


def _held_back(project: Project, area: str) -> dict[str, str]:
    delivery = latest_delivery(project, area)
    if delivery is None:
        return {}
    rows = delivery.read("needs_review", ["pool_id", "review_reason"])
    return dict(zip(rows["pool_id"], rows["review_reason"], strict=True))


def _chosen(links: gpd.GeoDataFrame, store: VerdictStore, project: Project, area: str) -> pd.Series:
    """The pools with a choice that the next run can honour. Its address may have left the data."""
    choice = links["pool_id"].map(store.link_choices(links)).astype(object)
    usable = (choice == "") | (choice == links["address_id"])
    if (choice.notna() & ~usable).any():
        records = project.artefacts.require("address_layers", area).read("addresses")
        usable |= choice.isin(records["address_id"])
    return usable


def _rejected(links: gpd.GeoDataFrame, store: VerdictStore) -> np.ndarray:
    spots = store.spots()
    rows = pair_nearest(in_metres(spots), in_metres(links), spots["reach_m"])
    return links.index.isin(rows[is_rejection(spots)])


def typed_choice(
    layers: AddressLayers | None, pool_id: str, lon: float, lat: float, typed: Mapping[str, str]
) -> LinkChoice:
    """A typed address, or the nearby record that it spells, so that no home is listed twice."""
    parts = {part: tidy(typed.get(part, "")) for part in PARTS}
    if not parts["street"]:
        raise InputError("An address needs a street.")
    if layers and len(near := surroundings(layers, lon, lat)["addresses"]):
        both = pd.concat([pd.DataFrame([parts]), near[list(PARTS)]], ignore_index=True)
        keys = address_key(both["number"], both["street"], both["unit"]).to_numpy()
        same = keys[1:] == keys[0]
        for part in filter(parts.get, ("city", "region", "postcode")):
            same &= (near[part].str.lower() == parts[part].lower()).to_numpy()
        if same.any():
            return LinkChoice(pool_id, near["address_id"][same].iloc[0], lon, lat)
    return LinkChoice(pool_id, "", lon, lat, json.dumps(parts))


def surroundings(layers: AddressLayers, lon: float, lat: float) -> dict[str, gpd.GeoDataFrame]:
    """The addresses (nearest first), parcels, buildings and streets around a place."""
    diagonal_m = [SURROUNDINGS_M * 2**0.5] * 2
    (west, east), (south, north), _ = ELLIPSOID.fwd([lon] * 2, [lat] * 2, [225, 45], diagonal_m)
    window = shapely.box(west, south, east, north)
    near = {
        role: layer.iloc[np.sort(layer.sindex.query(window, predicate="intersects"))]
        for role in ("addresses", "parcels", "buildings", "streets")
        if (layer := getattr(layers, role)) is not None
    }
    found = {
        role: layer.head(MOST_SHAPES).filter(["name", "geometry"]) for role, layer in near.items()
    }
    if (addresses := near.get("addresses")) is not None:
        points_m = earth_centred_m(addresses.geometry.x, addresses.geometry.y)
        distance_m = np.linalg.norm(points_m - earth_centred_m([lon], [lat]), axis=1)
        shown = addresses[["address_id", *PARTS, "geometry"]]
        found["addresses"] = shown.assign(distance_m=distance_m.round()).nsmallest(
            MOST_ADDRESSES, "distance_m"
        )
    return found
