"""IDs for address records and lots that do not depend on a file's order, format or CRS.

Link choices and deliveries store these IDs, so the way they are made must not change.
"""

import hashlib

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from pool_assets.addresses.text import folded_words
from pool_assets.project.ground import Floats

_CELL_DEGREES = 1e-4
# Cell edges lie just off the middle of a sixth decimal, so rounding seldom moves a point across.
_CELL_OFFSET_DEGREES = 4.503e-6
_SAME_SPOT_DEGREES = 2e-7
Hashes = NDArray[np.uint64]


def record_ids(texts: pd.DataFrame, lon: Floats, lat: Floats) -> pd.Series:
    """Sixteen hex digits from each row's words and its 11 m cell.

    Rows that share both are told apart by their order from west to east, unless they share a spot.
    """
    hashes = np.zeros(len(texts), np.uint64)
    for _, values in texts.items():
        codes, distinct = values.factorize()
        hashes = _mix(hashes, np.array(list(map(_hash, distinct.tolist())), np.uint64)[codes])
    for degrees in (lon, lat):
        cells = np.floor((degrees + 180 - _CELL_OFFSET_DEGREES) / _CELL_DEGREES)
        hashes = _mix(hashes, cells.astype(np.uint64))
    hashes = _mix(hashes, _rank_in_cell(hashes, lon, lat))
    digits = np.frombuffer(hashes.astype(">u8").tobytes().hex().encode(), "S16")
    return pd.Series(pa.array(digits).cast(pa.string()), texts.index, dtype="str")


def _hash(text: str) -> int:
    digest = hashlib.blake2b(" ".join(folded_words(text)).encode(), digest_size=8).digest()
    return int.from_bytes(digest)


def _mix(hashes: Hashes, values: Hashes) -> Hashes:
    """One round of SplitMix64."""
    mixed = (hashes ^ values) + np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


def _rank_in_cell(hashes: Hashes, lon: Floats, lat: Floats) -> Hashes:
    ranks = np.zeros(len(hashes), np.uint64)
    shared = np.flatnonzero(pd.Series(hashes).duplicated(keep=False))
    x, y = (np.round(d[shared] / _SAME_SPOT_DEGREES + 0.25) for d in (lon, lat))
    order = np.lexsort((y, x, hashes[shared]))
    moved = np.r_[False, (np.diff(x[order]) != 0) | (np.diff(y[order]) != 0)][: len(order)]
    steps = pd.Series(np.cumsum(moved))
    ranks[shared[order]] = steps - steps.groupby(hashes[shared][order]).transform("first")
    return ranks
