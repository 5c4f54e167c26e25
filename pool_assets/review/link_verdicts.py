"""Lays over the linker's answers what only people know: typed addresses, uses, audited errors."""

import json
from collections.abc import Mapping

import geopandas as gpd
import pandas as pd
import shapely

from pool_assets.addresses.text import PARTS, folded_words
from pool_assets.delivery.households import REVIEWER_METHOD
from pool_assets.project.files import fingerprint
from pool_assets.review.verdicts import VerdictStore

AUDIT_REASON = "An audit found this pool at the wrong house."
SAME_ROW_REASON = "An audit found another pool of this address at the wrong house."


def apply_link_verdicts(links: gpd.GeoDataFrame, store: VerdictStore) -> gpd.GeoDataFrame:
    """The links, given that the linker has honoured `store.link_choices` already."""
    links = links.copy()
    if not store.revision():
        return links
    pool_ids, chosen = links["pool_id"], store.of_pools("links", links)
    for pool_id, text in chosen["typed_address"][chosen["typed_address"] != ""].items():
        for row in links.index[pool_ids == pool_id]:
            for name, value in _typed_link(json.loads(text), links.loc[row]).items():
                links.at[row, name] = value

    stated = pool_ids.map(store.of_pools("properties", links)["property_type"]).astype(object)
    links["property_type"] = links["property_type"].mask(stated.notna(), stated)

    wrong = pool_ids.isin(unsettled_wrong_houses(links, store)) & (links["address_id"] != "")
    # Any one of a household's pools would keep its row on the list.
    same_row = links["address_id"].isin(links["address_id"][wrong])
    same_row &= (links["link_status"] == "linked") & (links["link_method"] != REVIEWER_METHOD)
    links.loc[same_row, ["link_status", "review_reason"]] = "doubtful", SAME_ROW_REASON
    links.loc[wrong, ["link_status", "review_reason"]] = "doubtful", AUDIT_REASON
    links.loc[wrong, "link_confidence"] = 0.0
    return links


def link_signature(store: VerdictStore, within: shapely.Geometry) -> str:
    """Changes when anything does that `apply_link_verdicts` would use on this ground."""
    entries = [
        rows["entry"][shapely.intersects_xy(within, *rows[["lon", "lat"]].to_numpy(float).T)]
        for rows in (store.standing("links"), store.standing("properties"))
    ]
    return fingerprint([numbers.tolist() for numbers in entries], store.wrong_houses().to_dict())


def unsettled_wrong_houses(pools: gpd.GeoDataFrame, store: VerdictStore) -> list[str]:
    """The pools that an audit found at the wrong house, with no address chosen since."""
    found_at = store.wrong_houses()
    chosen_at = store.of_pools("links", pools)["revision"].reindex(found_at.index, fill_value=0)
    return found_at.index[found_at > chosen_at].tolist()


def _typed_link(parts: Mapping[str, str], pool: pd.Series) -> dict[str, object]:
    words = [folded_words(parts.get(part, "")) for part in PARTS]
    return {
        **{part: parts.get(part, "") for part in PARTS},
        "address_id": f"t{fingerprint(words)[:15]}",
        "address_source": REVIEWER_METHOD,
        "address_lon": pool["lon"],
        "address_lat": pool["lat"],
        "link_method": REVIEWER_METHOD,
        "link_confidence": 1.0,
        "link_distance_m": 0.0,
        "link_status": "linked",
        "review_reason": "",
    }
