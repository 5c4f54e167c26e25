"""Training cycles on Belo Horizonte, where the open model is weak.

    python benchmarks/cycles.py

The chips of five regions are laid side by side as one area. The cycles run through Dagster, and a
simulated reviewer answers from the published masks. The other three regions, and Redlands north,
are only scored: the project never sees them. A second run carries on where the first stopped.
"""

import math
import os
from pathlib import Path

import click
import geopandas as gpd
import numpy as np
import rasterio
import shapely
from affine import Affine

from pool_assets.detector.model import OPEN, Model
from pool_assets.detector.scan import scan
from pool_assets.evaluation.points import score_points
from pool_assets.imagery import open_imagery
from pool_assets.pipeline.areas import add_area
from pool_assets.project.files import atomic_file
from pool_assets.project.folder import HOME_VARIABLE, Project
from pool_assets.project.settings.area import AreaSettings
from pool_assets.review.verdicts import VerdictStore
from pool_assets.training.chip_folders import read_masks
from pool_assets.training.scenes import PIXEL_M, Scene
from pool_assets.training.store import use_model
from pool_assets.training.validation import validate

FIRST_LABELS = 80
CRS = "EPSG:31983"
TO_GROUND = Affine(PIXEL_M, 0, 610_000, 0, -PIXEL_M, 7_800_000)
SETTINGS = """
[training]
cycles = {cycles}
seed = {seed}
least_validation_pools = 5

[review]
cell_resolution = 10
"""


@click.command(help=__doc__)
@click.option("--data", envvar="POOL_ASSETS_DATA", default="../shared/data", type=Path)
@click.option("--project", "folder", default="build/cycles", show_default=True)
@click.option("--cycles", default=3, help="How many a new project trains.")
@click.option("--seed", default=0, help="The training seed of a new project.")
def main(data: Path, folder: str, cycles: int, seed: int) -> None:
    project = Project.locate(folder)
    os.environ[HOME_VARIABLE] = str(project.root)
    labelled, unseen = (
        read_masks(data / "belo_horizonte", 0.1, f"REGION_{regions}-*")
        for regions in ("[!257]", "[257]")
    )
    imagery = project.root / "town.tif"
    truth = lay_out(labelled, imagery)
    if not project.settings_file.exists():
        project.settings_file.write_text(SETTINGS.format(cycles=cycles, seed=seed))
        add_area(project, "town", AreaSettings(imagery=str(imagery)))
        use_model(project, OPEN)
    from pool_assets.demo.cycles import simulate_cycles

    def print_row(name: str, pools: int, verdicts: int, promoted: str, model: Model) -> None:
        north = scan(open_imagery(str(data / "redlands/north.tif")), model).pools.to_frame()
        on_north = score_points(north, gpd.read_file(data / "redlands/north_pools.geojson")).f1
        scores = f"{validate(model, unseen).f1:.3f} | {on_north:.3f}"
        print(f"| {name} | {pools} | {verdicts} | {promoted} | {scores} |", flush=True)

    print(
        "| Model | Pools labelled | Verdicts | Promoted | F1, other regions | F1, Redlands north |"
    )
    print("|---|--:|--:|---|--:|--:|")
    print_row(OPEN, 0, 0, "", Model.shipped(OPEN))
    for checkpoint, _ in simulate_cycles(project, "town", truth, FIRST_LABELS):
        reviewers = [f"simulated-{cycle}" for cycle in range(checkpoint.cycle)]
        verdicts = VerdictStore(project.verdicts_file).pool_verdicts()["reviewer"].isin(reviewers)
        promoted, model = "yes" if checkpoint.promoted else "no", Model.load(checkpoint.folder)
        print_row(checkpoint.name, checkpoint.labels["pools"], verdicts.sum(), promoted, model)


def lay_out(chips: list[Scene], path: Path) -> gpd.GeoDataFrame:
    """Write the chips as one GeoTIFF, and give their pools' boxes."""
    across, side_px = math.ceil(len(chips) ** 0.5), len(chips[0].pixels)
    pixels = np.zeros((math.ceil(len(chips) / across) * side_px, across * side_px, 3), np.uint8)
    boxes = []
    for number, chip in enumerate(chips):
        top, left = np.multiply(divmod(number, across), side_px)
        pixels[top : top + side_px, left : left + side_px] = chip.pixels
        for x, y, width, height in chip.pools[:, :4]:
            corners = (
                TO_GROUND @ (left + x + s * width, top + y + s * height) for s in (-0.5, 0.5)
            )
            boxes.append(shapely.MultiPoint(list(corners)).envelope)
    shape = {"height": pixels.shape[0], "width": pixels.shape[1], "count": 3, "dtype": "uint8"}
    with (
        atomic_file(path) as scratch,
        rasterio.open(scratch, "w", crs=CRS, transform=TO_GROUND, **shape) as file,
    ):
        file.write(pixels.transpose(2, 0, 1))
    return gpd.GeoDataFrame(geometry=boxes, crs=CRS).to_crs(4326)


if __name__ == "__main__":
    main()
