"""Reads folders of labelled pictures that are not georeferenced: YOLO, COCO and masks."""

import re
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from pool_assets.project.errors import InputError
from pool_assets.project.files import read_json
from pool_assets.training.scenes import PIXEL_M, Scene

_PICTURE_SUFFIXES = {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".webp", ".bmp"}
_LEAST_MASK_M2 = 1.5
_POOL_NAME = re.compile(r"pool|piscin", re.IGNORECASE)


def read_yolo(folder: Path, pixel_m: float, pool_class: int | None = None) -> list[Scene]:
    """Pictures with a `.txt` of boxes or polygons beside them, or under `labels` for `images`.

    As in YOLO, a picture with no text file has no pools. `pool_class` chooses among classes.
    """
    scenes, classes = [], set()
    for picture in _pictures(folder):
        parts = ["labels" if p == "images" else p for p in picture.relative_to(folder).parts]
        files = (folder.joinpath(*parts).with_suffix(".txt"), picture.with_suffix(".txt"))
        rows = next((_yolo_rows(file) for file in files if file.exists()), [])
        classes |= {int(row[0]) for row in rows}
        boxes = [_yolo_box(row[1:]) for row in rows if pool_class in (None, row[0])]
        pixels = _read_picture(picture)
        boxes_px = np.reshape(boxes, (-1, 4)) * np.tile(pixels.shape[1::-1], 2)
        scenes.append(_scene(pixels, boxes_px, pixel_m, folder))
    if not classes:
        raise InputError(f"{folder} has no YOLO labels. Put a .txt for each picture in 'labels'.")
    if pool_class is None and len(classes) > 1:
        raise InputError(f"{folder} has classes {sorted(classes)}. Say which one is the pool.")
    return scenes


def read_coco(folder: Path, pixel_m: float) -> list[Scene]:
    """Every COCO file under a folder. Among several categories, those named as pools count."""
    by_name = defaultdict(list)
    for picture in _pictures(folder):
        by_name[picture.name].append(picture)
    scenes = []
    for file in sorted(folder.rglob("*.json")):
        for name, boxes_px in _coco_boxes(file):
            if not by_name[name]:
                raise InputError(f"{file} names {name}, which is not under {folder}.")
            beside = [path for path in by_name[name] if path.is_relative_to(file.parent)]
            pixels = _read_picture((beside or by_name[name])[0])
            scenes.append(_scene(pixels, boxes_px, pixel_m, folder))
    if not scenes:
        raise InputError(f"{folder} has no COCO file with 'images' and 'annotations'.")
    return scenes


def read_masks(folder: Path, pixel_m: float, pattern: str = "*") -> list[Scene]:
    """Pairs of `NAME.jpg` and `NAME.png`, where the PNG is not zero on pools."""
    scenes = []
    for picture in sorted(folder.glob(f"{pattern}.jpg")):
        mask = _read_picture(picture.with_suffix(".png")).any(axis=2).astype(np.uint8)
        parts = cv2.connectedComponentsWithStats(mask)[2][1:]
        corners_px = parts[parts[:, 4] * pixel_m**2 >= _LEAST_MASK_M2, :4]
        scenes.append(_scene(_read_picture(picture), _centred(corners_px), pixel_m, folder))
    if not scenes:
        raise InputError(f"{folder} has no pairs of NAME.jpg and its mask NAME.png.")
    return scenes


def _pictures(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in _PICTURE_SUFFIXES)


def _read_picture(path: Path) -> NDArray:
    pixels = cv2.imread(path, cv2.IMREAD_COLOR_RGB) if path.exists() else None
    if pixels is None:
        raise InputError(f"{path} is missing or is not a picture. Restore it or remove its labels.")
    return pixels


def _yolo_rows(file: Path) -> list[list[float]]:
    rows = []
    for number, line in enumerate(file.read_text("utf-8-sig", "replace").splitlines(), 1):
        try:
            row = [float(word) for word in line.split()]
        except ValueError:
            row = [np.nan]
        if row and (len(row) < 5 or not all(-0.5 <= value <= 1.5 for value in row[1:])):
            raise InputError(
                f"Line {number} of {file} is not a YOLO label: a class, then x, y, width and "
                "height (or polygon corners) as shares of the picture from 0 to 1."
            )
        if row:
            rows.append(row)
    return rows


def _yolo_box(values: list[float]) -> NDArray:
    if len(values) < 6:
        return np.array(values[:4])
    corners = np.reshape(values[: len(values) // 2 * 2], (-1, 2))
    return _centred(np.array([[*corners.min(axis=0), *np.ptp(corners, axis=0)]]))[0]


def _coco_boxes(file: Path) -> list[tuple[str, NDArray]]:
    try:
        coco = read_json(file)
        if "images" not in coco or "annotations" not in coco:
            return []
        used = {annotation["category_id"] for annotation in coco["annotations"]}
        names = {c["id"]: c["name"] for c in coco.get("categories", []) if c["id"] in used}
        pool_ids = {key for key, name in names.items() if _POOL_NAME.search(name)}
        if not pool_ids and len(used) > 1:
            raise InputError(f"Name the pools' category 'pool' in {file}: {[*names.values()]}.")
        boxes = defaultdict(list)
        for annotation in coco["annotations"]:
            if annotation["category_id"] in (pool_ids or used):
                boxes[annotation["image_id"]].append(annotation["bbox"])
        return [
            (re.split(r"[\\/]", image["file_name"])[-1], _centred(np.array(boxes[image["id"]])))
            for image in coco["images"]
        ]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{file} is not a whole COCO file ({error!r}). Export it again.") from None


def _centred(corner_boxes: NDArray) -> NDArray:
    boxes = corner_boxes.astype(float).reshape(-1, 4)
    return np.hstack([boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2:]])


def _scene(pixels: NDArray, boxes_px: NDArray, pixel_m: float, folder: Path) -> Scene:
    scale = pixel_m / PIXEL_M
    method = cv2.INTER_AREA if scale < 0.6 else cv2.INTER_LINEAR
    resized = np.asarray(cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=method))
    return Scene(resized, np.ones(resized.shape[:2], bool), boxes_px * scale, source=folder.name)
