"""The optional stages that outline pools, buildings and plots, and how their results are used."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import geopandas as gpd

from pool_assets.addresses.layers import AddressLayers
from pool_assets.pipeline.runner import AreaRun, Stage

if TYPE_CHECKING:
    from pool_assets.outlines.model import Outliner

TABLE = "outlines"


def outline_stage(target: str, *parents: Stage) -> Stage:
    """The stage for `pools`, `buildings` or `plots`. While it is off, it stores no table."""
    outline = _OUTLINE[target]

    def inputs(run: AreaRun) -> dict[str, Any]:
        if not getattr(run.settings.outlines, target):
            return {"outline_settings": None}
        model = _model(run, target)
        used = target == "plots" and run.settings.outlines.link_with_plots
        return {"outline_settings": [model.hash if model else "estimate", used]}

    def make(run: AreaRun, folder: Path) -> dict[str, Any]:
        if not getattr(run.settings.outlines, target):
            return {"summary": f"off: set {target} = true under [outlines]", "off": True}
        if (found := outline(run)) is None:
            return {"summary": "not needed: the area has a map of them"}
        found.to_parquet(folder / f"{TABLE}.parquet")
        areas_m2 = found["area_m2"].dropna()
        summary = {"summary": f"{len(areas_m2):,} {target} outlined", target: len(areas_m2)}
        return summary | ({"median_area_m2": float(areas_m2.median())} if len(areas_m2) else {})

    return Stage(f"{target.removesuffix('s')}_outlines", parents, inputs, make)


def with_areas(run: AreaRun, links: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """The links with each pool's `area_m2`, if pools were outlined."""
    if (pools := _outlines(run, "pool_outlines")) is None:
        return links
    return links.assign(area_m2=links["pool_id"].map(pools.set_index("pool_id")["area_m2"]))


def layers_for_linking(run: AreaRun) -> AddressLayers:
    """The area's map layers, with outlines in place of those that it lacks."""
    layers = _layers_with_footprints(run)
    if run.settings.outlines.link_with_plots:
        from pool_assets.outlines.plots import as_parcels

        if (plots := _outlines(run, "plot_outlines")) is not None and len(plots):
            return as_parcels(layers, plots)
    return layers


def _layers_with_footprints(run: AreaRun) -> AddressLayers:
    layers = _mapped_layers(run)
    found = _outlines(run, "building_outlines")
    if found is None or found.empty:
        return layers
    return replace(layers, buildings=found[["geometry"]].assign(use=""))


def _mapped_layers(run: AreaRun) -> AddressLayers:
    return AddressLayers.load(run.results["address_layers"].folder)


def _outlines(run: AreaRun, asset: str) -> gpd.GeoDataFrame | None:
    return run.results[asset].read(TABLE) if run.results[asset].has(TABLE) else None


def _model(run: AreaRun, target: str) -> "Outliner | None":
    from pool_assets.outlines.model import Outliner

    folder = getattr(run.settings.outlines, f"{target}_model")
    if folder:
        return Outliner.load(target, run.project.root / Path(folder).expanduser())
    return None if target == "plots" else Outliner.load(target)


def _pools(run: AreaRun) -> gpd.GeoDataFrame:
    from pool_assets.outlines.pools import outline_pools

    pools = run.results["pool_points"].read("pools")[["pool_id", "score", "geometry"]]
    return outline_pools(
        run.sources.imagery, pools, _model(run, "pools"), run.settings.detector.device
    )


def _buildings(run: AreaRun) -> gpd.GeoDataFrame | None:
    layers = _mapped_layers(run)
    return _outline_ground(run, "buildings", layers) if layers.buildings is None else None


def _plots(run: AreaRun) -> gpd.GeoDataFrame | None:
    layers = _layers_with_footprints(run)
    return _outline_ground(run, "plots", layers) if layers.parcels is None else None


def _outline_ground(run: AreaRun, target: str, layers: AddressLayers) -> gpd.GeoDataFrame:
    from pool_assets.outlines.plots import estimate_plots
    from pool_assets.outlines.sweep import sweep

    if (model := _model(run, target)) is None:
        return estimate_plots(layers)
    frames = {name: getattr(layers, name, None) for name in model.layers}
    return sweep(
        run.sources.imagery,
        model,
        run.sources.boundary,
        layers={name: frame for name, frame in frames.items() if frame is not None},
        device=run.settings.detector.device,
    )


_OUTLINE: dict[str, Callable[[AreaRun], gpd.GeoDataFrame | None]] = {
    "pools": _pools,
    "buildings": _buildings,
    "plots": _plots,
}
