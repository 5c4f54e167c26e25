"""What a provider hands back, and the HTTP client that providers share."""

from dataclasses import dataclass
from pathlib import Path

import geopandas as gpd

from pool_assets.http.cache import ByteCache
from pool_assets.http.client import Client
from pool_assets.project.settings.imagery import ImagerySettings


@dataclass(frozen=True)
class Download:
    """`edition` is the release or the moment of the data. `terms` is text for LICENCE.txt."""

    layers: dict[str, gpd.GeoDataFrame]
    edition: str
    credit: str
    terms: str


def patient_client(requests_per_second: float, timeout_s: float, kept: Path | None) -> Client:
    """Busy public servers recover in seconds, so it backs off for half a minute in all."""
    reading = ImagerySettings(
        requests_per_second=requests_per_second, connections=4, retries=6, timeout_s=timeout_s
    )
    return Client(reading, ByteCache(kept))
