"""One study area as its reviewers see it: the newest candidates under the verdicts so far."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from pool_assets.addresses.layers import AddressLayers
from pool_assets.addresses.map_evidence import weigh_by_map
from pool_assets.delivery.changes import covered_ground
from pool_assets.imagery import Imagery
from pool_assets.imagery.areas import open_area
from pool_assets.project.artefacts import RECORD_NAME, Artefact
from pool_assets.project.errors import InputError
from pool_assets.project.folder import Project
from pool_assets.project.settings.area import AreaSettings
from pool_assets.review.aligned_verdicts import AlignedVerdicts
from pool_assets.review.apply import merge_marks
from pool_assets.review.edits import Edit, entries_for
from pool_assets.review.entries import TRAITS, Assignment, Entry
from pool_assets.review.grid import add_progress, build_grid, share_out
from pool_assets.review.likeness import Looks
from pool_assets.review.team import active_team, read_team
from pool_assets.review.verdicts import MARGIN_DEGREES, VerdictStore
from pool_assets.seasons.register import Register
from pool_assets.vectors.names import find_column
from pool_assets.vectors.read import read_layer

CANDIDATE_ASSETS = ("detections", "pool_register", "pseudo_labels", "proposals")


@dataclass(frozen=True)
class ReviewArea:
    """Reads each input once. `open_review` gives a new one when any of them has been rebuilt."""

    project: Project
    name: str
    settings: AreaSettings
    source: Artefact
    resolution: int
    address_data: Artefact | None
    scan: Artefact | None

    @cached_property
    def _ground(self) -> tuple[Imagery, shapely.Geometry]:
        return open_area(self.project, self.settings)

    @property
    def imagery(self) -> Imagery:
        return self._ground[0]

    @property
    def boundary(self) -> shapely.Geometry:
        # Testing points against a shape indexes it in place, which threads cannot share.
        return copy(self._ground[1])

    @cached_property
    def store(self) -> VerdictStore:
        register = Register(self.project.root, self.name)
        return AlignedVerdicts(self.project.verdicts_file, register, self.imagery.identity)

    @property
    def threshold(self) -> float:
        return self.source.metadata["threshold"]

    @property
    def label(self) -> str:
        """Where the candidates came from, in words."""
        facts = self.source.metadata
        if self.source.asset == "pseudo_labels":
            return f"Pseudo-labels of cycle {facts['cycle']}"
        return facts.get("label", self.source.asset.capitalize())

    @cached_property
    def candidates(self) -> gpd.GeoDataFrame:
        found = self.source.read("candidates").filter(["score", "size_m", *TRAITS, "geometry"])
        return weigh_by_map(found, self.layers)

    @cached_property
    def looks(self) -> Looks:
        return Looks(self.imagery)

    @cached_property
    def layers(self) -> AddressLayers | None:
        return AddressLayers.load(self.address_data.folder) if self.address_data else None

    @cached_property
    def cells(self) -> gpd.GeoDataFrame:
        boundary, population = self.boundary, self.settings.population
        scan = self.scan if self.scan and self.scan.has("coverage") else None
        return build_grid(
            boundary,
            self.candidates,
            self.threshold,
            population=_read_population(population, boundary) if population else None,
            addresses=self.layers.addresses if self.layers and not population else None,
            resolution=self.resolution,
            imaged=covered_ground(scan.read("coverage")) if scan else None,
        )

    def marks(self, near: shapely.Geometry | None = None) -> gpd.GeoDataFrame:
        """The merged marks of the whole area, or of the part of it around some ground."""
        candidates, within = self.candidates, self.boundary
        if near is not None:
            boxes = shapely.envelope(shapely.buffer(shapely.get_parts(near), MARGIN_DEGREES))
            within = shapely.intersection(within, shapely.union_all(boxes))
            rows = candidates.sindex.query(shapely.buffer(boxes, MARGIN_DEGREES))[1]
            candidates = candidates.iloc[np.unique(rows)]
        identity = self.imagery.identity
        return merge_marks(candidates, self.store, self.threshold, within, imagery=identity)

    def marks_around(self, *edits: Edit) -> gpd.GeoDataFrame:
        return self.marks(shapely.MultiPoint([at for e in edits for at in {e.place, e.end}]))

    def entries_for(self, edit: Edit) -> list[Entry]:
        return [*entries_for([edit], self.marks_around(edit), self.threshold)[0]]

    def grid(self) -> gpd.GeoDataFrame:
        """The cells, with their reviewers and status."""
        checked, assignments = self.checked_ground(), self.store.assignments(self.name)
        return add_progress(self.cells, self.marks(), checked, assignments)

    def checked_ground(self) -> gpd.GeoDataFrame:
        return self.store.checked_ground(self.boundary, self.imagery.identity)

    def cell_ground(self, cell: str) -> shapely.Geometry:
        found = self.cells.geometry[self.cells["cell"] == cell]
        if found.empty:
            raise InputError(f"Area '{self.name}' has no cell '{cell}'.")
        return found.iloc[0]

    def share(self, reviewers: str, by: str, **details: Any) -> None:
        """Share the open cells out among a team, whose names have commas between."""
        team = read_team(reviewers, {by, *active_team(self.store, self.name)})
        moves = share_out(self.grid(), team)
        entries = [Assignment(self.name, cell, name) for cell, name in moves.items()]
        self.store.record(by, entries, **details)


_opened: dict[tuple[Project, str], ReviewArea] = {}


def open_review(project: Project, name: str) -> ReviewArea:
    """The area with the newest of its detections, pseudo-labels and proposals."""
    settings = project.settings()
    area = settings.area(name).anchored(project.root)
    results = filter(None, (project.artefacts.current(asset, name) for asset in CANDIDATE_ASSETS))
    with_candidates = [result for result in results if result.has("candidates")]
    if not with_candidates:
        raise InputError(f"Area '{name}' has nothing to review yet. Run: pool-assets run {name}")
    source = max(with_candidates, key=_made_at)
    others = (project.artefacts.current(asset, name) for asset in ("address_layers", "detections"))
    fresh = ReviewArea(project, name, area, source, settings.review.cell_resolution, *others)
    if _opened.get((project, name)) != fresh:
        _opened[project, name] = fresh
    return _opened[project, name]


def _read_population(source: str, boundary: shapely.Geometry) -> gpd.GeoDataFrame:
    # Kontur leaves out the hexagons in which nobody lives, so an area may have none.
    layer = read_layer(source, role="population", within=boundary, allow_outside=True)
    column = find_column(layer.header, ["population", "pop"])
    if column is None:
        raise InputError(f"{layer.source} has no `population` column, as Kontur's files do.")
    people = pd.to_numeric(layer.frame[column], errors="coerce")
    return gpd.GeoDataFrame({"population": people}, geometry=layer.frame.geometry)


def _made_at(result: Artefact) -> tuple[str, int]:
    return result.created_at, (result.folder / RECORD_NAME).stat().st_mtime_ns
