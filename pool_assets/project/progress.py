"""Telling people what is going on: progress bars, and the product's log."""

import logging
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any

from tqdm import tqdm

PROGRESS_LOGGER = __name__
LOG_EVERY_S = 15


class _Bar(tqdm):
    """Drawn on a terminal, and logged now and then for those who follow a run elsewhere."""

    # Shared, so that a long series of short bars is reported too.
    logged_s = monotonic()

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        if msg is None and monotonic() - _Bar.logged_s >= LOG_EVERY_S:
            _Bar.logged_s = monotonic()
            line = self.format_meter(**self.format_dict | {"ncols": 0})
            logging.getLogger(PROGRESS_LOGGER).info(line)
        return sys.stderr.isatty() and super().display(msg, pos)


# tqdm's own lock is for several processes, and would start one more to track it.
_Bar.set_lock(threading.RLock())


def progress_bar(
    items: Iterable[Any] | None, label: str, *, total: float | None = None, unit: str = "it"
) -> tqdm:
    """A bar for work that lasts. Quick work shows none."""
    return _Bar(items, desc=label, total=total, unit=unit, delay=0.5, leave=False)


@contextmanager
def forwarding_logs(receive: Callable[[logging.LogRecord], None]) -> Iterator[None]:
    """Pass on what the product's modules log, from any thread."""

    class Forwarder(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            receive(record)

    logger, handler = logging.getLogger("pool_assets"), Forwarder()
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
