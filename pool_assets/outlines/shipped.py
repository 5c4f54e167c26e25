"""Trains the shipped outline models: `python -m pool_assets.outlines.shipped --help`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import cv2
import numpy as np
from numpy.typing import NDArray

from pool_assets.imagery import open_imagery
from pool_assets.networks.runtime import choose_device
from pool_assets.outlines.box_masks import mask_from_box
from pool_assets.outlines.chips import Chip, Split
from pool_assets.outlines.cutting import cut_chips, pool_chip
from pool_assets.outlines.recipes import ENSEMBLE, RECIPES
from pool_assets.training.chip_folders import read_yolo
from pool_assets.training.scenes import PIXEL_M
from pool_assets.vectors.read import read_boundary, read_layer

BELO_HORIZONTE_PIXEL_M = 0.1
TRAINING_REGIONS, VALIDATION_REGIONS, TEST_REGIONS = (1, 2, 3, 4), (5,), (6, 7, 8)
LEAST_POOL_M2 = 2.0
# True masks then make half of what the network sees, though they are a ninth of the chips.
TRUE_MASK_WEIGHT = 8.0


def building_split(data: Path, *, with_streets: bool = False) -> Split:
    """Redlands east. North is never read."""
    osm = data / "redlands/osm.gpkg"
    streets = read_layer(f"{osm}:streets", role="streets").frame
    layers = {"streets": streets} if with_streets else {}
    chips = cut_chips(
        open_imagery(str(data / "redlands/east.tif")),
        read_layer(f"{osm}:buildings", role="buildings").frame,
        RECIPES["buildings"],
        checked=read_boundary(str(data / "redlands/east_area.geojson")),
        layers=layers,
    )
    return Split.by_place(chips, tuple(layers))


def pool_split(data: Path) -> Split:
    """True masks from Belo Horizonte, and model-labelled ones from Redlands east and Cannes."""
    redlands = cut_chips(
        open_imagery(str(data / "redlands/east.tif")),
        read_layer(str(data / "redlands/east_pools.geojson"), role="labels").frame,
        RECIPES["pools"],
        boxes=True,
    )
    training = [*_true_chips(data, TRAINING_REGIONS), *redlands, *_cannes_chips(data)]
    return Split(training, list(_true_chips(data, VALIDATION_REGIONS)))


def belo_horizonte(data: Path, regions: Sequence[int]) -> Iterator[tuple[NDArray, NDArray]]:
    """Each picture, put together from its overlapping chips, and its whole pools, numbered."""
    pictures: dict[str, list[tuple[Any, ...]]] = defaultdict(list)
    for region in regions:
        for file in sorted(data.glob(f"belo_horizonte/REGION_{region}-*.jpg")):
            name, *edges = file.stem.rsplit("_", 4)
            pictures[name].append((file, *map(int, edges)))
    for parts in pictures.values():
        shape = (max(part[2] for part in parts), max(part[4] for part in parts))
        pixels, water = np.zeros((*shape, 3), np.uint8), np.zeros(shape, np.uint8)
        seen = np.zeros(shape, np.uint8)
        for file, top, bottom, left, right in parts:
            place = np.s_[top:bottom, left:right]
            pixels[place], seen[place] = np.asarray(cv2.imread(file, cv2.IMREAD_COLOR_RGB)), 1
            water[place] = np.asarray(cv2.imread(file.with_suffix(".png"), cv2.IMREAD_GRAYSCALE))
        pools = np.asarray(cv2.connectedComponents(water)[1], np.int32)
        whole = np.bincount(pools.ravel()) * BELO_HORIZONTE_PIXEL_M**2 >= LEAST_POOL_M2
        whole[pools[cv2.erode(seen, np.ones((3, 3)), borderValue=0) == 0]] = False
        yield pixels, pools * whole[pools]


def _true_chips(data: Path, regions: Sequence[int]) -> Iterator[Chip]:
    recipe = RECIPES["pools"]
    scale = BELO_HORIZONTE_PIXEL_M / recipe.pixel_m
    for pixels, pools in belo_horizonte(data, regions):
        small = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        for number in np.flatnonzero(np.bincount(pools.ravel())[1:]) + 1:
            water = (pools == number).view(np.uint8) * np.uint8(255)
            share = cv2.resize(water, small.shape[1::-1], interpolation=cv2.INTER_AREA)
            # Half-covered pixels go either way in turn, so that areas keep their size.
            mask = share + np.indices(share.shape, np.int16).sum(axis=0) % 2 > 128
            yield replace(pool_chip(small, mask, recipe), weight=TRUE_MASK_WEIGHT)


def _cannes_chips(data: Path) -> Iterator[Chip]:
    recipe = RECIPES["pools"]
    scale = PIXEL_M / recipe.pixel_m
    for scene in read_yolo(data / "cannes", 0.2)[::3]:
        pixels = cv2.resize(scene.pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
        for x, y, width, height in scene.pools * scale:
            box = (
                round(x - width / 2),
                round(y - height / 2),
                round(x + width / 2),
                round(y + height / 2),
            )
            if (mask := mask_from_box(pixels, box)) is not None:
                yield pool_chip(pixels, mask, recipe)


@click.command()
@click.argument("target", type=click.Choice(["buildings", "pools"]))
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("-o", "--output", required=True, type=Path, help="Folder for the model.")
@click.option("--ensemble", is_flag=True, help="Buildings: three networks, each trained in full.")
def main(target: str, data: Path, output: Path, ensemble: bool) -> None:
    """Train a shipped outline model from the source DATA. It takes minutes on a GPU.

    After a kill, the same command carries on.
    """
    if ensemble and target != "buildings":
        raise click.UsageError("Pools are outlined by one small network.")
    from pool_assets.outlines.fit import train_outliner
    from pool_assets.outlines.unet import imagenet_weights

    recipe = replace(RECIPES[target], refit=True)
    recipe = replace(recipe, members=ENSEMBLE) if ensemble else recipe
    split = pool_split(data) if target == "pools" else building_split(data, with_streets=ensemble)
    start = imagenet_weights(recipe.members[0])
    model = train_outliner(split, output, recipe, start=start, device=choose_device())
    click.echo(model.info["validation"])


if __name__ == "__main__":
    main()
