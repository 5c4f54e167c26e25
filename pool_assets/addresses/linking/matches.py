"""The address that one kind of evidence gives each pool."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pool_assets.addresses.linking.plane import Flags, Rows, Shapes
from pool_assets.project.ground import Floats

NONE = -1
SHARED_HOUSEHOLDS = 3


@dataclass(frozen=True)
class Matches:
    """One entry a pool. Addresses, parcels and buildings are rows of their layers, or `NONE`."""

    method: NDArray[np.object_]
    address: Rows
    confidence: Floats
    missing_chance: Floats
    """The chance that the pool's own address is not in the data."""
    is_on_roof: Flags
    """Whether the address lies on a building."""
    has_suspect_street: Flags
    runner_up: Rows
    runner_up_confidence: Floats
    is_shared: Flags
    """Whether several households seem to share the pool's property."""
    parcel: Rows
    building: Rows
    parcel_under: Rows
    """The parcel that the pool lies on, even where `parcel` is not taken for its property."""

    @classmethod
    def blank(cls, count: int) -> Self:
        return cls(
            method=np.full(count, "", object),
            address=np.full(count, NONE),
            confidence=np.zeros(count),
            missing_chance=np.zeros(count),
            is_on_roof=np.zeros(count, bool),
            has_suspect_street=np.zeros(count, bool),
            runner_up=np.full(count, NONE),
            runner_up_confidence=np.zeros(count),
            is_shared=np.zeros(count, bool),
            parcel=np.full(count, NONE),
            building=np.full(count, NONE),
            parcel_under=np.full(count, NONE),
        )

    def take(self, pools: Rows) -> Self:
        return type(self)(*(getattr(self, field.name)[pools] for field in fields(self)))

    def put(self, pools: Rows, matches: Self) -> None:
        for field in fields(self):
            getattr(self, field.name)[pools] = getattr(matches, field.name)

    def withdraw(self, pools: Flags) -> None:
        """Say "no address here" for these pools, and keep their best one as the runner-up."""
        self.runner_up[pools] = self.address[pools]
        self.runner_up_confidence[pools] = self.confidence[pools]
        self.address[pools] = NONE
        self.confidence[pools] = 0


def ranks(groups: Rows, *preferences: NDArray) -> Rows:
    """Each entry's place in its group, from 0, by rising preferences (the first counts most)."""
    order = np.lexsort((*preferences[::-1], groups))
    ordered = groups[order]
    places = np.empty(len(order), np.intp)
    places[order] = np.arange(len(order)) - np.searchsorted(ordered, ordered)
    return places


def shapes_at(layer: pd.DataFrame, rows: Rows) -> Shapes:
    """A layer's shapes at these rows, and None for `NONE`."""
    return layer["geometry"].array.take(rows, allow_fill=True).to_numpy()


def text_at(column: pd.Series, rows: Rows) -> pd.Series:
    """A text column's values at these rows, and "" for `NONE`."""
    return pd.Series(column.astype(str).array.take(rows, allow_fill=True, fill_value=""))
