"""Ground with known pools, on which to try the review queue. Chips are laid out as one raster."""

import math
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
import shapely

DATA = Path(os.environ.get("POOL_ASSETS_DATA", Path(__file__).parents[2] / "shared" / "data"))
_CRS, _WEST, _NORTH = "EPSG:32632", 500_000, 4_800_000
_GAP_PX = 32
Shapes = Callable[[Path, int, int], Iterable[shapely.Geometry]]


@dataclass(frozen=True)
class Scene:
    """Marks on the `uncounted` count neither way: they are spas, or pools that are not visible."""

    imagery: Path
    pools: gpd.GeoDataFrame
    uncounted: gpd.GeoDataFrame | None = None


def north(work: Path) -> Scene:
    folder = DATA / "redlands"
    return Scene(folder / "north.tif", gpd.read_file(folder / "north_pools.geojson"))


def cannes(work: Path) -> Scene:
    def boxes(chip: Path, width: int, height: int) -> Iterable[shapely.Geometry]:
        labels = DATA / "cannes" / "labels" / f"{chip.stem}.txt"
        for line in labels.read_text().splitlines() if labels.exists() else ():
            x, y, w, h = np.array(line.split()[1:], float) * [width, height, width, height]
            yield shapely.box(x - w / 2, y - h / 2, x + w / 2, y + h / 2)

    chips = sorted((DATA / "cannes" / "images").glob("*.jpg"))
    return Scene(work / "cannes.tif", _lay_out(chips, 512, 0.2, work / "cannes.tif", boxes))


def belo_horizonte(work: Path) -> Scene:
    def outlines(chip: Path, width: int, height: int) -> Iterable[shapely.Geometry]:
        mask = cv2.imread(str(chip.with_suffix(".png")), cv2.IMREAD_GRAYSCALE)
        boxes = cv2.connectedComponentsWithStats(mask)[2][1:]
        return (shapely.box(x, y, x + w, y + h) for x, y, w, h, _ in boxes)

    chips, target = sorted((DATA / "belo_horizonte").glob("*.jpg")), work / "belo_horizonte.tif"
    return Scene(target, _lay_out(chips, 1024, 0.1, target, outlines))


def ucmerced(work: Path, numbers: range = range(55, 70)) -> Scene:
    """Harbours, car parks, courts and 18 other kinds of land. No model trains on 55 to 69."""
    folder, target = DATA / "open_chips", work / "ucmerced.tif"
    known = pd.read_csv(folder / "pools.csv")
    chips = [
        chip for chip in sorted(folder.glob("ucmerced/*.jpg")) if int(chip.stem[-2:]) in numbers
    ]

    def points(chip: Path, width: int, height: int) -> Iterable[shapely.Geometry]:
        return shapely.points(known[known["file"] == f"ucmerced/{chip.name}"][["x", "y"]])

    pools = _lay_out(chips, 256, 0.3, target, points)
    known = known.set_index("file").loc[lambda k: k.index.isin(f"ucmerced/{c.name}" for c in chips)]
    known = known.sort_index(kind="stable")
    return _counted(target, pools, known["type"], known["state"])


def naip(work: Path, city: str = "claremont") -> Scene:
    known = pd.read_csv(DATA / "naip_years" / "pools.csv")
    known = known[(known["city"] == city) & (known["state_2020"] != "none")]
    pools = gpd.GeoDataFrame(geometry=gpd.points_from_xy(known["lon"], known["lat"]), crs=4326)
    return _counted(DATA / "naip_years" / f"{city}_2020", pools, known["type"], known["state_2020"])


SCENES = {scene.__name__: scene for scene in (north, cannes, belo_horizonte, ucmerced, naip)}


def _counted(imagery: Path, pools: gpd.GeoDataFrame, types: pd.Series, states: pd.Series) -> Scene:
    uncounted = ((types == "spa") | states.isin(["hidden", "unsure"])).to_numpy()
    return Scene(imagery, pools[~uncounted], pools[uncounted])


def _lay_out(
    chips: list[Path], side_px: int, pixel_m: float, target: Path, shapes_px: Shapes
) -> gpd.GeoDataFrame:
    across, step = math.ceil(len(chips) ** 0.5), side_px + _GAP_PX
    sheet = np.zeros((across * step, across * step, 3), np.uint8)
    shapes = []
    for number, chip in enumerate(chips):
        top, left = (step * place for place in divmod(number, across))
        pixels = cv2.imread(str(chip))[:side_px, :side_px, ::-1]
        height, width = pixels.shape[:2]
        sheet[top : top + height, left : left + width] = pixels.clip(min=1)
        shapes += [shapely.affinity.translate(s, left, top) for s in shapes_px(chip, width, height)]
    transform = rasterio.Affine(pixel_m, 0, _WEST, 0, -pixel_m, _NORTH)
    size = {"width": len(sheet), "height": len(sheet), "count": 3, "dtype": "uint8"}
    with rasterio.open(
        target, "w", crs=_CRS, transform=transform, nodata=0, tiled=True, **size
    ) as out:
        out.write(sheet.transpose(2, 0, 1))
    placed = gpd.GeoSeries(shapes, crs=_CRS).affine_transform(transform.to_shapely())
    return gpd.GeoDataFrame(geometry=placed.to_crs(4326))
