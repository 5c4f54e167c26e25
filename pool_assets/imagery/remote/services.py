"""Telling the kinds of remote source apart."""

from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

from pool_assets.http.arcgis import ServiceUrl
from pool_assets.http.cache import FORMAT_VERSION, ByteCache
from pool_assets.http.client import Client, Policy
from pool_assets.http.replies import RequestError
from pool_assets.http.urls import fill_variables, identity_of, parameters_of, public_url
from pool_assets.imagery.colours import settle_colours
from pool_assets.imagery.mosaic import Imagery, build_mosaic
from pool_assets.imagery.remote.arcgis import open_arcgis
from pool_assets.imagery.remote.cog import open_cog
from pool_assets.imagery.remote.s3 import open_s3
from pool_assets.imagery.remote.source import Opened, RemoteSource
from pool_assets.imagery.remote.stac import open_naip, open_stac
from pool_assets.imagery.remote.wms import open_wms
from pool_assets.imagery.remote.wmts import open_wmts
from pool_assets.imagery.remote.xyz import is_xyz, open_xyz
from pool_assets.project.errors import InputError
from pool_assets.project.ground import Bounds
from pool_assets.project.settings.imagery import ImagerySettings

_ENDINGS = {
    "WMTS": ("/wmts", "wmtscapabilities.xml"),
    "WMS": ("/wms", "/wmsserver"),
    "STAC": ("/search", "/items", ".json"),
}
_TILE_READERS = {"XYZ": open_xyz, "WMTS": open_wmts, "WMS": open_wms, "ArcGIS": open_arcgis}
_FILE_READERS: dict[str, Callable[[RemoteSource], Opened]] = {
    "COG": lambda source: ([open_cog(source.url, source)], []),
    "S3": open_s3,
    "STAC": open_stac,
    "NAIP": open_naip,
}


def open_remote(
    source: str, reading: ImagerySettings, bounds: Bounds | None, cache_dir: Path | None
) -> Imagery:
    label = public_url(source)
    kind, url = _kind_of(fill_variables(source), label)
    policy = Policy(
        reading.requests_per_second, reading.connections, reading.retries, reading.timeout_s
    )
    client = Client(policy, ByteCache(cache_dir and cache_dir / f"imagery-v{FORMAT_VERSION}"))
    remote = RemoteSource(url, label, identity_of(source), bounds, reading, client)
    try:
        rasters, notes = (_TILE_READERS | _FILE_READERS)[kind](remote)
    except RequestError as error:
        raise error.about(label) from None
    if kind in _FILE_READERS:
        rasters = settle_colours(rasters, reading)
    return build_mosaic(label, kind, rasters, bounds, notes)


def _kind_of(source: str, label: str) -> tuple[str, str]:
    """The kind of service, and its URL without a prefix such as `stac+`."""
    if source == "naip":
        return "NAIP", source
    prefix, _, url = source.partition("+")
    kind, url = (prefix.upper(), url) if prefix.upper() in _ENDINGS else (None, source)
    try:
        parts = urlsplit(url)
        is_usable = parts.scheme in ("http", "https", "s3") and parts.hostname and parts.port != 0
    except ValueError:
        is_usable = False
    if not is_usable:
        raise InputError(f"{label} is not a URL that can be read. Use http://, https:// or s3://.")
    if kind or parts.scheme == "s3":
        return kind or "S3", url
    if is_xyz(url):
        return "XYZ", url
    path, service = parts.path.lower().rstrip("/"), parameters_of(url).get("service", "").upper()
    for name, endings in _ENDINGS.items():
        if service == name or (not service and path.endswith(endings)):
            return name, url
    return "ArcGIS" if ServiceUrl.parse(url) and ".tif" not in path else "COG", url
