"""The validation grid: H3 cells, ranked by what checking them is worth, shared among reviewers."""

from collections import Counter
from collections.abc import Mapping, Sequence

import geopandas as gpd
import h3
import numpy as np
import pandas as pd
import shapely

from pool_assets.project.errors import LimitError
from pool_assets.project.ground import WGS84, Floats, area_km2
from pool_assets.review.queue import doubt

DEFAULT_RESOLUTION = 9
MAX_CELLS = 200_000
# A cell counts as checked although rounding, or a boundary saved again, leaves a sliver over.
CHECKED_SHARE = 0.999
_EQUAL_AREA = "EPSG:6933"


def build_grid(
    boundary: shapely.Geometry,
    candidates: gpd.GeoDataFrame,
    threshold: float,
    *,
    population: gpd.GeoDataFrame | None = None,
    addresses: gpd.GeoDataFrame | None = None,
    resolution: int = DEFAULT_RESOLUTION,
    imaged: shapely.Geometry | None = None,
) -> gpd.GeoDataFrame:
    """Cells cut to the boundary, best first: `cell`, `rank`, `population`, `doubt`, `priority`.

    People are counted from polygons with a `population` column, else an address counts as one.
    A cell's priority is the mean of its percentiles by people and by doubt. Percentiles keep one
    block of flats, which has many people and few pools, from outranking every street of gardens.
    Cells with no `imaged` ground are left out, as they show nothing to check.
    """
    grid = _cells(boundary, resolution)
    if imaged is not None and not imaged.is_empty:
        grid = grid.iloc[np.sort(grid.sindex.query(imaged, "intersects"))].reset_index(drop=True)
    if population is not None:
        grid["population"] = _people(grid, population)
    else:
        grid["population"] = 0.0 if addresses is None else sum_by_cell(grid, addresses)
    grid["doubt"] = sum_by_cell(grid, candidates, doubt(candidates, threshold))
    grid["priority"] = grid[["population", "doubt"]].rank(pct=True).mean(axis=1)
    grid = grid.sort_values(["priority", "cell"], ascending=[False, True], ignore_index=True)
    grid.insert(1, "rank", grid.index + 1)
    return grid


def sum_by_cell(
    grid: gpd.GeoDataFrame, points: gpd.GeoDataFrame, weights: Floats | None = None
) -> Floats:
    """How many of the points, or how much of their weight, each cell holds."""
    cell, point = points.sindex.query(grid.geometry, predicate="intersects")
    return np.bincount(cell, None if weights is None else weights[point], len(grid)).astype(float)


def add_progress(
    grid: gpd.GeoDataFrame,
    marks: gpd.GeoDataFrame,
    checked: gpd.GeoDataFrame,
    assignments: Mapping[str, str],
) -> gpd.GeoDataFrame:
    """The grid with `reviewer`, `pools`, `verdicts` and `status` (to_do, started or checked)."""
    grid = grid.assign(
        reviewer=[assignments.get(cell, "") for cell in grid["cell"]],
        pools=sum_by_cell(grid, marks, marks["is_pool"].to_numpy(float)).astype(int),
        verdicts=sum_by_cell(grid, marks, (marks["verdict"] != "").to_numpy(float)).astype(int),
    )
    done = _checked_share(grid, checked) >= CHECKED_SHARE
    grid["status"] = np.select([done, grid["verdicts"] > 0], ["checked", "started"], "to_do")
    return grid


def share_out(grid: pd.DataFrame, reviewers: Sequence[str]) -> dict[str, str]:
    """Give out the unchecked cells of a grid with progress, and return those that change hands.

    A team that is the same, and in which all still have work, keeps its cells. Otherwise the open
    cells are evened out with the fewest moves: started cells are the last to move, and each
    reviewer gets good and poor ones.
    """
    cells = grid[grid["status"] != "checked"]
    known = cells["reviewer"].isin(reviewers)
    if set(reviewers) == set(cells["reviewer"]):
        return {}
    held = Counter(cells["reviewer"][known])
    least, extra = divmod(len(cells), len(reviewers))
    busiest_first = sorted(reviewers, key=lambda name: -held[name])
    quota = {name: least + (place < extra) for place, name in enumerate(busiest_first)}

    loose = [cells[~known]]
    for name in reviewers:
        if (surplus := held[name] - quota[name]) > 0:
            own = cells[cells["reviewer"] == name]
            untouched = own[own["status"] == "to_do"]
            spare = untouched if len(untouched) >= surplus else own
            loose.append(spare.iloc[(2 * np.arange(surplus) + 1) * len(spare) // (2 * surplus)])
    # Each reviewer's turns are spread evenly from the best loose cell to the worst.
    turns = sorted(
        ((turn + 0.5) / (quota[name] - held[name]), place, name)
        for place, name in enumerate(reviewers)
        for turn in range(quota[name] - held[name])
    )
    best_first = pd.concat(loose).sort_values("rank")["cell"]
    return {cell: name for cell, (_, _, name) in zip(best_first, turns, strict=True)}


def team_progress(grid: pd.DataFrame) -> pd.DataFrame:
    """For each reviewer ("" for nobody): `cells`, `started`, `checked` and `verdicts`."""
    counts = grid[["reviewer", "verdicts"]].assign(
        cells=1, started=grid["status"] == "started", checked=grid["status"] == "checked"
    )
    return counts.groupby("reviewer", as_index=False).sum()


def _cells(boundary: shapely.Geometry, resolution: int) -> gpd.GeoDataFrame:
    count = area_km2(boundary) / h3.average_hexagon_area(resolution, "km^2")
    if count > MAX_CELLS:
        raise LimitError(
            f"The validation grid would have {count:,.0f} cells, and the limit is {MAX_CELLS:,}. "
            f"Set review.cell_resolution below {resolution}, or split the area."
        )
    parts = shapely.get_parts(boundary)
    names = sorted(
        {
            cell
            for part in parts[shapely.area(parts) > 0]
            for cell in h3.h3shape_to_cells_experimental(
                h3.geo_to_h3shape(part), resolution, "overlap"
            )
        }
    )
    rings = [h3.cell_to_boundary(cell) for cell in names]
    corners = np.array([corner for ring in rings for corner in ring])[:, ::-1]
    owners = np.repeat(np.arange(len(rings)), [len(ring) for ring in rings])
    shapes = shapely.polygons(shapely.linearrings(corners, indices=owners))
    shapely.prepare(boundary)
    on_edge = ~shapely.contains(boundary, shapes)
    # A buffer of nothing drops the lines and points that a grazing edge leaves.
    shapes[on_edge] = shapely.buffer(shapely.intersection(shapes[on_edge], boundary), 0)
    grid = gpd.GeoDataFrame({"cell": names}, geometry=shapes, crs=WGS84)
    return grid[shapely.area(shapes) > 0].reset_index(drop=True)


def _people(grid: gpd.GeoDataFrame, population: gpd.GeoDataFrame) -> Floats:
    """Each polygon's people, spread evenly over it."""
    cells, sources = (frame.geometry.to_crs(_EQUAL_AREA) for frame in (grid, population))
    cell, source = sources.sindex.query(cells, predicate="intersects")
    shared = shapely.area(shapely.intersection(cells.array[cell], sources.array[source]))
    density = np.nan_to_num(population["population"].to_numpy(float) / sources.area.to_numpy())
    return np.bincount(cell, shared * density[source], len(grid)).astype(float)


def _checked_share(grid: gpd.GeoDataFrame, checked: gpd.GeoDataFrame) -> Floats:
    """Measured on the ground, so that it holds when the cell size or the boundary changes."""
    shapes, ground = grid.geometry.to_numpy(), checked.geometry.to_numpy()
    share = pd.Series(shapely.to_wkb(shapes)).isin(shapely.to_wkb(ground)).to_numpy(float).copy()
    rest = np.flatnonzero(share == 0)
    cell, check = checked.sindex.query(shapes[rest], predicate="intersects")
    overlapping = ~shapely.touches(shapes[rest[cell]], ground[check])
    for row, checks in pd.Series(check[overlapping]).groupby(rest[cell[overlapping]]):
        covered = shapely.intersection(shapes[row], shapely.union_all(ground[checks]))
        share[row] = covered.area / shapes[row].area
    return share
