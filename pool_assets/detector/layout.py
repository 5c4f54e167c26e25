"""How a model's networks see the ground. The model's format version says which layout it has."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pool_assets.detector.marks import CELL_PX


@dataclass(frozen=True)
class Layout:
    format_version: int
    screen_step_px: int
    """The screening network sees pixels this many times `PIXEL_M` wide."""
    crop_px: int
    crop_step_px: float
    """The width of a crop's middle pixels."""
    crop_reach_px: int
    """How far from its mark a crop shows the ground."""

    @property
    def crop_offsets_px(self) -> NDArray[np.floating]:
        """Where each row and column of a crop lies from its mark.

        The middle has the detail, and the edges are squeezed like a fisheye's. That shows the
        context that tells a road from a long pool, for the cost of a small crop.
        """
        shares = (2 * np.arange(self.crop_px, dtype=np.float32) + 1) / self.crop_px - 1
        even_reach_px = self.crop_step_px * self.crop_px / 2
        return even_reach_px * shares + (self.crop_reach_px - even_reach_px) * shares**3

    @property
    def judged_cells(self) -> int:
        """The marker network describes this many cells each way round a mark."""
        return 2 - self.crop_px // CELL_PX % 2


FIRST = Layout(1, screen_step_px=1, crop_px=64, crop_step_px=1, crop_reach_px=32)
SECOND = Layout(2, screen_step_px=2, crop_px=64, crop_step_px=1, crop_reach_px=64)
CURRENT = Layout(3, screen_step_px=2, crop_px=48, crop_step_px=1.2, crop_reach_px=56)
LAYOUTS = {layout.format_version: layout for layout in (FIRST, SECOND, CURRENT)}
