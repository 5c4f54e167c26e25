"""Reads a GeoPackage that QGIS has saved, and tells how it differs from what was exported."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from pool_assets.project.errors import InputError
from pool_assets.project.folder import Project
from pool_assets.project.ground import ELLIPSOID
from pool_assets.review.edits import Edit
from pool_assets.review.entries import DUPLICATE, REASONS, TRAITS
from pool_assets.review.qgis.exports import Export
from pool_assets.vectors.names import find_column, plain_name
from pool_assets.vectors.read import read_layer

# Less than a pixel: what a change of CRS, or a slip of the mouse, does.
LEAST_MOVE_M = 0.25

_YES, _NO = ("yes", "y", "true", "t", "1"), ("no", "n", "false", "f", "0")
_VERDICTS = {
    "": "",
    "unsure": "unsure",
    **dict.fromkeys(("pool", *_YES), "pool"),
    **dict.fromkeys(("notpool", "notapool", "nopool", *_NO), "not_pool"),
}
_TICKS = dict.fromkeys(("", *_NO), False) | dict.fromkeys(("checked", "done", "x", *_YES), True)
_REASONS = {plain_name(reason): reason for reason in (*REASONS, DUPLICATE)}


@dataclass(frozen=True)
class EditedFile:
    """`edits` include the confirmation of each mark left standing in a newly checked cell."""

    export: Export
    saved_at: str
    edits: list[Edit]
    checks: dict[str, bool]


def read_edited(project: Project, path: Path) -> EditedFile:
    saved_at = _saved_at(path)
    cells, marks = (read_layer(f"{path}:{name}", role=name).frame for name in ("cells", "marks"))
    export_ids = set(_text(cells, "export_id", "cells")) - {""}
    if len(export_ids) != 1:
        raise InputError(f"The `cells` layer of {path} must hold the cells of exactly one export.")
    export = Export.load(project, export_ids.pop())

    ticks = _meanings(cells, "checked", "cells", _TICKS, "true or false")
    ticked = pd.Series(ticks).groupby(_text(cells, "cell", "cells").to_numpy()).all()
    before = export.cells.set_index("cell")["checked"]
    checks = {cell: bool(now) for cell, now in ticked.items() if before.get(cell, now) != now}
    newly_checked = export.cells[export.cells["cell"].map(checks).eq(True)]
    inside = export.marks.sindex.query(newly_checked.geometry, predicate="intersects")[1]
    return EditedFile(export, saved_at, _edits(export.marks, marks, set(inside)), checks)


def _edits(before: gpd.GeoDataFrame, after: gpd.GeoDataFrame, checked: set[int]) -> list[Edit]:
    after = after.explode(ignore_index=True)
    lon, lat = shapely.get_coordinates(shapely.centroid(after.geometry.to_numpy())).T
    ids = pd.to_numeric(_text(after, "mark_id", "marks"), errors="coerce")
    rows = pd.Index(before["mark_id"]).get_indexer(ids)
    origins = before[["lon", "lat"]].reindex(rows).to_numpy()
    now = pd.DataFrame(
        {
            "row": rows,
            "lon": lon,
            "lat": lat,
            "moved_m": ELLIPSOID.inv(origins[:, 0], origins[:, 1], lon, lat)[2],
            "verdict": _meanings(after, "verdict", "marks", _VERDICTS, "pool, not_pool or unsure"),
            **{trait: _corrections(before, after, rows, trait) for trait in TRAITS},
            "reason": _text(after, "reason").map(lambda text: _REASONS.get(plain_name(text), "")),
        }
    ).sort_values("moved_m", kind="stable")
    # A pasted copy carries its original's ID. The nearer of the two is the original.
    now.loc[now["row"].duplicated(), "row"] = -1

    places, verdicts = before[["lon", "lat"]].to_numpy().tolist(), before["verdict"].tolist()
    gone = np.setdiff1d(np.arange(len(before)), now["row"])
    edits = [Edit(place=places[row], verdict="delete") for row in gone]
    for mark in now.itertuples():
        said: dict[str, Any] = {
            "verdict": mark.verdict or "pool",
            "reason": mark.reason if mark.verdict == "not_pool" else "",
            **{trait: getattr(mark, trait) for trait in TRAITS},
        }
        if mark.row < 0:
            edits.append(Edit(place=(mark.lon, mark.lat), **said))
        elif mark.moved_m >= LEAST_MOVE_M and mark.verdict != "not_pool":
            edits.append(Edit(place=places[mark.row], moved_to=(mark.lon, mark.lat), **said))
        elif (
            mark.verdict not in ("", verdicts[mark.row])
            or (mark.row in checked and not verdicts[mark.row])
            or mark.type
            or mark.condition
        ):
            edits.append(Edit(place=places[mark.row], **said))
    return edits


def _corrections(
    before: pd.DataFrame, after: pd.DataFrame, rows: np.ndarray, trait: str
) -> np.ndarray:
    """Each mark's type or condition, where it is not what was exported."""
    if trait not in before and find_column(list(after.columns), [trait]) is None:
        return np.full(len(after), "")
    known = {plain_name(value): value for value in ("", *TRAITS[trait])}
    now = np.array(_meanings(after, trait, "marks", known, " or ".join(TRAITS[trait])), object)
    return np.where(now == before.reindex(rows, columns=[trait])[trait].to_numpy(object), "", now)


def _text(frame: pd.DataFrame, name: str, needed_in: str = "") -> pd.Series:
    column = find_column(list(frame.columns), [name])
    if column is not None:
        return frame[column].astype("str").fillna("").str.strip()
    if needed_in:
        raise InputError(f"The `{needed_in}` layer has lost its `{name}` field. Put it back.")
    return pd.Series("", frame.index, dtype="str")


def _meanings[Meaning](
    frame: pd.DataFrame, name: str, layer: str, known: dict[str, Meaning], expected: str
) -> list[Meaning]:
    texts = _text(frame, name, layer)
    words = {text: plain_name(text.removesuffix(".0")) for text in texts.unique()}
    for text, word in words.items():
        if word not in known or (text and not word):
            raise InputError(
                f"In the `{layer}` layer, `{name}` is {text[:40]!r}. Make it {expected}, "
                "or leave it empty."
            )
    return [known[words[text]] for text in texts]


def _saved_at(path: Path) -> str:
    """When QGIS last saved an edit. Unlike the file's own time, copying leaves this alone."""
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=rw", uri=True)) as package:
            return package.execute("SELECT max(last_change) FROM gpkg_contents").fetchone()[0]
    except sqlite3.DatabaseError as error:
        raise InputError(
            f"{path} is not a GeoPackage that can be read ({error}). "
            "Give a file that `pool-assets qgis export` wrote."
        ) from None
