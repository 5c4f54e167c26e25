"""Options that `outline` and `learn` share."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    import geopandas as gpd
    import shapely


def _named_sources(_context: click.Context, _option: click.Parameter, given: tuple[str]) -> dict:
    if not all(all(text.partition("=")) for text in given):
        raise click.BadParameter("write NAME=FILE, such as streets=osm.gpkg:streets")
    return dict(text.split("=", 1) for text in given)


target_option = click.option(
    "--target", required=True, type=click.Choice(["pools", "buildings", "plots"])
)
device_option = click.option("--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto")
map_layer_option = click.option(
    "--map-layer",
    "map_layers",
    multiple=True,
    metavar="NAME=FILE",
    callback=_named_sources,
    help="Lines or polygons that the model sees as an extra channel. Repeatable.",
)


def read_map_layers(
    sources: Mapping[str, str], footprint: shapely.Geometry
) -> dict[str, gpd.GeoDataFrame]:
    from pool_assets.vectors.read import read_layer

    return {
        name: read_layer(source, role=name, within=footprint.envelope, only=()).frame
        for name, source in sources.items()
    }
