"""Progress bars, drawn only on a terminal and only for work that lasts."""

from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress_bar(
    items: Iterable[Any] | None, label: str, *, total: float | None = None, unit: str = "it"
) -> tqdm:
    return tqdm(items, desc=label, total=total, unit=unit, disable=None, delay=0.5, leave=False)
