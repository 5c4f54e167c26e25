"""How many of the pools called built or removed really were, on ground that nothing learned from.

    python benchmarks/change_accuracy.py [--model starter] [--without-earlier-imagery]

`--model` also takes a checkpoint's folder, and `--judge` another pair judge's.
"""

import os
import shutil
import tempfile
from collections import ChainMap
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations
from pathlib import Path

import click
import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio

from pool_assets.detector.model import SHIPPED_NAMES, Model
from pool_assets.detector.scan import scan
from pool_assets.imagery import open_imagery
from pool_assets.project.pairing import pair_nearest
from pool_assets.seasons.alignment import Alignment
from pool_assets.seasons.comparison import compare_flights
from pool_assets.seasons.flights import Flight
from pool_assets.seasons.ground import assemble, cells_round, cut_cells
from pool_assets.seasons.judge import JUDGE_FOLDER, PairJudge
from pool_assets.seasons.places import in_metres, places_of

DATA = Path(os.environ.get("POOL_ASSETS_DATA", Path(__file__).parents[2] / "shared" / "data"))
LABEL_REACH_M = 6.0
Case = tuple[str, Flight, Flight, pd.DataFrame]


def flight(source: Path, model: Model, is_deleted: bool = False) -> Flight:
    imagery = open_imagery(source)
    found = Flight.of_scan(scan(imagery, model), imagery)
    if not is_deleted:
        return found
    parts = cut_cells(imagery, np.unique(cells_round(places_of(found.marks))))
    return replace(found, pictures=partial(assemble, ChainMap(*parts)))


def naip(city: str, model: Model, is_deleted: bool) -> Iterator[Case]:
    folder = DATA / "naip_years"
    labels = pd.read_csv(folder / "pools.csv", keep_default_na=False).query("city == @city")
    years = sorted(folder.glob(f"{city}_20*"))
    flights = {year.name[-4:]: flight(year, model, is_deleted) for year in years}
    for first, second in combinations(flights, 2):
        states = labels.assign(before=labels[f"state_{first}"], after=labels[f"state_{second}"])
        yield city, flights[first], flights[second], states


def redlands(model: Model, work: Path, is_deleted: bool) -> Iterator[Case]:
    folder = DATA / "redlands"
    points = gpd.read_file(folder / "north_two_dates.geojson")
    labels = points.rename(columns={"state_earlier": "before", "state_later": "after"})
    labels = labels.assign(lon=points.geometry.x, lat=points.geometry.y)
    later = flight(folder / "north.tif", model)
    yield "redlands", flight(folder / "north_earlier.tif", model, is_deleted), later, labels

    copy = Path(shutil.copyfile(folder / "north_earlier.tif", work / "moved.tif"))
    units_per_m = 1 / open_imagery(copy).pixel_size_m
    with rasterio.open(copy, "r+", IGNORE_COG_LAYOUT_BREAK="YES") as raster:
        raster.transform *= rasterio.Affine.translation(3 * units_per_m, 4 * units_per_m)
    yield "redlands, 5 m off", flight(copy, model, is_deleted), later, labels


def counts(pools: pd.DataFrame, labels: pd.DataFrame) -> dict[str, int]:
    """Spas, and pools that are unsure in either flight, count neither way."""
    pools = pools[pools["compared"]]
    # The labels lie on one flight, and the pools on the later of each pair.
    on_labels = Alignment.between(places_of(pools), places_of(labels)).carry(places_of(pools))
    found = pair_nearest(in_metres(on_labels), in_metres(labels), LABEL_REACH_M)
    states = labels[["before", "after"]]
    ignored = (states.isin(["", "unsure"]).any(axis=1) | (labels["type"] == "spa")).to_numpy()
    absent = (states == "none").to_numpy()
    truth = np.select([absent.all(axis=1), *absent.T], ["", "built", "removed"], "")
    visible = (truth != "") & ~ignored & (states != "hidden").all(axis=1).to_numpy()

    scored = ~np.append(ignored, False)[found]
    called = pools["change"].isin(["built", "removed"]).to_numpy() & scored
    right = called & (pools["change"].to_numpy() == np.append(truth, "")[found])
    is_visible = np.append(visible, False)[found]
    unclear = (pools["change"] == "unclear").to_numpy()
    return {
        "called": called.sum(),
        "right": right.sum(),
        "real": visible.sum(),
        "found": (right & is_visible).sum(),
        "unclear": unclear.sum(),
        "real among unclear": (unclear & is_visible).sum(),
        "in one scan only": (pools["pool_chance"].notna() & scored).sum(),
    }


@click.command()
@click.option("--model", "model_name", default="starter")
@click.option("--without-earlier-imagery", is_flag=True, help="Judge from the register alone.")
@click.option("--judge", "folder", default=JUDGE_FOLDER, type=Path)
@click.option("--city", "cities", multiple=True, default=["claremont", "redlands"])
def main(model_name: str, without_earlier_imagery: bool, folder: Path, cities: list[str]) -> None:
    model = Model.shipped(model_name) if model_name in SHIPPED_NAMES else Model.load(model_name)
    judge, rows = PairJudge(model, folder=folder), []
    with tempfile.TemporaryDirectory() as work:
        for city in cities:
            cases = (
                redlands(model, Path(work), without_earlier_imagery)
                if city == "redlands"
                else naip(city, model, without_earlier_imagery)
            )
            for name, *flights, labels in cases:
                rows.append({"scene": name} | counts(compare_flights(*flights, judge), labels))
    table = pd.DataFrame(rows).groupby("scene").sum()
    table["precision"] = table["right"] / table["called"]
    table["recall"] = table["found"] / table["real"]
    click.echo(table.round(2).to_string())


if __name__ == "__main__":
    main()
