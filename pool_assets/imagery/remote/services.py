"""Telling the kinds of remote source apart."""

from pathlib import Path
from urllib.parse import urlsplit

from pool_assets.http.cache import ByteCache
from pool_assets.http.client import Client, RequestError
from pool_assets.http.urls import fill_variables, identity_of, parameters_of, public_url
from pool_assets.imagery.colours import settle_colours
from pool_assets.imagery.mosaic import Imagery, build_mosaic
from pool_assets.imagery.raster import Raster
from pool_assets.imagery.remote.cog import PlainAddress, open_cog
from pool_assets.imagery.remote.s3 import S3Address, find_objects
from pool_assets.imagery.remote.stac import open_naip, open_stac
from pool_assets.imagery.remote.xyz import is_xyz, open_xyz
from pool_assets.project.errors import InputError
from pool_assets.project.ground import Bounds
from pool_assets.project.settings.imagery import ImagerySettings

_PREFIXES = {"stac": "STAC", "wms": "WMS", "wmts": "WMTS"}
_TILED_KINDS = ("XYZ", "WMTS", "WMS")


def open_remote(
    source: str, reading: ImagerySettings, bounds: Bounds | None, cache_dir: Path | None
) -> Imagery:
    label, client = public_url(source), Client(reading, ByteCache(cache_dir))
    kind, url = _kind_of(fill_variables(source), label)
    try:
        rasters, notes = _open(kind, url, label, identity_of(source), bounds, client)
    except RequestError as error:
        raise error.about(label) from None
    if kind not in _TILED_KINDS:
        rasters = settle_colours(rasters, reading)
    return build_mosaic(label, kind, rasters, bounds, notes)


def _kind_of(source: str, label: str) -> tuple[str, str]:
    """The kind of service, and its URL without a prefix such as `stac+`."""
    if source == "naip":
        return "NAIP", source
    prefix, _, url = source.partition("+")
    kind = _PREFIXES.get(prefix.lower())
    url = url if kind else source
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
    path, service = parts.path.lower().rstrip("/"), parameters_of(url).get("service", "").lower()
    for name, endings in (
        ("wmts", ("/wmts", "wmtscapabilities.xml")),
        ("wms", ("/wms", "/wmsserver")),
        ("stac", ("/search", "/items", ".json")),
    ):
        if service == name or (not service and path.endswith(endings)):
            return _PREFIXES[name], url
    return "COG", url


def _open(
    kind: str, url: str, label: str, identity: str, bounds: Bounds | None, client: Client
) -> tuple[list[Raster], list[str]]:
    if kind == "COG":
        return [open_cog(PlainAddress(url), label, identity, client, client.reading)], []
    if kind == "S3":
        return client.map(lambda found: _open_object(found, client), find_objects(url, client)), []
    if kind == "STAC":
        return open_stac(url, label, bounds, client), []
    if kind in ("WMTS", "WMS"):
        from pool_assets.imagery.remote.ogc import open_wms, open_wmts

        open_layer = open_wms if kind == "WMS" else open_wmts
        raster, notes = open_layer(url, label, identity, bounds, client)
        return [raster], notes
    if bounds is None:
        raise InputError(
            f"{label} has no edge of its own, so it needs an area: give --bbox or --boundary."
        )
    if kind == "NAIP":
        return open_naip(bounds, client)
    raster, notes = open_xyz(url, label, identity, bounds, client)
    return [raster], notes


def _open_object(address: S3Address, client: Client) -> Raster:
    name = f"s3://{address.bucket}/{address.key}"
    return open_cog(address, name, name, client, client.reading)
