"""`pool-assets learn`."""

from dataclasses import replace
from pathlib import Path

import click

from pool_assets.cli._imagery import ImageryChoice, imagery_options
from pool_assets.cli._outlines import (
    device_option,
    map_layer_option,
    read_map_layers,
    target_option,
)
from pool_assets.project.errors import InputError, require_extra

_LAYER_ROLES = {"pools": "pools", "buildings": "buildings", "plots": "parcels"}


@click.command("learn")
@imagery_options
@click.argument("polygons", nargs=-1, required=True)
@target_option
@click.option(
    "-o",
    "--output",
    required=True,
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="A new folder for the model.",
)
@click.option("--ensemble", is_flag=True, help="Average three U-Nets, one with the map layers.")
@map_layer_option
@click.option("--all-bands", is_flag=True, help="Use every band, not only red, green and blue.")
@click.option("--boxes", is_flag=True, help="The pools are boxes: guess the water in each.")
@click.option("--afresh", is_flag=True, help="Do not start from the shipped model.")
@click.option("--steps", type=click.IntRange(1), help="The most steps for each network.")
@click.option(
    "--minutes",
    type=click.FloatRange(0, min_open=True),
    default=10,
    show_default=True,
    help="The most time for each network's steps.",
)
@click.option("--seed", type=click.IntRange(0, 10**6), default=0, show_default=True)
@device_option
def command(
    choice: ImageryChoice,
    polygons: tuple[str, ...],
    target: str,
    output: Path,
    ensemble: bool,
    map_layers: dict[str, str],
    all_bands: bool,
    boxes: bool,
    afresh: bool,
    steps: int | None,
    minutes: float,
    seed: int,
    device: str,
) -> None:
    """Train a model for `outline` on your own POLYGONS, in one file or several.

    Every building or plot inside --boundary must have its polygon; without one, every one within
    the hull of POLYGONS. After a kill, the same command carries on.
    """
    if target == "pools" and (ensemble or map_layers or all_bands):
        raise click.UsageError("Pools are outlined by one small network, on red, green and blue.")
    if boxes and target != "pools":
        raise click.UsageError("--boxes goes with --target pools.")
    require_extra("train", "Training", "torch", "timm", "onnx")

    import pandas as pd

    from pool_assets.networks.runtime import choose_device
    from pool_assets.outlines.chips import Split
    from pool_assets.outlines.cutting import cut_chips
    from pool_assets.outlines.fit import shipped_weights, train_outliner
    from pool_assets.outlines.model import INFO_NAME
    from pool_assets.outlines.recipes import ENSEMBLE, RECIPES, Member, for_cpu
    from pool_assets.outlines.unet import imagenet_weights
    from pool_assets.vectors.read import read_layer

    choice.check_outputs([output], [*polygons, *map_layers.values()])
    if (output / INFO_NAME).exists():
        raise InputError(f"{output} already holds a model. Give another folder, or remove it.")
    device = choose_device(device)
    recipe = RECIPES[target] if device == "cuda" else for_cpu(RECIPES[target])
    recipe = replace(recipe, steps=steps or recipe.steps, limit_s=60 * minutes)
    if ensemble or map_layers:
        recipe = replace(
            recipe, members=ENSEMBLE if ensemble else (Member("mapped", sees_layers=True),)
        )
    imagery, boundary = choice.open()
    role, near = _LAYER_ROLES[target], imagery.footprint
    files = (read_layer(f, role=role, within=near, only=(), allow_outside=True) for f in polygons)
    truth = pd.concat([file.frame for file in files], ignore_index=True)
    layers = read_map_layers(map_layers, imagery.footprint)
    chips = cut_chips(
        imagery, truth, recipe, checked=boundary, layers=layers, all_bands=all_bands, boxes=boxes
    )
    start = imagenet_weights(recipe.members[0]) if afresh else shipped_weights(target)
    split = Split.by_place(chips, tuple(layers))
    info = train_outliner(split, output, recipe, start=start, seed=seed, device=device).info
    figure, label = ("mean_iou", "mean IoU") if recipe.centred else ("f1", "F1")
    results = {**(info["members"] if ensemble else {}), str(output): info["validation"]}
    for name, result in results.items():
        click.echo(
            f"{name}: {label} {result[figure]:.3f} on {len(split.validation)} chips kept out"
        )
    if boxes:
        click.echo("The masks were model-labelled, so this is agreement with them, not accuracy.")
