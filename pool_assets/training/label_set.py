"""All that a cycle learns from, kept as tables and then cut into scenes."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from pool_assets.imagery import Imagery
from pool_assets.project.artefacts import Artefact
from pool_assets.project.errors import InputError
from pool_assets.project.files import file_sha256, fingerprint
from pool_assets.project.ground import WGS84, area_km2
from pool_assets.project.settings.training import ChipFolder
from pool_assets.training import split
from pool_assets.training.chip_folders import read_coco, read_masks, read_yolo
from pool_assets.training.ground_scenes import cut_scenes
from pool_assets.training.labels import COLUMNS, AreaLabels, centres, clear_of
from pool_assets.training.scenes import Scene

PARTS = ("training", "validation")
TABLES = ("labels", "ground")
_GRID_DEGREES = 1e-7


def save_label_set(
    areas: Mapping[str, AreaLabels], chip_folders: Mapping[str, str], folder: Path
) -> dict[str, Any]:
    """Write `labels` and checked `ground`, each with an `area` and a `part`, and describe them.

    `chip_folders` gives each folder's signature. `content` changes only when some label does.
    """
    nothing = gpd.GeoDataFrame(columns=[*COLUMNS, "area", "part"], crs=WGS84)
    parted = [_split_area(name, labels) for name, labels in areas.items()]
    marks = pd.concat([marks for marks, _ in parted] or [nothing], ignore_index=True)
    ground = pd.concat(
        [ground for _, ground in parted] or [nothing[["area", "part", "geometry"]]],
        ignore_index=True,
    )
    marks.to_parquet(folder / "labels.parquet")
    ground.to_parquet(folder / "ground.parquet")

    pools, negatives = (marks[marks["label"] == label] for label in ("pool", "not_pool"))
    km2 = {part: area_km2(ground[ground["part"] == part].union_all()) for part in PARTS}
    left_out = sum((Counter(labels.left_out) for labels in areas.values()), Counter())
    summary = (
        f"{len(pools):,} pools, {len(negatives):,} rejected marks, "
        f"{sum(km2.values()):,.2f} km² checked"
    )
    return {
        "summary": summary + (f", and folders {', '.join(chip_folders)}" if chip_folders else ""),
        "content": fingerprint(
            sorted(
                zip(
                    marks["label"] + marks["type"] + marks["condition"],
                    _shape_keys(marks),
                    strict=True,
                )
            ),
            sorted(_shape_keys(ground)),
            sorted(chip_folders.values()),
        ),
        "pools": len(pools),
        "hard_negatives": len(negatives),
        **{f"{part}_pools": int((pools["part"] == part).sum()) for part in PARTS},
        **{f"{part}_km2": round(km2[part], 4) for part in PARTS},
        "origins": marks["origin"].value_counts().to_dict(),
        "areas": list(areas),
        "folders": list(chip_folders),
        "left_out": dict(left_out),
    }


def chip_folder_signature(chips: ChipFolder, root: Path) -> str:
    """Changes with the labels, and not when the folder is only copied or moved."""
    folder = _existing(chips, root)
    labels = (".txt", ".json", *([".png"] if chips.format == "masks" else []))
    files = [
        (file.relative_to(folder), file_sha256(file) if file.suffix in labels else 0)
        for file in sorted(folder.rglob("*"))
        if file.is_file() and not file.name.startswith(".")
    ]
    return fingerprint(files, chips.model_dump(exclude={"path"}))


def read_chip_folders(folders: Sequence[ChipFolder], root: Path) -> dict[str, list[Scene]]:
    """The scenes of each part. Chips have no place, so a whole folder goes to one part."""
    scenes: dict[str, list[Scene]] = {part: [] for part in PARTS}
    for chips in folders:
        folder = _existing(chips, root)
        scenes[PARTS[chips.validation]] += (
            read_yolo(folder, chips.pixel_m, chips.pool_class)
            if chips.format == "yolo"
            else (read_coco if chips.format == "coco" else read_masks)(folder, chips.pixel_m)
        )
    return scenes


def cut_label_set(
    labels: Artefact, open_imagery: Callable[[str], Imagery], most_km2: float, seed: int
) -> dict[str, list[Scene]]:
    """The scenes of each part. Past `most_km2`, whole blocks are sampled to bound the memory."""
    marks, ground = (labels.read(table) for table in TABLES)
    blocks = np.concatenate(
        [split.blocks_at(*centres(marks)), *map(split.blocks_over, ground.geometry)]
    )
    blocks = np.unique(blocks, axis=0)
    # A lone label costs its surroundings, though never more than its block.
    lone = len(marks) - len(set(ground.sindex.query(marks.geometry, predicate="intersects")[0]))
    cost_km2 = sum(map(area_km2, ground.geometry)) + lone * (split.SQUARE_M / 1000) ** 2
    share = most_km2 / max(min(cost_km2, len(blocks) * split.BLOCK_KM2), most_km2)

    scenes: dict[str, list[Scene]] = {part: [] for part in PARTS}
    for area, part, checked in ground[["area", "part", "geometry"]].itertuples(index=False):
        own = marks[(marks["area"] == area) & (marks["part"] == part)]
        pools = own[own["label"] == "pool"]
        negatives = own[own["label"] == "not_pool"] if part == "training" else own[:0]
        if share < 1:
            # Each cycle trains on another sample, and validates on the same one.
            sample = split.sample_blocks(blocks, share, seed if part == "training" else 0)
            kept = shapely.union_all(split.block_shapes(sample))
            inside = shapely.intersects_xy(kept, *centres(pools))
            checked = clear_of(checked & kept, pools[~inside])
            pools, negatives = pools[inside], negatives[negatives.intersects(kept)]
        if len(pools) or len(negatives) or not checked.is_empty:
            known = None if checked.is_empty else checked
            scenes[part] += cut_scenes(open_imagery(area), pools, known, negatives, area)
    return scenes


def _split_area(name: str, labels: AreaLabels) -> tuple[gpd.GeoDataFrame, gpd.GeoDataFrame]:
    marks, checked = labels.marks.assign(area=name), labels.checked
    lon, lat = centres(marks)
    held_out = split.is_held_out(lon, lat)
    # Labels off checked ground would make a model's false marks there invisible to its score.
    scored = held_out & shapely.intersects_xy(checked, lon, lat)
    marks["part"] = np.select([~held_out, scored], PARTS, "unused")
    squares = shapely.union_all(split.held_out_squares(split.blocks_over(checked)))
    # A pool on the line belongs to the side of its middle, and is background to neither.
    pools = marks[marks["label"] == "pool"]
    parts = [
        clear_of(side, pools[pools["part"] != part])
        for part, side in zip(PARTS, (checked - squares, checked & squares), strict=True)
    ]
    return marks, gpd.GeoDataFrame({"area": name, "part": PARTS}, geometry=parts, crs=WGS84)


def _shape_keys(frame: gpd.GeoDataFrame) -> list[str]:
    shapes = shapely.normalize(shapely.set_precision(frame.geometry.to_numpy(), _GRID_DEGREES))
    return list(shapely.to_wkb(shapes, hex=True))


def _existing(chips: ChipFolder, root: Path) -> Path:
    folder = root / Path(chips.path).expanduser()
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Correct `training.folders` in the settings.")
    return folder
