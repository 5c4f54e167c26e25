"""`pool-assets outline`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pool_assets.cli._imagery import ImageryChoice, imagery_options
from pool_assets.cli._options import output_option
from pool_assets.cli._outlines import (
    device_option,
    map_layer_option,
    read_map_layers,
    target_option,
)

if TYPE_CHECKING:
    import geopandas as gpd
    import shapely

    from pool_assets.imagery import Imagery
    from pool_assets.outlines.model import Outliner


@click.command("outline")
@imagery_options
@target_option
@output_option
@click.option(
    "--model",
    "model_folder",
    metavar="DIR",
    help="A folder that `pool-assets learn` wrote.  [default: the shipped model]",
)
@click.option("--pools", metavar="FILE", help="Pools to outline.  [default: detect them]")
@click.option("--addresses", metavar="FILE", help="For estimating plots.")
@click.option("--buildings", metavar="FILE", help="For estimating plots.  [default: find them]")
@click.option("--streets", metavar="FILE", help="For estimating plots.")
@map_layer_option
@device_option
def command(
    choice: ImageryChoice,
    target: str,
    output: Path,
    model_folder: str | None,
    pools: str | None,
    map_layers: dict[str, str],
    device: str,
    **plot_sources: str | None,
) -> None:
    """Outline pools, buildings or plots, with no project.

    The output has one polygon for each, in EPSG:4326, with `score` and `area_m2`. Plots are
    estimated from buildings, addresses and streets, unless --model has learned them from imagery.
    """
    estimating = target == "plots" and not model_folder
    if pools and target != "pools":
        raise click.UsageError("--pools goes with --target pools.")
    if any(plot_sources.values()) and not estimating:
        raise click.UsageError(
            "--addresses, --buildings and --streets are for estimating plots. "
            "Give a model its layers with --map-layer."
        )

    from pool_assets.outlines.model import Outliner
    from pool_assets.outlines.pools import outline_pools
    from pool_assets.outlines.sweep import sweep
    from pool_assets.vectors.write import check_output, write_layer

    check_output(output)
    choice.check_outputs([output], [pools, *map_layers.values(), *plot_sources.values()])
    model = Outliner.load("buildings" if estimating else target, model_folder)
    if unknown := map_layers.keys() - set(model.layers):
        raise click.UsageError(f"This model was not trained with the map layer '{min(unknown)}'.")
    imagery, boundary = choice.open()
    if target == "pools":
        found = outline_pools(imagery, _pools(imagery, boundary, pools, device), model, device)
        if unseen := found.geometry.isna().sum():
            click.echo(f"No water could be made out at {unseen:,} of the pools.", err=True)
        found = found[found.geometry.notna()]
        found = found if "score" in found else found.assign(score=found["outline_score"])
    elif estimating:
        found = _estimate_plots(imagery, model, boundary, plot_sources, device)
    else:
        layers = read_map_layers(map_layers, imagery.footprint)
        found = sweep(imagery, model, boundary, layers=layers, device=device)
    write_layer(found, output)
    click.echo(f"{len(found):,} {target}: {output}")


def _pools(
    imagery: Imagery, boundary: shapely.Geometry | None, source: str | None, device: str
) -> gpd.GeoDataFrame:
    from pool_assets.detector.model import Model
    from pool_assets.detector.scan import scan
    from pool_assets.project.errors import GateError
    from pool_assets.project.settings.detector import DetectorSettings
    from pool_assets.vectors.read import read_layer

    if source:
        return read_layer(source, role="pools", within=boundary or imagery.footprint).frame
    settings = DetectorSettings.model_validate({"device": device})
    found = scan(imagery, Model.starter(), boundary=boundary, settings=settings)
    if not found.coverage.unreadable.is_empty:
        raise GateError(f"Part of the imagery could not be read. {found.coverage.errors[0]}")
    return found.pools.to_frame()[["score", "geometry"]]


def _estimate_plots(
    imagery: Imagery,
    buildings: Outliner,
    boundary: shapely.Geometry | None,
    sources: dict,
    device: str,
) -> gpd.GeoDataFrame:
    from pool_assets.addresses.layers import load_address_layers
    from pool_assets.outlines.plots import estimate_plots
    from pool_assets.outlines.sweep import sweep

    area = boundary or imagery.footprint
    layers = load_address_layers(**sources, within=area)
    if layers.buildings is None:
        layers = replace(layers, buildings=sweep(imagery, buildings, boundary, device=device))
    plots = estimate_plots(layers)
    return plots[plots.intersects(area)]
