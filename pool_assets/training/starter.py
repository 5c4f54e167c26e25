"""Trains the starter model: `python -m pool_assets.training.starter --help`."""

import json
from pathlib import Path

import click

from pool_assets.detector.model import Model
from pool_assets.networks.runtime import choose_device
from pool_assets.training.chip_folders import read_masks, read_yolo
from pool_assets.training.recipes import CYCLE, LEAVE_ONE_OUT, STARTER
from pool_assets.training.scenes import Scene, load_scenes, save_scenes
from pool_assets.training.validation import validate

SOURCES = ("redlands", "cannes", "belo_horizonte")
_BELO_HORIZONTE_VALIDATION = ("REGION_2-", "REGION_7-")
_PACK_QUALITY = 88
# The starter model meets unfamiliar imagery. On sources left out, F1 is level from 0.35 to 0.55.
_THRESHOLD = 0.5
_LABELS = [
    "Redlands east: Sánchez San Blas et al., doi:10.9781/ijimai.2023.01.002",
    "Cannes: Kaggle user alexj21",
    "BH-Pools: PATREO, UFMG",
]
_TERMS = (
    "The starter model was trained on data offered for research, or with no stated terms. It is "
    "for evaluation and for starting a labelling loop. For commercial use, retrain from ImageNet "
    "on imagery licensed to you."
)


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


def finish(model: Model, unseen: list[Scene]) -> Model:
    """Set the threshold, and record what deliveries and lineage say of the model."""
    result = validate(
        Model(model.folder, model.info | {"threshold": _THRESHOLD}), unseen, choose_device()
    )
    figures = {name: round(getattr(result, name), 3) for name in ("precision", "recall", "f1")}
    facts = {name: model.info[name] for name in ("recipe", "seed", "device")}
    facts |= {
        "labels": _LABELS,
        "terms": _TERMS,
        "validation": figures | {"pools": result.curve.pools},
    }
    return Model.finish(model.folder, _THRESHOLD, model.band, **facts)


@click.command()
@click.argument("pack", type=Path)
@click.option("--data", type=Path, help="The source data, to make the PACK folder from.")
@click.option("-o", "--output", type=Path, help="Train, and write the model to this folder.")
@click.option(
    "--leave-out", type=click.Choice(SOURCES), help="Train without this source, and score on it."
)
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
    from pool_assets.training.fit import train_model

    training, validation = load_scenes(pack / "training"), load_scenes(pack / "validation")
    model = train_model(
        [scene for scene in training if scene.source != leave_out],
        [scene for scene in validation if scene.source != leave_out],
        output,
        start=None,
        recipe=CYCLE if quick else LEAVE_ONE_OUT if leave_out else STARTER,
        seed=seed,
    )
    left_out = [scene for scene in training + validation if scene.source == leave_out]
    click.echo(json.dumps(finish(model, left_out or validation).info["validation"]))


if __name__ == "__main__":
    main()
