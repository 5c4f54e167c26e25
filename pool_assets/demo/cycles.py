"""Training cycles in which the simulated reviewer plays the people's part."""

from collections.abc import Iterator
from dataclasses import asdict

import geopandas as gpd

from pool_assets.demo import reviewer
from pool_assets.demo.reviewer import Review
from pool_assets.imagery.areas import open_area
from pool_assets.launch.runs import train
from pool_assets.pipeline import stages
from pool_assets.pipeline.areas import add_area
from pool_assets.pipeline.training import mark_areas
from pool_assets.project.errors import InputError
from pool_assets.project.files import read_json, write_json
from pool_assets.project.folder import Project
from pool_assets.review.area import open_review
from pool_assets.review.grid import build_grid
from pool_assets.review.verdicts import VerdictStore
from pool_assets.training.store import Checkpoint, checkpoints, next_cycle
from pool_assets.vectors.read import read_layer
from pool_assets.vectors.write import write_layer

_FIRST_LABELS = "rehearsal/first_labels.gpkg"
_SMALL_SETTINGS = """
[training]
recipe = "small"
effort = 0.3
least_validation_pools = 5

[review]
cell_resolution = 10
"""


def make_cycles_small(project: Project) -> None:
    """Add the settings that suit a generated town, unless the project has its own."""
    if not project.settings().model_fields_set & {"training", "review"}:
        with project.settings_file.open("a", encoding="utf-8") as file:
            file.write(_SMALL_SETTINGS)


def simulate_cycles(
    project: Project, area: str, truth: gpd.GeoDataFrame, first_labels: int
) -> Iterator[tuple[Checkpoint, Review]]:
    """Run every cycle, with a simulated review after each. Finished work is not done again."""
    _give_first_labels(project, area, truth, first_labels)
    for cycle in range(1, project.settings().training.cycles + 1):
        if next_cycle(project) == cycle:
            train(project, again=True)
        checkpoint = checkpoints(project)[cycle - 1]
        yield checkpoint, _review_after(project, area, checkpoint, truth)


def _give_first_labels(project: Project, area: str, truth: gpd.GeoDataFrame, pools: int) -> None:
    """Draw the pools of a few cells in a GeoPackage, as an analyst would in QGIS."""
    settings = project.settings()
    if settings.area(area).labels:
        return
    boundary = open_area(project, project.area(area))[1]
    no_marks = truth[:0].assign(score=0.0)
    grid = build_grid(boundary, no_marks, 0.5, resolution=settings.review.cell_resolution)
    cells = reviewer.choose_first_cells(grid, truth, pools)
    path = project.root / _FIRST_LABELS
    write_layer(truth.loc[reviewer.pools_in(cells, truth), ["geometry"]], path, layer="pools")
    write_layer(cells[["cell", "geometry"]], path, layer="checked")
    files = dict.fromkeys(("labels", "checked"), _FIRST_LABELS)
    add_area(project, area, settings.area(area).model_copy(update=files))


def _review_after(
    project: Project, area: str, checkpoint: Checkpoint, truth: gpd.GeoDataFrame
) -> Review:
    """Correct a cycle's pseudo-labels on its share of the unchecked cells, once."""
    name, report = f"simulated-{checkpoint.cycle}", f"rehearsal/{checkpoint.name}.json"
    verdicts = VerdictStore(project.verdicts_file)
    if name in set(verdicts.checked_ground()["reviewer"]):
        return Review(**read_json(project.root / report))
    stages.address_layers(project, area)  # The grid ranks cells by their addresses.
    if problem := mark_areas(project, checkpoint)[1].get(area):
        raise InputError(problem)
    seen = open_review(project, area)
    drawn = read_layer(project.root / _FIRST_LABELS, role="checked").frame["cell"]
    review, entries = reviewer.review_cells(
        seen.cells[~seen.cells["cell"].isin(drawn)],
        seen.candidates,
        seen.threshold,
        verdicts,
        truth,
        share=1 / (project.settings().training.cycles - checkpoint.cycle + 1),
    )
    write_json(project.root / report, asdict(review))
    verdicts.record(name, entries, source=reviewer.SOURCE, imagery=seen.imagery.identity)
    return review
