"""How a model's networks see the ground. The model's format version says which layout it has."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pool_assets.detector.marks import CROP_PX


@dataclass(frozen=True)
class Layout:
    format_version: int
    screen_step_px: int
    """The screening network sees pixels this many times `PIXEL_M` wide."""
    crop_reach_px: int
    """How far from its mark a crop shows the ground."""

    @property
    def crop_offsets_px(self) -> NDArray[np.float32]:
        """Where each row and column of a crop lies from its mark.

        The middle has full detail, and the edges are squeezed like a fisheye's. That shows the
        context that tells a road from a long pool, for the cost of a small crop.
        """
        half_px = CROP_PX // 2
        even_px = np.arange(-half_px, half_px, dtype=np.float32) + 0.5
        return even_px + (self.crop_reach_px - half_px) * (even_px / half_px) ** 3


FIRST = Layout(1, screen_step_px=1, crop_reach_px=32)
CURRENT = Layout(2, screen_step_px=2, crop_reach_px=64)
LAYOUTS = {layout.format_version: layout for layout in (FIRST, CURRENT)}
