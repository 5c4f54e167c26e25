"""Writes marks and cells for QGIS, and keeps a copy by which to tell later what was edited."""

import re
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import geopandas as gpd
import numpy as np
import pandas as pd

from pool_assets.project.errors import InputError
from pool_assets.project.files import atomic_file, atomic_folder, read_versioned, write_json
from pool_assets.project.folder import Project
from pool_assets.review.area import ReviewArea
from pool_assets.vectors.geopackage import add_layer

FORMAT_VERSION = 1
_MARK_FIELDS = [
    "mark_id",
    "verdict",
    "reason",
    "type",
    "condition",
    "score",
    "export_id",
    "geometry",
]
_CELL_FIELDS = ["cell", "checked", "rank", "reviewer", "export_id", "geometry"]


@dataclass(frozen=True)
class Export:
    """What went out, as of one revision of the verdicts."""

    export_id: str
    area: str
    reviewer: str
    revision: int
    imagery: str
    threshold: float
    marks: gpd.GeoDataFrame
    cells: gpd.GeoDataFrame

    @classmethod
    def load(cls, project: Project, export_id: str) -> Self:
        folder = _folder(project, export_id)
        if not re.fullmatch(r"x[0-9a-f]+", export_id) or not folder.is_dir():
            raise InputError(
                f"This file was not exported from the project in {project.root}. "
                "Give its own project with --project."
            )
        facts = read_versioned(folder / "export.json", FORMAT_VERSION)
        marks, cells = (gpd.read_parquet(folder / f"{name}.parquet") for name in ("marks", "cells"))
        return cls(**facts, marks=marks, cells=cells)

    def save(self, project: Project) -> None:
        facts = {**vars(self), "format_version": FORMAT_VERSION}
        with atomic_folder(_folder(project, self.export_id)) as folder:
            for name in ("marks", "cells"):
                facts.pop(name).to_parquet(folder / f"{name}.parquet")
            write_json(folder / "export.json", facts)


def export_work(area: ReviewArea, path: Path, reviewer: str = "") -> Export:
    """Write one reviewer's cells, or all of them, with the pools and unsure marks in them."""
    if path.suffix.lower() != ".gpkg":
        raise InputError(f"Work goes to QGIS as a GeoPackage, so end {path.name} in .gpkg")
    if path.exists():
        raise InputError(f"{path} exists, and may hold edits. Write to another file.")
    revision, cells, marks = area.store.revision(), area.grid(), area.marks()
    if reviewer:
        cells = cells[cells["reviewer"] == reviewer]
    if cells.empty:
        raise InputError(
            f"'{reviewer}' has no cells. Run: pool-assets grid {area.name} --share NAME,NAME"
        )
    marks = marks[marks["is_pool"] | (marks["verdict"] == "unsure")]
    marks = marks.iloc[np.unique(marks.sindex.query(cells.geometry, predicate="intersects")[1])]
    export_id = f"x{uuid.uuid4().hex[:12]}"
    export = Export(
        *(export_id, area.name, reviewer, revision, area.imagery.identity, area.threshold),
        marks=marks.reset_index(drop=True).assign(mark_id=range(1, len(marks) + 1)),
        cells=cells.reset_index(drop=True).assign(checked=cells["status"].to_numpy() == "checked"),
    )
    export.save(area.project)
    with atomic_file(path) as scratch:
        for layer, frame, fields, shape in (
            ("cells", export.cells, _CELL_FIELDS, "MultiPolygon"),
            ("marks", export.marks.round({"score": 3}), _MARK_FIELDS, "Point"),
        ):
            add_layer(scratch, layer, frame.assign(export_id=export_id)[fields], shape)
        add_layer(scratch, "layer_styles", _styles())
    return export


def _styles() -> pd.DataFrame:
    """The table from which QGIS takes each layer's symbols and form."""
    layers = ["cells", "marks"]
    return pd.DataFrame(
        {
            "f_table_catalog": "",
            "f_table_schema": "",
            "f_table_name": layers,
            "f_geometry_column": "geom",
            "styleName": layers,
            "styleQML": [Path(__file__).with_name(f"{name}.qml").read_text() for name in layers],
            "styleSLD": "",
            "useAsDefault": True,
            "description": "",
            "owner": "",
            "ui": "",
            "update_time": pd.Timestamp.now("UTC"),
        }
    )


def _folder(project: Project, export_id: str) -> Path:
    return project.root / "exports" / export_id
