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


@dataclass(frozen=True)
class Piece:
    """A tile, and whether the scan stops at its right and lower edges."""

    tile: Tile
    last_across: bool
    last_down: bool


@dataclass(frozen=True)
class Shard:
    """Neighbouring tiles of one raster, row by row."""

    pieces: tuple[Piece, ...]

    def file_name(self, model: Model) -> str:
        tiles = [
            (p.tile.window.flatten(), p.last_across, p.last_down, shapely.to_wkb(p.tile.owned))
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


def make_shards(tiles: Sequence[Tile]) -> list[Shard]:
    """Group tiles by a grid that the raster fixes, so that a new boundary reuses inner shards."""
    corners = {(id(t.raster), t.window.col_off, t.window.row_off) for t in tiles}
    groups = defaultdict(list)
    for tile in tiles:
        raster = id(tile.raster)
        left, top, width, height = tile.window.flatten()
        last_across = (raster, left + width, top) not in corners
        last_down = (raster, left, top + height) not in corners
        groups[raster, top // SHARD_PX, left // SHARD_PX].append(
            Piece(tile, last_across, last_down)
        )
    return [Shard(tuple(pieces)) for pieces in groups.values()]
