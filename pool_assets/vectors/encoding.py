"""Turning a file's bytes into text."""

import io
import math
from collections.abc import Iterator
from typing import IO

import charset_normalizer

from pool_assets.project.errors import LimitError
from pool_assets.vectors import limits

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "cp1252"]
_BLOCK_BYTES = 2**16


def text_encoding(file: IO[bytes]) -> str:
    """UTF-8, UTF-16 or Windows-1252, judged on the first part of the file that can tell."""
    match = charset_normalizer.from_bytes(
        _first_accented_block(file),
        cp_isolation=_ENCODINGS,
        threshold=math.inf,
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise UnicodeError
    return match.encoding


def _first_accented_block(file: IO[bytes]) -> bytes:
    """A state's addresses do not fit in memory, and their first accent may be far down."""
    while (block := file.read(_BLOCK_BYTES)).isascii() and block and b"\0" not in block:
        pass
    while not block[-2:].isascii() and len(block) < 2 * _BLOCK_BYTES and (rest := file.read(2)):
        block += rest
    return block


def text_lines(file: IO[bytes], encoding: str, label: str) -> Iterator[str]:
    """Lines with their ends, and without a byte-order mark."""
    text = io.TextIOWrapper(file, encoding=encoding, newline="")
    while line := text.readline(limits.MAX_LINE_BYTES):
        if len(line) == limits.MAX_LINE_BYTES:
            raise LimitError(
                f"{label} has a line past the limit of {limits.MAX_LINE_BYTES // limits.MEGABYTE} "
                "MB. Save large shapes as GeoPackage."
            )
        # Fixed-width exports pad cells with NULs, but a line that starts with one is no text.
        if "\0" in line[:2] and line.strip("\0"):
            raise UnicodeError
        yield line.removeprefix("\ufeff").replace("\0", "")
