"""Links that need a person's choice, and the surroundings by which to choose."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from pool_assets.addresses.layers import AddressLayers
from pool_assets.delivery.store import latest_delivery
from pool_assets.project.folder import Project
from pool_assets.project.ground import ELLIPSOID, earth_centred_m
from pool_assets.project.pairing import pair_nearest
from pool_assets.review.entries import DUPLICATE
from pool_assets.review.link_verdicts import AUDIT_REASON, unsettled_wrong_houses
from pool_assets.review.spots import places_m
from pool_assets.review.verdicts import VerdictStore

SURROUNDINGS_M = 120
MOST_ADDRESSES = 150
MOST_SHAPES = 600


def links_to_settle(project: Project, area: str) -> gpd.GeoDataFrame:
    """Audited errors, then doubtful links from the closest call down, then pools with no address.

    Pools that were settled or rejected since the links were made are left out.
    """
    store = VerdictStore(project.verdicts_file)
    links = (
        project.artefacts.require("geocoded_addresses", area).read("links").reset_index(drop=True)
    )
    pool_ids, status = links["pool_id"], links["link_status"]

    # A delivery holds back some links that the linker was sure of, such as far-apart twins.
    held_back = pool_ids.map(_held_back(project, area)).astype(object).where(status == "linked")
    audited = pool_ids.isin(unsettled_wrong_houses(links, store))
    reason = links["review_reason"].mask(held_back.notna(), held_back).mask(audited, AUDIT_REASON)
    urgency = np.select(
        [audited, (status == "doubtful") | held_back.notna(), status == "no_address"], [1, 2, 3], 0
    )
    links = links.assign(review_reason=reason, urgency=urgency)
    settled = _chosen(links, store, project, area) & ~audited
    waiting = links[(urgency > 0) & ~settled & ~_rejected(links, store)]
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
    rows = pair_nearest(places_m(spots), places_m(links), spots["reach_m"])
    return links.index.isin(rows[spots["verdict"].eq("not_pool") | spots["reason"].eq(DUPLICATE)])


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
        shown = addresses[["address_id", "number", "street", "unit", "geometry"]]
        found["addresses"] = shown.assign(distance_m=distance_m.round()).nsmallest(
            MOST_ADDRESSES, "distance_m"
        )
    return found
