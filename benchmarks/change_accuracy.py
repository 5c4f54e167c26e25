"""How many of the pools called built or removed really were, on ground that nothing learned from.

python benchmarks/change_accuracy.py [--model starter] [--without-earlier-imagery]
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import click
import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio

from pool_assets.detector.model import Model
from pool_assets.detector.scan import scan
from pool_assets.imagery import open_imagery
from pool_assets.project.pairing import pair_nearest
from pool_assets.seasons.alignment import Alignment, in_metres
from pool_assets.seasons.comparison import compare_flights
from pool_assets.seasons.flights import Flight, places_of
from pool_assets.seasons.history import begin
from pool_assets.seasons.training.examples import LABEL_REACH_M, SCORING_CITY

DATA = Path(os.environ.get("POOL_ASSETS_DATA", Path(__file__).parents[2] / "shared" / "data"))
YEARS = (2016, 2018, 2020)
Case = tuple[str, Flight, Flight, pd.DataFrame]


def flight(source: Path, model: Model) -> Flight:
    imagery = open_imagery(source)
    return Flight.of_scan(scan(imagery, model), imagery, model.hash)


def claremont(model: Model) -> Iterator[Case]:
    folder = DATA / "naip_years"
    labels = pd.read_csv(folder / "pools.csv", keep_default_na=False).query("city == @SCORING_CITY")
    flights = {year: flight(folder / f"{SCORING_CITY}_{year}", model) for year in YEARS}
    for first, second in combinations(YEARS, 2):
        states = labels.assign(before=labels[f"state_{first}"], after=labels[f"state_{second}"])
        yield "Claremont", flights[first], flights[second], states


def redlands(model: Model, work: Path) -> Iterator[Case]:
    folder = DATA / "redlands"
    points = gpd.read_file(folder / "north_two_dates.geojson")
    labels = points.rename(columns={"state_earlier": "before", "state_later": "after"})
    labels = labels.assign(lon=points.geometry.x, lat=points.geometry.y)
    later = flight(folder / "north.tif", model)
    yield "Redlands", flight(folder / "north_earlier.tif", model), later, labels

    copy = Path(shutil.copyfile(folder / "north_earlier.tif", work / "moved.tif"))
    units_per_m = 1 / open_imagery(copy).pixel_size_m
    with rasterio.open(copy, "r+", IGNORE_COG_LAYOUT_BREAK="YES") as raster:
        raster.transform *= rasterio.Affine.translation(3 * units_per_m, 4 * units_per_m)
    yield "Redlands, 5 m off", flight(copy, model), later, labels


def counts(pools: pd.DataFrame, labels: pd.DataFrame) -> dict[str, int]:
    """Spas, and pools that are unsure in either flight, count neither way."""
    pools = pools[pools["compared"]]
    # The labels lie on one flight, and the pools on the later of each pair.
    on_labels = Alignment.between(places_of(pools), places_of(labels)).carry(places_of(pools))
    found = pair_nearest(in_metres(on_labels), in_metres(places_of(labels)), LABEL_REACH_M)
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
        "in one scan only": (pools["other_picture"].map(bool) & scored).sum(),
    }


@click.command()
@click.option("--model", "model_name", default="starter")
@click.option("--without-earlier-imagery", is_flag=True, help="Judge from the register alone.")
def main(model_name: str, without_earlier_imagery: bool) -> None:
    model, rows = Model.shipped(model_name), []
    with tempfile.TemporaryDirectory() as work:
        for name, earlier, later, labels in (*claremont(model), *redlands(model, Path(work))):
            if without_earlier_imagery:
                earlier = replace(begin(earlier), imagery=None)
            rows.append({"scene": name} | counts(compare_flights(earlier, later, model), labels))
    table = pd.DataFrame(rows).groupby("scene").sum()
    table["precision"] = table["right"] / table["called"]
    table["recall"] = table["found"] / table["real"]
    click.echo(table.round(2).to_string())


if __name__ == "__main__":
    main()
