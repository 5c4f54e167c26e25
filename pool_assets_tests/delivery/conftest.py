"""A strip of ground 800 m by 200 m, on which tests place pools and addresses in metres."""

from dataclasses import dataclass
from itertools import count

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from rasterio.transform import from_origin

from pool_assets.delivery.publish import deliver
from pool_assets.imagery import Imagery, open_imagery
from pool_assets.project.folder import Project
from pool_assets.project.ground import WGS84, reproject

UTM, EAST_M, NORTH_M = "EPSG:32611", 480_000, 3_770_000
MODEL = {
    "hash": "c0ffee",
    "name": "cycle_2",
    "threshold": 0.5,
    "labels": {"pools": 200},
    "precision": 0.96,
    "terms": "For evaluation only.",
}


@pytest.fixture(scope="session")
def strip_imagery(tmp_path_factory):
    """Red grows to the east and green to the north, so a picture tells where it was cut."""
    path = tmp_path_factory.mktemp("private-folder") / "strip.tif"
    rows, cols = np.mgrid[:400, :1600]
    bands = np.stack([30 + cols // 8, 230 - rows // 2, np.full_like(rows, 90)]).astype(np.uint8)
    transform = from_origin(EAST_M, NORTH_M + 200, 0.5, 0.5)
    with rasterio.open(path, "w", "GTiff", 1600, 400, 3, UTM, transform, "uint8") as raster:
        raster.write(bands)
    return open_imagery(str(path))


@dataclass
class Strip:
    project: Project
    imagery: Imagery

    def __post_init__(self):
        self.runs = count()
        self.configure()

    def configure(self, delivery="", east="", west=""):
        self.project.root.mkdir(exist_ok=True)
        self.project.settings_file.write_text(
            f"[delivery]\n{delivery}\n"
            f"[areas.east]\nimagery = '{self.imagery.rasters[0].path}'\n{east}\n"
            f"[areas.west]\nimagery = '{self.imagery.rasters[0].path}'\n{west}\n"
        )

    def suppress(self, text):
        (self.project.root / "opt_outs.csv").write_text(text)
        self.configure(east="suppress = ['opt_outs.csv']")

    @staticmethod
    def point(x, y=100):
        return reproject(shapely.Point(EAST_M + x, NORTH_M + y), UTM, WGS84)

    @staticmethod
    def box(west=0, east=800):
        return reproject(
            shapely.box(EAST_M + west, NORTH_M, EAST_M + east, NORTH_M + 200), UTM, WGS84
        )

    def ground(self, **states):
        """A coverage table from each state's (west, east)."""
        boxes = [self.box(*span) for span in states.values()]
        return gpd.GeoDataFrame({"state": list(states)}, geometry=boxes, crs=WGS84)

    def pool(self, x, number, y=100, **changes):
        """A pool surely linked to an address 15 m north of it."""
        at, home = self.point(x, y), self.point(x, y + 15)
        return {
            "pool_id": f"p{x}-{y}", "score": 0.9, "origin": "model",
            "verdict": "", "verdict_id": "",
            "address_id": f"a{number}", "number": str(number), "street": "Main Street", "unit": "",
            "city": "Redlands", "region": "CA", "postcode": "92373", "address_source": "town.csv",
            "lon": at.x, "lat": at.y, "address_lon": home.x, "address_lat": home.y,
            "link_method": "parcel", "link_confidence": 0.98, "link_status": "linked",
            "runner_up_id": "", "runner_up_address": "", "runner_up_confidence": np.nan,
            "property_type": "home", "review_reason": "", "geometry": at,
        } | changes  # fmt: skip

    def links(self, pools):
        return gpd.GeoDataFrame(pools or [self.pool(0, 0)], crs=WGS84).iloc[: len(pools)]

    def records(self, pools):
        """The address records of these pools."""
        links = self.links(pools)
        points = gpd.points_from_xy(links["address_lon"], links["address_lat"], crs=WGS84)
        return links.drop(columns=["address_lon", "address_lat"]).set_geometry(points)

    def deliver(self, *pools, area="east", **changes):
        arguments = {
            "links": self.links(list(pools)),
            "coverage": self.ground(covered=(0, 800)),
            "gaps": None,
            "boundary": self.box(),
            "imagery": self.imagery,
            "provenance": {"model": MODEL, "sources": {"addresses": "/home/analyst/town.csv"}},
            "fingerprint": f"run {next(self.runs)}",
        }
        return deliver(self.project, area, **arguments | changes)

    def latest(self, name="addresses.csv", area="east"):
        path = self.project.deliveries / area / "latest" / name
        return pd.read_csv(path, dtype=str, keep_default_na=False)


@pytest.fixture
def strip(project, strip_imagery):
    return Strip(project, strip_imagery)
