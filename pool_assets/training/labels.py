"""An area's labels: its label file and its reviewers' verdicts, as one table."""

from collections import Counter
from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from pool_assets.detector.marks import CLASSES
from pool_assets.evaluation.points import score_points
from pool_assets.imagery import Imagery
from pool_assets.project.errors import InputError, LimitError
from pool_assets.project.ground import WGS84, area_km2, earth_centred_m, local_crs
from pool_assets.project.pairing import pair_nearest
from pool_assets.project.settings.area import AreaSettings
from pool_assets.review.verdicts import VerdictStore
from pool_assets.vectors.names import find_column, plain_name
from pool_assets.vectors.read import read_layer

COLUMNS = ["label", "origin", "verdict_id", "reviewer", *CLASSES, "geometry"]
MAX_CHECKED_KM2 = 10_000
_LONGEST_POOL_M = 250
_CLEARANCE_M = 5
_LABELS = {"pool": "pool", "notpool": "not_pool", "notapool": "not_pool", "unsure": "unsure"}
_YES = ("checked", "done", "true", "yes", "y", "1", "10")  # 1.0 is "10" as a plain name


@dataclass(frozen=True)
class AreaLabels:
    """`marks` has a `label` of pool or not_pool. On `checked` ground, all else is background."""

    marks: gpd.GeoDataFrame
    checked: shapely.Geometry
    left_out: dict[str, int]


def read_area_labels(
    area: AreaSettings,
    imagery: Imagery,
    boundary: shapely.Geometry,
    verdicts: VerdictStore,
    *,
    trust_earlier_checks: bool = False,
) -> AreaLabels:
    """What a person drew or judged, or left standing on checked ground, inside the boundary."""
    left_out: Counter[str] = Counter()
    cells = verdicts.checked_ground(boundary)
    # A pool dug since the check would be taught as background.
    current = cells["imagery"].isin(["", imagery.identity]) | trust_earlier_checks
    left_out["cells checked on other imagery"] = int((~current).sum())
    ground = boundary & imagery.footprint
    drawn = _read_checked(area.checked, ground) if area.checked else shapely.Polygon()
    checked = (cells[current].union_all() | drawn) & ground
    if (checked_km2 := area_km2(checked)) > MAX_CHECKED_KM2:
        raise LimitError(
            f"The checked ground covers {checked_km2:,.0f} km², and the limit is "
            f"{MAX_CHECKED_KM2:,}. Give only the ground on which every pool is labelled."
        )

    judged = verdicts.pool_verdicts(boundary).rename(columns={"verdict": "label"})
    # A pool that was green in one flight may be clear in the next.
    judged["condition"] = judged["condition"].where(
        judged["imagery"].isin(["", imagery.identity]), ""
    )
    judged = judged.rename(columns={"source": "origin"})[COLUMNS]
    marks = judged
    if area.labels:
        marks = _merge(_read_file(area.labels, ground, drawn, left_out), judged)
    unsure = marks["label"] == "unsure"
    left_out["unsure or disputed"] = int(unsure.sum())
    checked = clear_of(checked, marks[unsure])
    return AreaLabels(marks[~unsure].reset_index(drop=True), checked, dict(+left_out))


def centres(marks: gpd.GeoDataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The longitude and latitude of the middle of each mark's box."""
    west, south, east, north = shapely.bounds(marks.geometry.to_numpy()).reshape(-1, 4).T
    return (west + east) / 2, (south + north) / 2


def clear_of(ground: shapely.Geometry, marks: gpd.GeoDataFrame) -> shapely.Geometry:
    """The polygons of `ground`, less the marks and a few metres round each."""
    if len(marks) and not ground.is_empty:
        boxes_m = marks.to_crs(local_crs(*ground.centroid.coords[0])).envelope
        ground -= boxes_m.buffer(_CLEARANCE_M, 2).to_crs(WGS84).union_all()
    parts = shapely.get_parts(shapely.get_parts(ground))
    return shapely.MultiPolygon(list(parts[shapely.area(parts) > 0]))


def _read_checked(source: str, within: shapely.Geometry) -> shapely.Geometry:
    ground = read_layer(source, role="checked", within=within).frame
    if column := find_column(list(ground.columns), ("checked", "status")):
        ground = ground[_plain(ground[column]).isin(_YES)]
    return ground.union_all()


def _read_file(
    source: str, within: shapely.Geometry, checked: shapely.Geometry, left_out: Counter[str]
) -> gpd.GeoDataFrame:
    layer = read_layer(source, role="labels", within=within)
    left_out.update(layer.left_out)
    rows = layer.frame.explode(ignore_index=True)
    west, south, east, north = shapely.bounds(rows.geometry.to_numpy()).reshape(-1, 4).T
    lengths_m = np.linalg.norm(earth_centred_m(west, south) - earth_centred_m(east, north), axis=1)
    if lengths_m.max(initial=0) > _LONGEST_POOL_M:
        row = lengths_m.argmax()
        raise InputError(
            f"{layer.source} has a shape {lengths_m[row]:,.0f} m across, at {west[row]:.5f}, "
            f"{south[row]:.5f}: too large for a pool. If it is checked ground, move it to a layer "
            "of its own and give that as `checked`."
        )

    said = pd.Series("", rows.index)
    if column := find_column(list(rows.columns), ("verdict",)):
        said = _plain(rows[column])
        if unknown := sorted(set(said) - {"", *_LABELS}):
            raise InputError(
                f"{layer.source} has the verdict '{unknown[0]}'. "
                "Use pool, not_pool or unsure, or leave it empty."
            )
    # A row with a score came from a model, and is a label only once a person has looked at it.
    column = find_column(list(rows.columns), ("score",))
    proposed = rows[column].notna() & (said == "") if column else pd.Series(False, rows.index)
    unchecked = proposed & ~shapely.intersects_xy(checked, *centres(rows))
    left_out["a model's marks on unchecked ground"] = int(unchecked.sum())
    marks = gpd.GeoDataFrame(
        {
            "label": said.map(_LABELS).fillna("pool"),
            "origin": np.where(proposed, "file, from a model", "file"),
            "verdict_id": "",
            "reviewer": "",
            **{name: _classes(rows, name) for name in CLASSES},
        },
        geometry=rows.geometry,
    )[~unchecked]
    repeated = marks.geometry.normalize().to_wkb().duplicated()
    left_out["drawn twice"] = int(repeated.sum())
    return marks[~repeated]


def _classes(rows: gpd.GeoDataFrame, name: str) -> pd.Series | str:
    """A `type` or `condition` column's values, however they are spelt. Any others are unknown."""
    column = find_column(list(rows.columns), (name,))
    known = {plain_name(each): each for each in CLASSES[name]}
    return _plain(rows[column]).map(known).fillna("") if column else ""


def _merge(drawn: gpd.GeoDataFrame, judged: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """A pool in both keeps its drawn shape. Where the two disagree, neither is believed."""
    drawn, judged = drawn.copy(), judged.copy()
    drawn_pool, judged_pool = drawn["label"] == "pool", judged["label"] == "pool"
    agreed = score_points(judged[judged_pool], drawn[drawn_pool])
    unconfirmed = drawn.index[drawn_pool][~agreed.claimed]
    for file_rows, verdict_rows in (
        (unconfirmed, judged.index[judged["label"] == "not_pool"]),
        (drawn.index[drawn["label"] == "not_pool"], judged.index[judged_pool][~agreed.hit]),
    ):
        disputed = score_points(judged.loc[verdict_rows], drawn.loc[file_rows])
        drawn.loc[file_rows[disputed.claimed], "label"] = "unsure"
        judged = judged.drop(verdict_rows[disputed.hit])
    repeats = judged_pool.index[judged_pool][agreed.hit]
    confirmed = drawn[drawn_pool][agreed.claimed]
    said_m, drawn_m = (earth_centred_m(*centres(m)) for m in (judged.loc[repeats], confirmed))
    corrected = confirmed.index[pair_nearest(said_m, drawn_m, _LONGEST_POOL_M)]
    for name in CLASSES:
        said = judged.loc[repeats, name].to_numpy()
        drawn.loc[corrected[said != ""], name] = said[said != ""]
    return pd.concat([drawn, judged.drop(repeats)], ignore_index=True)


def _plain(values: pd.Series) -> pd.Series:
    return values.astype("string").fillna("").map(plain_name)
