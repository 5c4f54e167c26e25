"""Trains the shipped models: `python -m pool_assets.training.starter --help`."""

import json
from dataclasses import replace
from pathlib import Path

import click

from pool_assets.detector.model import Model
from pool_assets.networks.runtime import choose_device
from pool_assets.training.recipes import CYCLE, OPEN, STARTER
from pool_assets.training.scenes import Scene, load_scenes, save_scenes
from pool_assets.training.sources import SOURCES
from pool_assets.training.validation import validate

_PARTS = ("training", "validation")
_PACK_QUALITY = 95
_STARTER_TERMS = (
    "The starter model was trained in part on data offered for research, or with no stated terms. "
    "For commercial use, choose the model named open."
)
_OPEN_TERMS = "The open model rests on openly licensed imagery, which is owed these credits: {}."


def finish(model: Model, sources: list[str], unseen: list[Scene]) -> Model:
    """Record what deliveries and lineage say of the model."""
    result = validate(model, unseen, choose_device())
    figures = {name: round(getattr(result, name), 3) for name in ("precision", "recall", "f1")}
    credits = [SOURCES[name].credit for name in sources]
    is_open = all(SOURCES[name].is_open for name in sources)
    facts = {name: model.info[name] for name in ("recipe", "seed", "device")} | {
        "labels": credits,
        "terms": _OPEN_TERMS.format("; ".join(credits)) if is_open else _STARTER_TERMS,
        "validation": figures | {"pools": result.curve.pools},
    }
    return Model.finish(model.folder, model.threshold, model.band, model.layout, **facts)


@click.command()
@click.argument("pack", type=Path)
@click.option("--data", type=Path, help="The source data, to make the PACK folder from.")
@click.option("-o", "--output", type=Path, help="Train, and write the model to this folder.")
@click.option("--open", "only_open", is_flag=True, help="Train the open model, on open data alone.")
@click.option(
    "--leave-out",
    type=click.Choice(list(SOURCES)),
    help="Train without this source, and score on it.",
)
@click.option("--quick", is_flag=True, help="Train only as long as one cycle does.")
@click.option("--calibrate", type=Path, help="Keep this model's networks, and only calibrate them.")
@click.option("--seed", default=0)
def main(
    pack: Path,
    data: Path | None,
    output: Path | None,
    only_open: bool,
    leave_out: str | None,
    quick: bool,
    calibrate: Path | None,
    seed: int,
) -> None:
    """Train the starter model from the open one, or the open model from ImageNet.

    PACK holds the resampled scenes, and needs no GIS to be read.
    """
    names = [name for name, source in SOURCES.items() if source.is_open or not only_open]
    if data:
        for name in names:
            for part, scenes in zip(_PARTS, SOURCES[name].read(data), strict=True):
                save_scenes(scenes, pack / name / part, _PACK_QUALITY)
    if not output:
        return
    from pool_assets.training.fit import calibrate_model, train_model

    names = [name for name in names if name != leave_out]
    training, validation = (
        [scene for name in names for scene in load_scenes(pack / name / part)] for part in _PARTS
    )
    if calibrate:
        model = calibrate_model(Model.load(calibrate), validation, output, seed)
    else:
        from_imagenet = only_open or (leave_out and SOURCES[leave_out].is_open)
        model = train_model(
            training,
            validation,
            output,
            start=None if from_imagenet else Model.shipped("open"),
            recipe=replace(CYCLE, adjusts=False) if quick else OPEN if only_open else STARTER,
            seed=seed,
        )
    if leave_out:
        validation = [scene for part in _PARTS for scene in load_scenes(pack / leave_out / part)]
    click.echo(json.dumps(finish(model, names, validation).info["validation"]))


if __name__ == "__main__":
    main()
