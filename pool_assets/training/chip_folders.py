"""Reads folders of labelled pictures that are not georeferenced: YOLO, COCO and masks."""

import re
from collections import defaultdict
from pathlib import Path, PureWindowsPath

import cv2
import numpy as np
from numpy.typing import NDArray

from pool_assets.project.errors import InputError, LimitError
from pool_assets.project.files import read_json
from pool_assets.training.scenes import PIXEL_M, Scene

_PICTURE_SUFFIXES = {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".webp", ".bmp"}
_LEAST_MASK_M2 = 1.5
_POOL_NAME = re.compile(r"(?!no[nt]?[\W_]*(a[\W_])?(pool|piscin)).*(pool|piscin)", re.IGNORECASE)
MAX_FOLDER_KM2 = 50


def read_yolo(folder: Path, pixel_m: float, pool_class: int | None = None) -> list[Scene]:
    """Pictures with a `.txt` of boxes or polygons beside them, or under `labels` for `images`.

    As in YOLO, a picture with no text file has no pools. `pool_class` chooses among classes.
    """
    scenes, classes = [], set()
    for picture, file in _yolo_pairs(folder, _pictures(folder, pixel_m)).items():
        rows = _yolo_rows(file) if file else []
        classes |= {int(row[0]) for row in rows}
        boxes = [_yolo_box(row[1:]) for row in rows if pool_class in (None, row[0])]
        pixels = read_picture(picture)
        boxes_px = np.reshape(boxes, (-1, 4)) * np.tile(pixels.shape[1::-1], 2)
        scenes.append(chip_scene(pixels, boxes_px, pixel_m, folder))
    if not classes:
        raise InputError(f"{folder} has no YOLO labels. Give the folder that holds 'labels'.")
    if pool_class is None and len(classes) > 1:
        raise InputError(f"{folder} has classes {sorted(classes)}. Set `pool_class` to the pools'.")
    if pool_class not in (None, *classes):
        raise InputError(f"{folder} has no class {pool_class}. Its classes are {sorted(classes)}.")
    return scenes


def read_coco(folder: Path, pixel_m: float) -> list[Scene]:
    """Every COCO file under a folder. Among several categories, those named as pools count."""
    by_name = defaultdict(list)
    for picture in _pictures(folder, pixel_m):
        by_name[picture.name].append(picture)
    scenes = []
    for file in sorted(folder.rglob("*.json")):
        for named, width_px, boxes_px in _coco_boxes(file):
            pixels = read_picture(_coco_picture(file, named, by_name[named.name]))
            if width_px not in (0, pixels.shape[1]):
                raise InputError(
                    f"{file} says that {named.name} is {width_px} px wide, and it is "
                    f"{pixels.shape[1]}. Export the pictures and their labels together."
                )
            scenes.append(chip_scene(pixels, boxes_px, pixel_m, folder))
    if not any(len(scene.pools) for scene in scenes):
        raise InputError(f"{folder} has no COCO file with annotations of a category named 'pool'.")
    return scenes


def read_masks(folder: Path, pixel_m: float, pattern: str = "*") -> list[Scene]:
    """Pairs of `NAME.jpg` and `NAME.png`, where the PNG is not zero on pools."""
    scenes = []
    for picture in sorted(folder.glob(f"{pattern}.jpg")):
        mask = np.asarray(read_picture(picture.with_suffix(".png")).any(axis=2), np.uint8)
        parts = cv2.connectedComponentsWithStats(mask)[2][1:]
        corners_px = parts[parts[:, 4] * pixel_m**2 >= _LEAST_MASK_M2, :4]
        scenes.append(chip_scene(read_picture(picture), _centred(corners_px), pixel_m, folder))
    if not scenes:
        raise InputError(f"{folder} has no pairs of NAME.jpg and its mask NAME.png.")
    return scenes


def _pictures(folder: Path, pixel_m: float) -> list[Path]:
    found = (path for path in folder.rglob("[!.]*") if path.suffix.lower() in _PICTURE_SUFFIXES)
    pictures = sorted(found)
    each_km2 = read_picture(pictures[0])[..., 0].size * pixel_m**2 / 1e6 if pictures else 0
    if len(pictures) * each_km2 > MAX_FOLDER_KM2:
        raise LimitError(
            f"{folder} shows about {len(pictures) * each_km2:,.0f} km² at {pixel_m} m a pixel, and "
            f"the limit is {MAX_FOLDER_KM2}. Check `pixel_m`, or give a part of the pictures."
        )
    return pictures


def _yolo_pairs(folder: Path, pictures: list[Path]) -> dict[Path, Path | None]:
    """Each picture's label file, whatever the letter case of its path."""
    files = {str(path.relative_to(folder)).lower(): path for path in folder.rglob("*")}
    pairs = {}
    for picture in pictures:
        beside = Path(str(picture.relative_to(folder).with_suffix(".txt")).lower())
        apart = Path(*("labels" if part == "images" else part for part in beside.parts))
        pairs[picture] = files.get(str(apart)) or files.get(str(beside))
    # Taken for background, a folder that nobody labelled would teach that its pools are not pools.
    labelled = {picture.parent for picture, file in pairs.items() if file}
    if bare := sorted({picture.parent for picture in pictures} - labelled):
        raise InputError(
            f"{bare[0]} has no YOLO labels. Put a .txt for each picture in 'labels' (an empty one "
            "if it shows no pool), or move these pictures away."
        )
    return pairs


def _coco_picture(file: Path, named: PureWindowsPath, same_name: list[Path]) -> Path:
    """Splits often repeat names such as 0001.jpg, so the paths have to tell them apart."""
    for fits in (
        lambda path: path.parts[-len(named.parts) :] == named.parts,
        lambda path: path.is_relative_to(file.parent),
        lambda path: path.parent.name in file.stem,
    ):
        same_name = list(filter(fits, same_name)) or same_name
    if len(same_name) != 1:
        raise InputError(
            f"{file} names {named.name}, and the folder has {len(same_name)} such pictures. "
            "Put each COCO file beside its own pictures."
        )
    return same_name[0]


def read_picture(path: Path) -> NDArray:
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
        if row and (
            len(row) < 5
            or not row[0].is_integer()
            or not all(-0.5 <= value <= 1.5 for value in row[1:])
        ):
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


def _coco_boxes(file: Path) -> list[tuple[PureWindowsPath, int, NDArray]]:
    try:
        coco = read_json(file)
        if "images" not in coco or "annotations" not in coco:
            return []
        used = {annotation["category_id"] for annotation in coco["annotations"]}
        names = {c["id"]: c["name"] for c in coco.get("categories", [])}
        pool_ids = {key for key, name in names.items() if _POOL_NAME.match(name)}
        if not pool_ids and len(used) > 1:
            raise InputError(f"Name the pools' category 'pool' in {file}: {[*names.values()]}.")
        boxes = defaultdict(list)
        for annotation in coco["annotations"]:
            if annotation["category_id"] in (pool_ids or used):
                box = np.asarray_chkfinite(annotation["bbox"], float).reshape(4)
                boxes[str(annotation["image_id"])].append(box)
        return [
            (
                PureWindowsPath(image["file_name"]),
                int(image.get("width") or 0),
                _centred(np.array(boxes[str(image["id"])])),
            )
            for image in coco["images"]
        ]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{file} is not a whole COCO file ({error!r}). Export it again.") from None


def _centred(corner_boxes: NDArray) -> NDArray:
    boxes = corner_boxes.astype(float).reshape(-1, 4)
    return np.hstack([boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2:]])


def chip_scene(pixels: NDArray, boxes_px: NDArray, pixel_m: float, folder: Path) -> Scene:
    scale = pixel_m / PIXEL_M
    method = cv2.INTER_AREA if scale < 0.6 else cv2.INTER_CUBIC if scale > 1.4 else cv2.INTER_LINEAR
    resized = np.asarray(
        cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=method), np.uint8
    )
    return Scene(resized, np.ones(resized.shape[:2], bool), boxes_px * scale, source=folder.name)
