"""Named features, and the measures that several of them use."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pool_assets.addresses.linking.plane import Flags, Places
from pool_assets.project.ground import Floats

Columns = dict[str, NDArray]


@dataclass(frozen=True)
class Features:
    """A table of structures × options × features. An option is an address or a neighbour."""

    names: tuple[str, ...]
    values: NDArray[np.float32]
    is_option: Flags
    """False for the padding of a structure that has too few options."""

    @classmethod
    def of(cls, columns: Columns, is_option: Flags) -> Self:
        """A column has a value for each option, or one for each structure."""
        values = np.empty((len(columns), *is_option.shape), np.float32)
        for row, column in zip(values, columns.values(), strict=True):
            row[:] = column if column.ndim == 2 else column[:, None]
        return cls(tuple(columns), np.moveaxis(values, 0, -1), is_option)

    def joined(self, other: Self) -> Self:
        values = np.concatenate([self.values, other.values], axis=2)
        return type(self)(self.names + other.names, values, self.is_option)

    def head(self, count: int) -> Self:
        return type(self)(self.names, self.values[:count], self.is_option[:count])


def along_and_across(offset: Places, direction: Places) -> tuple[Floats, Floats]:
    """How far an offset goes along a unit direction, and how far across it."""
    turned = offset * direction.conj()
    return np.abs(turned.real), np.abs(turned.imag)


def log_m(metres: Floats) -> Floats:
    return np.log(np.minimum(metres, 500) + 2)


def obstruction(name: str, targets: Places, obstacles: Places, weight: NDArray) -> Columns:
    """How much stands between a structure and each target: on the straight path, and near it."""
    targets, obstacles = targets.astype(np.complex64), obstacles.astype(np.complex64)
    scale = targets.conj() / (np.abs(targets) ** 2 + 1e-3)
    seen = obstacles[:, None, :] * scale[:, :, None]
    between = np.maximum(4 * seen.real * (1 - seen.real), 0)
    aside = seen.imag**2
    weight = weight.astype(np.float32)
    on_path = weight * np.sqrt(between) / (1 + 30 * aside)
    near_path = weight * np.maximum(between - 4 * aside, 0)
    return {
        f"{name}_on_path": on_path.max(axis=2),
        f"{name}_near_path": np.log1p(near_path.sum(axis=2)),
    }
