"""Labelled squares of ground, as plain arrays that need no GIS to be read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

VALIDATION_SHARE = 0.3
SNAP_PX = 5
_SNAP_NEIGHBOURS_PX = 80


@dataclass(frozen=True)
class Chip:
    pixels: NDArray[np.uint8]
    """Side × side × channels: the imagery's bands, then any map layers."""
    instances: NDArray[np.uint16]
    """Each object's own number, and 0 for the background."""
    known: NDArray[np.bool_]
    """Where there is imagery and every object is labelled."""
    place: tuple[int, ...] = ()
    """Chips of one place stay on one side of the split."""
    weight: float = 1.0


@dataclass(frozen=True)
class Split:
    training: Sequence[Chip]
    validation: Sequence[Chip]
    layers: tuple[str, ...] = ()
    """The names of the map layers among the channels."""

    @classmethod
    def by_place(cls, chips: Sequence[Chip], layers: tuple[str, ...] = ()) -> Self:
        """Keep 30% of the places with objects, and of those without, for validation."""
        labelled = {chip.place for chip in chips if chip.instances[chip.known].any()}
        kept = set()
        for places in (sorted(labelled), sorted({chip.place for chip in chips} - labelled)):
            order = np.random.default_rng(0).permutation(len(places))
            kept |= {places[at] for at in order[: round(VALIDATION_SHARE * len(places))]}
        training = [chip for chip in chips if chip.place not in kept]
        return cls(training, [chip for chip in chips if chip.place in kept], layers)

    @property
    def bands(self) -> int:
        return self.training[0].pixels.shape[2] - len(self.layers)


def snap_to_edges(pixels: NDArray[np.uint8], instances: NDArray) -> NDArray:
    """Move each object a few pixels, to where its outline and its neighbours' follow edges best.

    Maps are traced on other pictures, so they lie a metre or so off, by an amount that varies from
    street to street. A network that is taught with them as they are draws blurred bodies.
    """
    boxes = {n: box for n, box in enumerate(ndimage.find_objects(instances), 1) if box}
    if not boxes:
        return instances
    margin = SNAP_PX + 2
    edges = np.pad(
        _edge_directions(pixels[..., :3].mean(axis=2)), ((margin, margin),) * 2 + ((0, 0),)
    )
    fits, centres = [], []
    for number, (rows, columns) in boxes.items():
        outline = _edge_directions(np.pad(instances[rows, columns] == number, 2))
        near = edges[rows.start : rows.stop + 2 * margin, columns.start : columns.stop + 2 * margin]
        fits.append(cv2.matchTemplate(near, outline, cv2.TM_CCORR))
        centres.append(complex(rows.start + rows.stop, columns.start + columns.stop) / 2)
    distances_px = np.abs(np.subtract.outer(centres, centres))
    say = np.eye(len(fits)) + 0.5 * np.exp(-((distances_px / _SNAP_NEIGHBOURS_PX) ** 2))
    best = np.tensordot(say, fits, 1).reshape(len(fits), -1).argmax(axis=1)
    snapped = np.zeros(np.add(instances.shape, 2 * SNAP_PX), instances.dtype)
    for (number, box), shift in zip(boxes.items(), best, strict=True):
        down, right = divmod(shift, 2 * SNAP_PX + 1)
        snapped[down:, right:][box][instances[box] == number] = number
    return snapped[SNAP_PX:-SNAP_PX, SNAP_PX:-SNAP_PX]


def _edge_directions(picture: NDArray) -> NDArray[np.float32]:
    """Gradients at twice their angle, so that light on dark counts the same as dark on light."""
    soft = cv2.GaussianBlur(picture.astype(np.float32), (0, 0), 0.7)
    gradient = cv2.Sobel(soft, cv2.CV_32F, 1, 0) + 1j * cv2.Sobel(soft, cv2.CV_32F, 0, 1)
    doubled = gradient**2 / (np.abs(gradient) + 1e-6) ** 1.5
    return np.dstack([doubled.real, doubled.imag]).astype(np.float32)
