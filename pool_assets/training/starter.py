"""Trains the starter model: `python -m pool_assets.training.starter --help`."""

import json
from pathlib import Path

import click
import numpy as np

from pool_assets.training.chip_folders import read_masks, read_yolo
from pool_assets.training.recipes import CYCLE, STARTER
from pool_assets.training.scenes import Scene, load_scenes, save_scenes

SOURCES = ("redlands", "cannes", "belo_horizonte")
_BELO_HORIZONTE_VALIDATION = ("REGION_2-", "REGION_7-")
_PACK_QUALITY = 88


def pack_sources(data: Path, pack: Path) -> None:
    """Resample the three sources, and split validation ground off each. North is never read."""
    import geopandas as gpd

    from pool_assets.imagery import open_imagery
    from pool_assets.training.ground_scenes import cut_scenes

    # Scenes come in columns from west to east, so a run of them is a strip of the town.
    east = cut_scenes(
        open_imagery(str(data / "redlands/east.tif")),
        gpd.read_file(data / "redlands/east_pools.geojson"),
        gpd.read_file(data / "redlands/east_area.geojson").union_all(),
        None,
        "redlands",
    )
    strip = slice(len(east) * 5 // 12, len(east) * 7 // 12)
    training, validation = east[: strip.start] + east[strip.stop :], east[strip]
    cannes = read_yolo(data / "cannes", 0.2)
    training += cannes[len(cannes) // 8 :]
    validation += cannes[: len(cannes) // 8]
    folder = data / "belo_horizonte"
    for region in sorted({file.name.split("-")[0] + "-" for file in folder.glob("*.jpg")}):
        scenes = read_masks(folder, 0.1, f"{region}*")
        (validation if region in _BELO_HORIZONTE_VALIDATION else training).extend(scenes)
    save_scenes(training, pack / "training", _PACK_QUALITY)
    save_scenes(validation, pack / "validation", _PACK_QUALITY)


@click.command()
@click.argument("pack", type=Path)
@click.option("--data", type=Path, help="The source data, to make the PACK folder from.")
@click.option("-o", "--output", type=Path, help="Train, and write the model to this folder.")
@click.option("--leave-out", type=click.Choice(SOURCES), help="Score on this source only.")
@click.option("--quick", is_flag=True, help="Train only as long as one cycle does.")
@click.option("--seed", default=0)
def main(
    pack: Path, data: Path | None, output: Path | None, leave_out: str, quick: bool, seed: int
) -> None:
    """Train the starter model. PACK holds the resampled scenes, and needs no GIS to be read."""
    if data:
        pack_sources(data, pack)
    if not output:
        return
    from pool_assets.networks.runtime import choose_device
    from pool_assets.training.fit import train_model
    from pool_assets.training.validation import validate

    training, validation = load_scenes(pack / "training"), load_scenes(pack / "validation")
    model = train_model(
        [scene for scene in training if scene.source != leave_out],
        [scene for scene in validation if scene.source != leave_out],
        output,
        start=None,
        recipe=CYCLE if quick else STARTER,
        seed=seed,
    )
    for source in [leave_out] if leave_out else SOURCES:
        unseen: list[Scene] = training + validation if leave_out else validation
        result = validate(model, [s for s in unseen if s.source == source], choose_device())
        figures = np.round([result.precision, result.recall, result.f1], 3).tolist()
        named = dict(zip(("precision", "recall", "f1"), figures, strict=True))
        click.echo(json.dumps({"source": source, "pools": result.curve.pools} | named))


if __name__ == "__main__":
    main()
