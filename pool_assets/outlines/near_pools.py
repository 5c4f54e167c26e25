"""Footprints round the pools alone, so that the work follows the pools and not the area."""

from collections.abc import Mapping
from dataclasses import replace

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from pool_assets.imagery import Imagery
from pool_assets.outlines.model import Outliner
from pool_assets.outlines.sweep import Pieces, grounds_for, outline_windows, whole_objects
from pool_assets.outlines.windows import Ground, Window
from pool_assets.project.files import fingerprint
from pool_assets.project.ground import WGS84, reproject

REACH_M = 60.0
# Smaller windows waste less round a lone pool, and more on their margins in a suburb.
WINDOW_PX, MARGIN_PX = 288, 16
# Linking needs the houses but not their exact walls. The networks are trained down to about this
# scale, which has a third of the pixels and can be read from an overview.
COARSER = 1.75


def buildings_near(
    imagery: Imagery,
    pools: gpd.GeoDataFrame,
    model: Outliner,
    boundary: shapely.Geometry | None = None,
    *,
    layers: Mapping[str, gpd.GeoDataFrame] = {},
    device: str = "auto",
    earlier: pd.DataFrame | None = None,
) -> tuple[gpd.GeoDataFrame, pd.DataFrame]:
    """The footprints within reach of a pool, and a table of what each window showed.

    Given that table as `earlier`, a later call looks only at windows that are new or changed.
    """
    model = replace(model, pixel_m=COARSER * model.pixel_m)
    known = {} if earlier is None else {row["key"]: row for row in earlier.to_dict("records")}
    found = [gpd.GeoDataFrame({"score": [], "area_m2": []}, geometry=[], crs=WGS84)]
    rows = []
    for ground in grounds_for(imagery, model, boundary, layers):
        points = shapely.centroid(reproject(pools.geometry.to_numpy(), pools.crs, ground.crs))
        shapely.prepare(ground.area)
        points = points[shapely.intersects(ground.area, points)]
        if not len(points):
            continue
        windows = _windows_round(points, ground, model)
        parts = {key: _restored(known[key]) for key in windows if key in known}
        new = {key: window for key, window in windows.items() if key not in parts}
        seen = outline_windows(
            ground, model, [*new.values()], device, margin_px=MARGIN_PX, strict=False
        )
        parts.update(zip(new, seen, strict=True))
        rows += [_stored(key, parts[key]) for key in windows if parts[key].was_read]
        buildings = whole_objects(ground, model, [parts[key] for key in windows])
        shapes = reproject(buildings.geometry.to_numpy(), WGS84, ground.crs)
        near = shapely.STRtree(points).query(shapes, "dwithin", REACH_M)[0]
        found.append(buildings.iloc[np.unique(near)])
    return pd.concat(found, ignore_index=True), pd.DataFrame(rows)


def _windows_round(points: np.ndarray, ground: Ground, model: Outliner) -> dict[str, Window]:
    """Windows on a grid that no pool moves, each under a name for all that decides its pieces."""
    side_m = WINDOW_PX * model.pixel_m
    places = shapely.get_coordinates(points)
    steps_m = np.linspace(-REACH_M, REACH_M, 2 + int(2 * REACH_M / side_m))
    cells = [(places + np.array([x, y])) // side_m for x in steps_m for y in steps_m]
    corners = (np.unique(np.concatenate(cells), axis=0) + np.array([0, 1])) * side_m
    drawn = [fingerprint(*shapely.to_wkb(layer.geometries)) for layer in ground.layers]
    view = fingerprint(ground.imagery.signature, model.hash, ground.crs, drawn)
    windows = (Window(west, north, WINDOW_PX, model.pixel_m) for west, north in corners.tolist())
    return {fingerprint(view, window): window for window in windows}


def _stored(key: str, pieces: Pieces) -> dict[str, object]:
    shapes = {name: shapely.to_wkb(getattr(pieces, name)) for name in ("shapes", "believed")}
    return {"key": key, "scores": pieces.scores, "at_seam": pieces.at_seam, **shapes}


def _restored(row: dict) -> Pieces:
    shapes, believed = shapely.from_wkb(row["shapes"]), shapely.from_wkb(row["believed"])
    return Pieces(shapes, row["scores"].astype(float), row["at_seam"].astype(bool), believed)
