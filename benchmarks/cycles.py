"""Six training cycles on Redlands east, from ImageNet weights and 200 labels.

    python benchmarks/cycles.py

The cycles run through Dagster, and a simulated reviewer answers from the published labels. North
is scored afterwards: the project never sees it. A second run carries on where the first stopped.
"""

import os
from pathlib import Path

import click
import geopandas as gpd

from pool_assets.detector.model import Model
from pool_assets.detector.scan import scan
from pool_assets.evaluation.points import score_points
from pool_assets.imagery import open_imagery
from pool_assets.pipeline.areas import add_area
from pool_assets.project.files import atomic_file
from pool_assets.project.folder import HOME_VARIABLE, Project
from pool_assets.project.settings.area import AreaSettings
from pool_assets.review.queue import order_by_doubt

FIRST_LABELS = 200
COLUMNS = (
    "Cycle",
    "Pools labelled",
    "F1, validation",
    "Corrections, next cells",
    "F1, north",
    "Corrections, north",
    "Queue, north",
    "False marks in its first fifth",
    "Same, without faint candidates",
)


@click.command(help=__doc__)
@click.option("--data", envvar="POOL_ASSETS_DATA", default="../shared/data", type=Path)
@click.option("--project", "folder", default="build/cycles", show_default=True)
@click.option("--effort", default=1.0, help="Multiplies the training steps of a new project.")
@click.option("--seed", default=0, help="The training seed of a new project.")
def main(data: Path, folder: str, effort: float, seed: int) -> None:
    redlands, project = data.resolve() / "redlands", Project.locate(folder)
    os.environ[HOME_VARIABLE] = str(project.root)
    if not project.settings_file.exists():
        with atomic_file(project.settings_file) as scratch:
            scratch.write_text(
                f'[training]\nstart = "imagenet"\neffort = {effort}\nseed = {seed}\n'
            )
    if "east" not in project.settings().areas:
        files = {
            "imagery": "east.tif",
            "boundary": "east_area.geojson",
            "addresses": "addresses.csv",
        }
        sources = {role: str(redlands / name) for role, name in files.items()}
        add_area(project, "east", AreaSettings.model_validate(sources))
    from pool_assets.demo.cycles import simulate_cycles

    east, north = (gpd.read_file(redlands / f"{name}_pools.geojson") for name in ("east", "north"))
    print_row(*COLUMNS)
    print_row(*["---"] * len(COLUMNS))
    for checkpoint, review in simulate_cycles(project, "east", east, FIRST_LABELS):
        print_row(
            checkpoint.cycle,
            checkpoint.labels["pools"],
            f"{checkpoint.validation['f1']:.3f}",
            share(review.corrections, review.pools),
            *score_north(Model.load(checkpoint.folder), redlands, north),
        )


def score_north(model: Model, redlands: Path, truth: gpd.GeoDataFrame) -> list[object]:
    candidates = scan(open_imagery(str(redlands / "north.tif")), model).candidates.to_frame()
    queue = order_by_doubt(candidates, model.threshold).reset_index(drop=True)
    marks = queue[queue["score"] >= model.threshold]
    score = score_points(marks, truth)
    early = int((marks.index[~score.hit] < len(queue) / 5).sum())
    # Faint candidates lengthen the queue, and so its first fifth. This count leaves them out.
    early_among_marks = int((~score.hit[: len(marks) // 5]).sum())
    corrections = share(score.fp + score.fn, len(truth))
    shares = share(early, score.fp), share(early_among_marks, score.fp)
    return [f"{score.f1:.3f}", corrections, len(queue), *shares]


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / max(whole, 1):.0%})"


if __name__ == "__main__":
    main()
