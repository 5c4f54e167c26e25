"""The optional stages that outline pools, buildings and plots. One that is off stores no table."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from pool_assets.pipeline.graph import SOURCES, Facts, Source, Step, stage
from pool_assets.pipeline.pool_stages import boundary_of
from pool_assets.project.artefacts import Artefact

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

    from pool_assets.addresses.layers import AddressLayers
    from pool_assets.imagery import Imagery
    from pool_assets.outlines.model import Outliner
    from pool_assets.pipeline.runner import AreaRun

TABLE = "outlines"
_WINDOWS = "windows"
_MAPPED = {"summary": "not needed: the area has a map of them"}


@dataclass(frozen=True)
class Outlining:
    """What `[outlines]` asks for one target. Plots with no model are estimated."""

    model: Outliner | None
    device: str
    link_with: bool


def _outlining(target: str, wanted_when: bool | None = True) -> Source:
    def load(run: AreaRun) -> Outlining | None:
        settings = run.settings.outlines
        # An assessor values a pool by its area.
        is_assessed = target == "pools" and run.settings.area(run.name).roll
        if getattr(settings, target) is not wanted_when and not is_assessed:
            return None
        from pool_assets.outlines.model import Outliner

        model = None
        if folder := getattr(settings, f"{target}_model"):
            model = Outliner.load(target, run.project.root / Path(folder).expanduser())
        elif target != "plots":
            model = Outliner.load(target)
        link_with = target == "plots" and settings.link_with_plots
        return Outlining(model, run.settings.detector.device, link_with)

    def observe(run: AreaRun) -> Facts:
        asked = load(run)
        return {"outline_settings": asked and [asked.model and asked.model.hash, asked.link_with]}

    return Source("settings", load, observe)


SOURCES.update({f"{each}_outlining": _outlining(each) for each in ("pools", "buildings", "plots")})
SOURCES["nearby_outlining"] = _outlining("buildings", wanted_when=None)


@stage(code_version=1, table=TABLE)
def pool_outlines(
    step: Step, pool_points: Artefact, imagery: Imagery, pools_outlining: Outlining | None
) -> Facts:
    """Optional. One row for each pool, with its water's polygon and area."""
    if (asked := pools_outlining) is None:
        return _off("pools")
    from pool_assets.outlines.pools import outline_pools

    pools = pool_points.read("pools")[["pool_id", "score", "geometry"]]
    return _save(step, "pools", outline_pools(imagery, pools, asked.model, asked.device))


@stage(code_version=1, table=TABLE)
def building_outlines(
    step: Step,
    study_area: Artefact,
    address_layers: Artefact,
    imagery: Imagery,
    buildings_outlining: Outlining | None,
) -> Facts:
    """Optional. One row for each footprint found in the imagery of an area with no buildings."""
    if (asked := buildings_outlining) is None:
        return _off("buildings")
    if (layers := layers_for_linking(address_layers)).buildings is not None:
        return _MAPPED
    return _save(step, "buildings", _outline_ground(study_area, layers, imagery, asked))


@stage(code_version=2, table=TABLE)
def nearby_outlines(
    step: Step,
    study_area: Artefact,
    address_layers: Artefact,
    pool_points: Artefact,
    imagery: Imagery,
    nearby_outlining: Outlining | None,
) -> Facts:
    """One row for each footprint near a pool, in an area with no parcels and no buildings."""
    if (asked := nearby_outlining) is None or asked.model is None:
        return {"summary": "off: buildings is set under [outlines]", "off": True}
    is_mapped = address_layers.has("parcels") or address_layers.has("buildings")
    if is_mapped or (layers := layers_for_linking(address_layers)).addresses.empty:
        return {"summary": "not needed: the area has parcels, buildings or no address", "off": True}
    import pandas as pd

    from pool_assets.outlines.near_pools import buildings_near

    # A verdict changes the pools but not the ground, so the last result's windows serve again.
    last, earlier = step.project.artefacts.current("nearby_outlines", step.area), None
    if last and last.has(_WINDOWS) and last.inputs["code_version"] == step.inputs["code_version"]:
        earlier = pd.read_parquet(last.folder / f"{_WINDOWS}.parquet")
    found, windows = buildings_near(
        imagery,
        pool_points.read("pools"),
        asked.model,
        boundary_of(study_area),
        layers=_seen_by(asked.model, layers),
        device=asked.device,
        earlier=earlier,
    )
    windows.to_parquet(step.folder / f"{_WINDOWS}.parquet")
    return _save(step, "buildings", found)


@stage(code_version=2, table=TABLE)
def plot_outlines(
    step: Step,
    study_area: Artefact,
    address_layers: Artefact,
    building_outlines: Artefact,
    imagery: Imagery,
    plots_outlining: Outlining | None,
) -> Facts:
    """Optional. One row for each lot, estimated or learned, of an area with no parcels."""
    if (asked := plots_outlining) is None:
        return _off("plots")
    if (layers := layers_for_linking(address_layers, building_outlines)).parcels is not None:
        return _MAPPED
    plots = _outline_ground(study_area, layers, imagery, asked)
    return _save(step, "plots", plots) | {"link_with_plots": asked.link_with}


def layers_for_linking(
    address_layers: Artefact, buildings: Artefact | None = None, plots: Artefact | None = None
) -> AddressLayers:
    """The area's map layers, with outlines in place of those that it lacks."""
    from pool_assets.addresses.layers import AddressLayers

    layers = AddressLayers.load(address_layers.folder)
    if buildings and buildings.metadata.get("buildings"):
        layers = replace(layers, buildings=buildings.read(TABLE)[["geometry"]].assign(use=""))
    if plots and plots.metadata.get("plots") and plots.metadata["link_with_plots"]:
        from pool_assets.outlines.plots import as_parcels

        return as_parcels(layers, plots.read(TABLE))
    return layers


def with_areas(links: GeoDataFrame, pool_outlines: Artefact) -> GeoDataFrame:
    """The links with each pool's `area_m2`, if pools were outlined."""
    if not pool_outlines.has(TABLE):
        return links
    areas_m2 = pool_outlines.read(TABLE).set_index("pool_id")["area_m2"]
    return links.assign(area_m2=links["pool_id"].map(areas_m2))


def _outline_ground(
    study_area: Artefact, layers: AddressLayers, imagery: Imagery, asked: Outlining
) -> GeoDataFrame:
    from pool_assets.outlines.plots import estimate_plots
    from pool_assets.outlines.sweep import sweep

    if asked.model is None:
        return estimate_plots(layers)
    frames = _seen_by(asked.model, layers)
    return sweep(imagery, asked.model, boundary_of(study_area), layers=frames, device=asked.device)


def _seen_by(model: Outliner, layers: AddressLayers) -> dict[str, GeoDataFrame]:
    frames = {name: getattr(layers, name, None) for name in model.layers}
    return {name: frame for name, frame in frames.items() if frame is not None}


def _off(target: str) -> Facts:
    return {"summary": f"off: set {target} = true under [outlines]", "off": True}


def _save(step: Step, target: str, found: GeoDataFrame) -> Facts:
    found.to_parquet(step.folder / f"{TABLE}.parquet")
    areas_m2 = found["area_m2"].dropna()
    summary = {"summary": f"{len(areas_m2):,} {target} outlined", target: len(areas_m2)}
    return summary | ({"median_area_m2": float(areas_m2.median())} if len(areas_m2) else {})
