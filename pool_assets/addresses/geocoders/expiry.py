"""Deleting Google's answers, wherever the project keeps them, before its terms run out."""

import time
from collections.abc import Mapping
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from pool_assets.addresses.geocoders.store import open_store
from pool_assets.addresses.text import PARTS
from pool_assets.project.artefacts import RECORD_NAME
from pool_assets.project.files import read_json
from pool_assets.project.folder import Project
from pool_assets.vectors.write import write_layer

EXPIRY_COLUMN = "answer_expires_at"
_EXPIRY_KEY = "answers_expire_at"
_PENDING = {
    **dict.fromkeys((*PARTS, "address_id", "address_source"), ""),
    **dict.fromkeys(("address_lon", "address_lat", "link_distance_m"), np.nan),
    "link_method": "none",
    "link_confidence": 0.0,
    "link_status": "pending",
    "review_reason": "The geocoder has not answered for this pool yet.",
}


def mark_pending(links: gpd.GeoDataFrame, rows: pd.Index) -> None:
    for name, value in _PENDING.items():
        links.loc[rows, name] = value


def answers_expire_at(links: gpd.GeoDataFrame) -> dict[str, float]:
    """Metadata for stored links: when the first of Google's answers in them expires, if any."""
    expiry = links[EXPIRY_COLUMN].min() if EXPIRY_COLUMN in links else np.nan
    return {} if np.isnan(expiry) else {_EXPIRY_KEY: float(expiry)}


def has_expired(metadata: Mapping[str, Any]) -> bool:
    return metadata.get(_EXPIRY_KEY, np.inf) <= time.time()


def forget_expired(project: Project) -> None:
    """Purge the store, and turn expired rows of every stored `links` table back into pending."""
    if project.geocoder_file.exists():
        with open_store(project.geocoder_file):
            pass
    for record in project.artefacts.root.glob(f"*/geocoded_addresses/[!.]*/{RECORD_NAME}"):
        if has_expired(read_json(record)["metadata"]):
            table = record.with_name("links.parquet")
            expired = pd.read_parquet(table, columns=[EXPIRY_COLUMN])[EXPIRY_COLUMN] <= time.time()
            if expired.any():
                links = gpd.read_parquet(table)
                rows = links.index[expired.to_numpy()]
                mark_pending(links, rows)
                links.loc[rows, EXPIRY_COLUMN] = np.nan
                write_layer(links, table)
