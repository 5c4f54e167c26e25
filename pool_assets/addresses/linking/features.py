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
    """The input of one stage. An option is a candidate address, or a neighbouring structure."""

    names: tuple[str, ...]
    tables: tuple[NDArray[np.float32], ...]
    """Each is features × structures, or features × structures × options."""
    is_option: Flags
    """False for the padding of a structure that has too few options."""

    @classmethod
    def of(cls, columns: Columns, is_option: Flags) -> Self:
        """A column has a value for each structure, or one for each of its options."""
        groups = [[name for name in columns if columns[name].ndim == ndim] for ndim in (1, 2)]
        tables = (np.array([columns[name] for name in names], np.float32) for names in groups)
        return cls((*groups[0], *groups[1]), tuple(tables), is_option)

    def joined(self, other: Self) -> Self:
        return type(self)(self.names + other.names, self.tables + other.tables, self.is_option)

    def take(self, rows: slice) -> Self:
        tables = tuple(table[:, rows] for table in self.tables)
        return type(self)(self.names, tables, self.is_option[rows])


def along_and_across(offset: Places, direction: Places) -> tuple[Floats, Floats]:
    """How far an offset goes along a unit direction, and how far across it."""
    turned = offset * direction.conj()
    return np.abs(turned.real), np.abs(turned.imag)


def log_m(metres: NDArray) -> Floats:
    return np.log(np.minimum(metres, 500) + 2)


def signed_log_m(metres: Floats) -> Floats:
    return np.copysign(np.log1p(np.minimum(np.abs(metres), 40) / 3), metres)


def obstruction(name: str, targets: Places, obstacles: Places, weight: NDArray) -> Columns:
    """How much stands between a structure and each target: on the straight path, and near it.

    A target never stands in its own way, as the measure falls to zero at both ends of the path.
    """
    scale = targets.conj() / (np.abs(targets) ** 2 + 1e-3)
    on_path, near_path = np.zeros((2, *targets.shape), np.float32)
    for obstacle, its_weight in zip(obstacles.T, weight.T.astype(np.float32), strict=True):
        seen = obstacle[:, None] * scale
        between = np.maximum(4 * seen.real * (1 - seen.real) - 0.01, 0)
        aside = seen.imag**2
        np.maximum(on_path, its_weight[:, None] * np.sqrt(between) / (1 + 30 * aside), out=on_path)
        near_path += its_weight[:, None] * np.maximum(between - 4 * aside, 0)
    return {f"{name}_on_path": on_path, f"{name}_near_path": np.log1p(near_path)}
