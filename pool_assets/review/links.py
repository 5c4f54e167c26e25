"""Links that need a person's choice, and the surroundings by which to choose."""

import geopandas as gpd
import numpy as np
import shapely

from pool_assets.addresses.layers import AddressLayers
from pool_assets.project.artefacts import Artefact
from pool_assets.project.ground import ELLIPSOID, earth_centred_m
from pool_assets.review.audit import wrong_houses
from pool_assets.review.spots import claim, places_m
from pool_assets.review.verdicts import VerdictStore

SURROUNDINGS_M = 120
MOST_ADDRESSES = 150
MOST_SHAPES = 600
AUDIT_REASON = "An audit found this pool at the wrong house."


def links_to_settle(linked: Artefact, store: VerdictStore) -> gpd.GeoDataFrame:
    """Audited errors, then doubtful links from the closest call down, then pools with no address.

    Pools that were settled or rejected since the links were made are left out.
    """
    links = linked.read("links").reset_index(drop=True)
    choice = links["pool_id"].map(store.link_choices(links))
    # The linker sends a choice back when its address has left the data.
    lapsed = links["link_method"] == "outdated_choice"
    since = store.standing("links", "created_at >= ?", linked.created_at)
    chosen_again = links["pool_id"].isin(since["pool_id"])
    is_open = choice.isna() | (lapsed & ~chosen_again)

    spots = store.spots()
    rows = claim(places_m(spots), places_m(links), spots["reach_m"])
    rejected = rows[spots["verdict"].eq("not_pool") | spots["reason"].eq("duplicate")]
    audited = links["pool_id"].isin(wrong_houses(store, linked.area))
    links = links.assign(
        review_reason=links["review_reason"].mask(audited, AUDIT_REASON),
        urgency=np.select([audited, links["link_status"] == "doubtful"], [0, 1], 2),
    )
    wanted = audited | links["link_status"].isin(["doubtful", "no_address"])
    waiting = links[wanted & is_open & ~links.index.isin(rejected)]
    return waiting.sort_values(["urgency", "runner_up_confidence"], ascending=[True, False])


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
