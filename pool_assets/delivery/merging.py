"""Merges the latest deliveries of several areas into one, with no household twice."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from pool_assets.delivery.accuracy import with_confidence
from pool_assets.delivery.assembly import Draft, assemble, check_size
from pool_assets.delivery.gates import GROUND_STATES, Gate
from pool_assets.delivery.households import place_pools, pool_table
from pool_assets.delivery.properties import name_properties
from pool_assets.delivery.publish import delivery_inputs
from pool_assets.delivery.report.pictures import View
from pool_assets.delivery.roll_comparison import merge_comparisons
from pool_assets.delivery.safeguards import PRIVATE_CHECKS
from pool_assets.delivery.store import Delivery, delivering, latest_delivery
from pool_assets.delivery.suppression import Suppression, list_sources
from pool_assets.imagery.areas import open_area
from pool_assets.project.errors import InputError, PoolAssetsError
from pool_assets.project.files import fingerprint
from pool_assets.project.folder import Project
from pool_assets.project.ground import SAME_POOL_M, WGS84, area_km2
from pool_assets.project.settings import check_area_name
from pool_assets.seasons.places import in_metres
from pool_assets.seasons.register import Register

_SLIVER_KM2 = 1e-5
# An area that saw more of a pool's surroundings is the one that was surer of it.
_PREFERENCE = {"shared": 0, "homes": 1, "needs_review": 2}


def merge_areas(project: Project, name: str, areas: Sequence[str]) -> Delivery:
    """Deliver the areas' latest lists as one, under today's suppression lists of all of them."""
    settings = project.settings()
    if name.casefold() in map(str.casefold, settings.areas):
        raise InputError(f"'{name}' is the name of an area. Choose another with --name.")
    check_area_name(name)
    sources = list_sources(project, *areas)
    if len(set(areas)) < 2:
        raise InputError("A merge needs two or more areas. Add them with `pool-assets area add`.")
    parts = {area: _latest(project, area) for area in sorted(set(areas))}
    check_size(sum(part.counts["pools"] for part in parts.values()))
    merged_from = {area: part.name for area, part in parts.items()}
    views, notes = _views(project, parts) if settings.delivery.pictures else ([], [])

    with delivering(project, name) as folder:
        key = fingerprint(merged_from, delivery_inputs(project, *parts), notes)
        previous = latest_delivery(project, name)
        if previous and previous.is_whole and previous.manifest["fingerprint"] == key:
            return previous

        suppression = Suppression.load(sources).recognise(
            _layer(project, parts, "addresses") if sources else None
        )
        pools, suppressed = _distinct_pools(parts, suppression)
        pools = name_properties(place_pools(pools, suppressed), None, None)
        facts = _facts(parts)
        pools = with_confidence(suppression.hide_others(pools, None), facts["models"])
        boundary = _union(_stack(parts, "boundary"))
        coverage = _merged_coverage(_stack(parts, "coverage"))
        draft = Draft(
            pools=pools,
            suppression=suppression,
            coverage=coverage,
            gaps=_stack(parts, "address_gaps"),
            boundary=boundary,
            views=views,
            streets=_layer(project, parts, "streets"),
            checks=[*_warnings(parts), *notes],
            roll=merge_comparisons(parts, pools, suppression),
            facts=facts | {"merged_from": merged_from, "fingerprint": key},
            provenance={"merged_from": merged_from},
        )
        return assemble(project, folder, draft, previous)


def _latest(project: Project, area: str) -> Delivery:
    delivery = latest_delivery(project, area)
    if delivery is None:
        raise InputError(f"Area '{area}' has no delivery yet. Run: pool-assets run {area}")
    return delivery


def _stack(parts: Mapping[str, Delivery], layer: str) -> gpd.GeoDataFrame:
    frames = [part.read(layer).assign(study_area=area) for area, part in parts.items()]
    return pd.concat(frames, ignore_index=True)


def _union(frame: gpd.GeoDataFrame) -> shapely.Geometry:
    return shapely.union_all(shapely.make_valid(frame.geometry.to_numpy()))


def _distinct_pools(
    parts: Mapping[str, Delivery], suppression: Suppression
) -> tuple[pd.DataFrame, np.ndarray]:
    """Each pool as its surest area has it, and whether any area's address for it is suppressed."""
    found = _stack(parts, "pools")
    found = found.assign(rank=found["destination"].map(_PREFERENCE)).sort_values(
        ["rank", "link_confidence", "study_area"], ascending=[True, False, True], ignore_index=True
    )
    # For each sighting, the first and so the surest sighting of the same pool.
    first = found.index.to_series().groupby(found["pool_id"]).transform("min").to_numpy(copy=True)
    tree = KDTree(in_metres(found))
    earlier, later = tree.query_pairs(SAME_POOL_M, output_type="ndarray").T
    across = found["study_area"].to_numpy()[earlier] != found["study_area"].to_numpy()[later]
    np.minimum.at(first, later[across], first[earlier[across]])

    kept = np.flatnonzero(first == np.arange(len(found)))
    suppressed = np.isin(kept, first[suppression.matches(found)])
    found = found.iloc[kept].reset_index(drop=True)
    return pool_table(found).join(found[["filled_parts", "study_area"]]), suppressed


def _merged_coverage(coverage: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """Ground that one area lacks is covered if another has it."""
    states: dict[str, shapely.Geometry] = {}
    for state in GROUND_STATES:
        ground = _union(coverage[coverage["state"] == state])
        for better in states.values():
            ground = ground.difference(better)
        if area_km2(ground) > _SLIVER_KM2:
            states[state] = ground
    return gpd.GeoDataFrame({"state": list(states)}, geometry=list(states.values()), crs=WGS84)


def _views(project: Project, parts: Mapping[str, Delivery]) -> tuple[list[View], list[Gate]]:
    """Each area's imagery if it is still what was delivered from, and a warning if not."""
    views, notes = [], []
    for area, part in parts.items():
        try:
            imagery, boundary = open_area(project, project.area(area))
        except PoolAssetsError:
            imagery = None
        if imagery and imagery.identity == part.manifest["imagery"][0]["identity"]:
            views.append(View(imagery, boundary, Register(project.root, area), area))
        else:
            message = (
                f"{area}: the imagery has changed or is unavailable, so there are no pictures."
            )
            notes.append(Gate("pictures", False, False, message, {}))
    return views, notes


def _layer(project: Project, areas: Iterable[str], role: str) -> gpd.GeoDataFrame | None:
    layers = (project.artefacts.current("address_layers", area) for area in areas)
    frames = [layer.read(role) for layer in layers if layer and layer.has(role)]
    return pd.concat(frames, ignore_index=True) if frames else None


def _warnings(parts: Mapping[str, Delivery]) -> list[Gate]:
    """The areas' own warnings, but for the analyst's and the one that is checked afresh."""
    return [
        Gate(gate.name, False, False, f"{area}: {gate.message}", gate.figures)
        for area, part in parts.items()
        for gate in part.gates
        if not gate.passed and gate.name not in ("mailable", *PRIVATE_CHECKS)
    ]


def _facts(parts: Mapping[str, Delivery]) -> dict[str, Any]:
    facts: dict[str, Any] = {"audited_errors": None}
    for key in ("imagery", "models", "address_sources", "credits"):
        items = (item for part in parts.values() for item in part.manifest[key])
        facts[key] = list({fingerprint(item): item for item in items}.values())
    return facts | {"inputs": {area: part.manifest["inputs"] for area, part in parts.items()}}
