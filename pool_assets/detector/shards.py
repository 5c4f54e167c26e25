"""Shards: the units of a scan that are sent to workers, stored and reused."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import shapely

from pool_assets.detector import SCAN_VERSION
from pool_assets.detector.marks import MARK, Marks
from pool_assets.detector.model import Model
from pool_assets.imagery.coverage import Gaps
from pool_assets.imagery.tiles import Tile
from pool_assets.project.files import atomic_file, fingerprint

SHARD_PX = 16_384
FORMAT_VERSION = 2
_EVERY_SIDE = (True,) * 5
_BESIDE_PX = 4


@dataclass(frozen=True)
class Piece:
    """A tile, and whether the scan stops at its right and lower edges."""

    tile: Tile
    last_across: bool
    last_down: bool
    read_sides: tuple[bool, ...] = _EVERY_SIDE
    """Whether context is read to the left, above, above left, to the right and below."""


@dataclass(frozen=True)
class Shard:
    """Neighbouring tiles of one raster, row by row."""

    pieces: tuple[Piece, ...]

    def file_name(self, model: Model) -> str:
        tiles = [
            (p.tile.window.flatten(), p.last_across, p.last_down, shapely.to_wkb(p.tile.owned))
            + (p.read_sides,) * (p.read_sides != _EVERY_SIDE)
            for p in self.pieces
        ]
        signature = self.pieces[0].tile.raster.signature
        return fingerprint(FORMAT_VERSION, SCAN_VERSION, model.hash, signature, tiles) + ".parquet"


@dataclass(frozen=True)
class Findings:
    """Marks in longitude and latitude, and the ground that could not be seen."""

    marks: Marks
    gaps: list[Gaps]
    errors: list[str]

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(
            np.concatenate([part.marks for part in parts]),
            [gaps for part in parts for gaps in part.gaps],
            [error for part in parts for error in part.errors],
        )

    def save(self, path: Path) -> None:
        from pyarrow import parquet, table

        gaps = json.dumps([[part.wkb_hex for part in pair] for pair in self.gaps])
        columns = {name: self.marks[name] for name in MARK.names or ()}
        with atomic_file(path) as scratch:
            parquet.write_table(table(columns, metadata={"gaps": gaps}), scratch)

    @classmethod
    def load(cls, path: Path) -> Self | None:
        """None if the shard has to be scanned, as its file is missing or damaged."""
        from pyarrow import parquet

        try:
            stored = parquet.ParquetFile(path).read()
        except (OSError, ValueError):
            return None
        marks = np.zeros(len(stored), MARK)
        for name in stored.column_names:
            marks[name] = stored[name].to_numpy()
        gaps = json.loads(stored.schema.metadata[b"gaps"])
        return cls(marks, [tuple(shapely.from_wkb(pair)) for pair in gaps], [])


def make_shards(tiles: Sequence[Tile], *, enclosed: bool = False) -> list[Shard]:
    """Group tiles by a grid that the raster fixes, so that a new boundary reuses inner shards.

    If they are `enclosed`, no context is read from ground that none of them covers.
    """
    planned = shapely.STRtree([tile.footprint for tile in tiles]) if enclosed else None
    corners = {(id(t.raster), t.window.col_off, t.window.row_off) for t in tiles}
    groups = defaultdict(list)
    for tile in tiles:
        raster = id(tile.raster)
        left, top, width, height = tile.window.flatten()
        last_across = (raster, left + width, top) not in corners
        last_down = (raster, left, top + height) not in corners
        sides = _EVERY_SIDE if planned is None else _sides_beside(tile, planned)
        groups[raster, top // SHARD_PX, left // SHARD_PX].append(
            Piece(tile, last_across, last_down, sides)
        )
    return [Shard(tuple(pieces)) for pieces in groups.values()]


def _sides_beside(tile: Tile, planned: shapely.STRtree) -> tuple[bool, ...]:
    left, top, width, height = tile.window.flatten()
    x, y = (
        np.array([start, start, start + length, start + length]) + np.tile([-1, 1], 2) * _BESIDE_PX
        for start, length in ((left, width), (top, height))
    )
    # A line just outside each side, in the order of `read_sides`.
    cols, rows = (
        x[[[0, 0], [1, 2], [0, 0], [3, 3], [1, 2]]],
        y[[[1, 2], [0, 0], [0, 0], [1, 2], [3, 3]]],
    )
    lines = shapely.linestrings(*tile.raster.to_crs(cols, rows))
    touched = planned.query(lines, "intersects")[0].tolist()
    return tuple(side in touched for side in range(len(lines)))
