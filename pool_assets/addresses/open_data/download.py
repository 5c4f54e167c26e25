"""What a provider hands back, and how its pages are fetched."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import geopandas as gpd

from pool_assets.http.cache import ByteCache
from pool_assets.http.client import Client, Policy
from pool_assets.http.replies import Reply
from pool_assets.http.urls import identity_of

Page = dict[str, Any]


@dataclass(frozen=True)
class Download:
    """`edition` tells one state of the data from another. `terms` is text for LICENCE.txt."""

    layers: dict[str, gpd.GeoDataFrame]
    edition: str
    credit: str
    terms: str


def fetch_page(url: str, read: Callable[[Reply], Page], policy: Policy, unfinished: Path) -> Page:
    """Good replies wait in `unfinished`, so a download that is stopped resumes."""
    kept, key = ByteCache(unfinished, in_memory=False), identity_of(url)
    if content := kept.get(key):
        return read(Reply(200, {}, content))
    page, content = Client(policy).fetch(url, lambda reply: (read(reply), reply.content))
    kept.put(key, content)
    return page
