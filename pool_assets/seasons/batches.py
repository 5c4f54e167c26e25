"""Shares the cutting of many pictures among threads."""

import math

import numpy as np

from pool_assets.networks.runtime import core_count
from pool_assets.project.ground import Floats
from pool_assets.project.pairing import Indexes

_MOST_THREADS = 8


def thread_count() -> int:
    return min(core_count(), _MOST_THREADS)


def batches(where: Floats, most: int = 512) -> list[Indexes]:
    """The places' rows in groups of neighbours, so that few blocks of imagery are decoded twice.

    There are enough groups for every thread to have one.
    """
    most = min(most, math.ceil(len(where) / thread_count()))

    def halved(rows: Indexes) -> list[Indexes]:
        if len(rows) <= most:
            return [rows]
        longer_axis = np.ptp(where[rows], axis=0).argmax()
        first, second = np.array_split(rows[np.argsort(where[rows, longer_axis], kind="stable")], 2)
        return halved(first) + halved(second)

    return halved(np.arange(len(where))) if len(where) else []
