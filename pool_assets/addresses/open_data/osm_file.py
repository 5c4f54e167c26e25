"""A downloaded OpenStreetMap file. GDAL reads it, and keeps only the area's shapes."""

import json
from collections.abc import Iterator
from pathlib import Path

import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from pool_assets.addresses.open_data.download import Download
from pool_assets.addresses.open_data.osm_tags import CREDIT, TERMS, Element, osm_layers
from pool_assets.project.errors import InputError
from pool_assets.project.ground import Bounds
from pool_assets.project.progress import progress_bar

_CONFIG_FILE = str(Path(__file__).with_name("osmconf.ini"))
_KINDS = {"points": "node", "lines": "way", "multipolygons": "relation"}


def read_osm_file(path: Path, bounds: Bounds) -> Download:
    try:
        return Download(osm_layers(_elements(path, bounds)), path.name, CREDIT, TERMS)
    except (DataLayerError, DataSourceError) as error:
        raise InputError(
            f"{path} is damaged, cut short or not OpenStreetMap data ({str(error)[:200]}). "
            "Download it again."
        ) from None


def _elements(path: Path, bounds: Bounds) -> Iterator[Element]:
    for layer, kind in progress_bar(_KINDS.items(), f"Reading {path.name}", unit="layer"):
        # Not through Arrow, which takes a file that is cut short for a whole one.
        _, _, shapes, fields = pyogrio.raw.read(path, layer, bbox=bounds, CONFIG_FILE=_CONFIG_FILE)
        # A multipolygon has a relation's ID or else a way's.
        for shape, own_id, *way_id, tags in zip(
            shapely.from_wkb(shapes, "fix"), *fields, strict=True
        ):
            if shape is not None and tags:
                yield f"{kind}/{own_id}" if own_id else f"way/{way_id[0]}", json.loads(tags), shape
