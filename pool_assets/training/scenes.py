"""Labelled pictures at the networks' scale: the one form that all labels take for training."""

from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from pool_assets.detector.marks import CLASSES, PIXEL_M
from pool_assets.project.files import read_json, write_json

__all__ = ["PIXEL_M", "Scene", "load_scenes", "save_scenes"]

TYPE, CONDITION, OPTIONAL = 4, 5, 6
POOL_COLUMNS = 7


@dataclass(frozen=True)
class Scene:
    pixels: NDArray[np.uint8]
    """H × W × 3, RGB."""
    checked: NDArray[np.bool_]
    """H × W. Where every pool is labelled; nothing is learned or scored elsewhere."""
    pools: NDArray[np.float64]
    """N × 7: centre x, centre y, width and height in pixels, then the `traits`.

    What is unknown is NaN, as are the columns that are not given.
    """
    negatives: NDArray[np.float64] = field(default_factory=lambda: np.zeros((0, 2)))
    """M × 2: x and y of marks that were rejected."""
    source: str = ""
    complete: bool = False
    """Whether the labels miss so few pools that even the surest false mark is truly false."""

    def __post_init__(self) -> None:
        unknown = np.full((len(self.pools), POOL_COLUMNS - self.pools.shape[1]), np.nan)
        object.__setattr__(self, "pools", np.hstack([self.pools, unknown]))

    def is_checked(self, x_px: NDArray, y_px: NDArray) -> NDArray[np.bool_]:
        height_px, width_px = self.checked.shape
        inside = (x_px >= 0) & (x_px < width_px) & (y_px >= 0) & (y_px < height_px)
        rows, columns = y_px.astype(int) * inside, x_px.astype(int) * inside
        return inside & self.checked[rows, columns]

    @property
    def counts(self) -> NDArray[np.bool_]:
        """Which pools a model has to find."""
        return self.is_checked(*self.pools[:, :2].T) & (self.pools[:, OPTIONAL] != 1)


def traits(pool_type: str, state: str) -> list[float]:
    """A pool's type and condition as numbers, and 1 if a mark on it is neither right nor wrong."""
    numbers = [
        names.index(name) if name in names else np.nan
        for name, names in zip((pool_type, state), CLASSES.values(), strict=True)
    ]
    return [*numbers, pool_type == "spa" or state in ("hidden", "unsure")]


def save_scenes(scenes: list[Scene], folder: Path, jpeg_quality: int = 90) -> None:
    """Pack scenes for a machine that has a GPU but no GIS libraries."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, scene in enumerate(scenes):
        bgr = cv2.cvtColor(scene.pixels, cv2.COLOR_RGB2BGR)
        cv2.imwrite(folder / f"{number}.jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, jpeg_quality])
        cv2.imwrite(folder / f"{number}.png", scene.checked * np.uint8(255))
    labels = [[s.pools.tolist(), s.negatives.tolist(), s.source, s.complete] for s in scenes]
    write_json(folder / "scenes.json", labels)


def load_scenes(folder: Path) -> list[Scene]:
    return [
        Scene(
            np.asarray(cv2.imread(folder / f"{number}.jpg", cv2.IMREAD_COLOR_RGB)),
            np.asarray(cv2.imread(folder / f"{number}.png", cv2.IMREAD_GRAYSCALE)) > 0,
            np.reshape(pools, (-1, POOL_COLUMNS)),
            np.reshape(negatives, (-1, 2)),
            *rest,
        )
        for number, (pools, negatives, *rest) in enumerate(read_json(folder / "scenes.json"))
    ]
