"""Where a structure stands on each candidate's lot, as the addresses next door bound that."""

import numpy as np

from pool_assets.addresses.linking.features import Columns, log_m, signed_log_m
from pool_assets.addresses.linking.frontages import Frontages
from pool_assets.addresses.linking.plane import Places, square_to, unit
from pool_assets.addresses.linking.scene import Scene
from pool_assets.project.ground import Floats


def lot_directions(scene: Scene, frontages: Frontages) -> Places:
    """Unit vectors square to each candidate's frontage, towards the structure's side of it."""
    normal = frontages.normal[scene.candidates]
    return np.where((scene.to_candidates * normal.conj()).real > 0, -normal, normal)


class FrontageFeatures:
    """Tables of structures × candidates. The near side is the one that the structure is towards."""

    def __init__(self, scene: Scene, frontages: Frontages) -> None:
        self.scene, self.frontages, self.offset = scene, frontages, -scene.to_candidates
        address = scene.candidates
        normal, self.normal = frontages.normal[address], lot_directions(scene, frontages)
        self._first, self._second = (frontages.to_next_door[:, side][address] for side in (0, 1))
        aside_m = (self.offset * normal.conj()).imag
        self.near_side = 2 * address + (aside_m * (self._second * normal.conj()).imag > 0)

    def columns(self, grid: Places) -> Columns:
        frontages, address, near = self.frontages, self.scene.candidates, self.near_side
        structures, own = self.scene.structures, self.scene.rows[:, None]
        walls, certainty = structures.axis[own], structures.axis_certainty[own]
        on_grid = square_to(self.normal, (unit(grid) ** 0.25).astype(np.complex64)[:, None])
        on_walls = square_to(self.normal, walls)
        depth_m = (self.offset * self.normal.conj()).real
        to_near = frontages.to_next_door.take(near)
        by_side = {
            "has_next_door": frontages.has_next_door,
            "next_door_by_number": frontages.is_numbered,
            "number_step": frontages.number_step,
            "width": frontages.width,
        }
        return {
            **{f"near_{name}": table.take(near) for name, table in by_side.items()},
            **{f"far_{name}": table.take(near ^ 1) for name, table in by_side.items()},
            "number_step_scatter": frontages.step_scatter[address],
            "width_scatter": frontages.width_scatter[address],
            "numbered_in_sequence": frontages.in_sequence[address],
            "near_width_m": log_m(np.abs(to_near)),
            "frontage_bend": ((unit(self._first) + unit(self._second)) * self.normal.conj()).real,
            "behind_frontage": (frontages.inward[address] * self.normal.conj()).real,
            "depth": log_m(depth_m),
            "share_to_next_door": np.clip(
                (self.offset * to_near.conj()).real / (np.abs(to_near) ** 2 + 1), -0.5, 2
            ),
            "grid_fits_frontage": np.abs((on_grid * self.normal.conj()).imag),
            "walls_fit_frontage": np.abs((on_walls * self.normal.conj()).imag) * certainty,
            **self.lot_lines("frontage", self.normal),
            **self.lot_lines("grid", on_grid),
            **self.lot_lines("walls", on_walls, certainty),
            **self._other_frontages(depth_m),
            **self._missing("number", frontages.to_next_number, frontages.skips_number),
            **self._missing("width", frontages.to_next_door, (frontages.width / 0.7).clip(0, 1)),
        }

    def lot_lines(self, name: str, direction: Places, certainty: np.ndarray | int = 1) -> Columns:
        """The structure's place across the lot, if lot lines run this way, midway between gates."""
        back = direction.conj()
        aside_m = (self.offset * back).imag
        side = np.sign(aside_m)
        width_m = np.maximum((self._first * back).imag * side, (self._second * back).imag * side)
        aside_m, width_m = np.abs(aside_m), np.maximum(width_m, 3)
        return {
            f"across_lot_by_{name}": (np.minimum(aside_m / width_m, 1.5) - 0.5) * certainty,
            f"inside_lot_by_{name}": signed_log_m(width_m / 2 - aside_m) * certainty,
        }

    def _missing(self, name: str, to_next: Places, strength: Floats) -> Columns:
        """How well a structure would suit an address that is missing, midway between two others.

        Each address has two such neighbours, with the `strength` of the sign of a gap to each.
        """
        address, distance_m = self.scene.candidates, np.abs(self.offset)
        near, before = np.zeros((2, *address.shape), np.float32)
        for side in (0, 1):
            half = to_next[:, side][address] / 2
            sign, offset = strength[:, side][address] * self.scene.is_candidate, self.offset - half
            nearness = 1 / (1 + (np.abs(offset) / (1.3 * distance_m[:, :1] + 8)) ** 4)
            aside = (offset * half.conj()).real / (np.abs(half) ** 2 + 1)
            np.maximum(near, sign * nearness, out=near)
            np.maximum(before, sign * np.sqrt(nearness) / (1 + (1.4 * aside) ** 4), out=before)
        return {
            f"missing_{name}_beside": before,
            f"missing_{name}_near": near.max(axis=1),
            f"missing_{name}_before": before.max(axis=1),
        }

    def _other_frontages(self, depth_m: np.ndarray) -> Columns:
        """Whether a row of addresses lies before a candidate, and how near the row behind is."""
        real = self.scene.is_candidate
        scale = -self.offset.conj() / (np.abs(self.offset) ** 2 + 1e-3)
        starts, ends = (0.55 * side - self.offset for side in (self._first, self._second))
        crossing = np.ones(real.shape, np.float32)
        rear_m = np.full(real.shape, 200, np.float32)
        ways = unit(self.offset)
        for j in range(real.shape[1]):
            start, end = starts[:, j, None] * scale, ends[:, j, None] * scale
            crosses = (start.imag * end.imag < 0) & real[:, j, None]
            crosses[:, j] = False
            at = (start * end.conj()).imag / np.where(crosses, start.imag - end.imag, 1)
            np.minimum(crossing, np.where(crosses & (at > 0), at, 1), out=crossing)
            is_rear = ((self.normal * ways[:, j, None].conj()).real < -0.75) & real[:, j, None]
            np.minimum(rear_m, np.where(is_rear, depth_m[:, j, None], 200), out=rear_m)
        return {
            "beyond_other_frontage": np.log1p((1 - crossing) * np.minimum(depth_m, 200) / 2),
            "share_of_block_depth": depth_m / (depth_m + rear_m + 1),
        }
