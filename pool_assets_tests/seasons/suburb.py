"""The drawn suburb as a study area."""

import geopandas as gpd
import pandas as pd

from pool_assets.delivery.store import latest_delivery
from pool_assets.pipeline import stages
from pool_assets.pipeline.areas import add_area, revised_area
from pool_assets.pipeline.points_stage import pool_points
from pool_assets.pipeline.runner import AreaRun
from pool_assets.review.area import open_review
from pool_assets.review.verdicts import VerdictStore
from pool_assets_tests.seasons.flights import YARDS_M, place, write_flight, yards_of


class Suburb:
    """The house in yard N is number N + 1, on a lot of its own."""

    def __init__(self, project, folder):
        self.project, self.folder = project, folder
        self.verdicts = VerdictStore(project.verdicts_file)

    def addresses(self, street="Main Street", nudge_m=0, yards=range(16)):
        points = [place(YARDS_M[n][0] + nudge_m, YARDS_M[n][1] - 12 + nudge_m) for n in yards]
        table = pd.DataFrame(points, columns=["lon", "lat"]).assign(
            number=[n + 1 for n in yards], street=street, city="Town", region="CA", postcode=92373
        )
        table.to_csv(self.folder / "addresses.csv", index=False)
        lots = gpd.GeoSeries.from_xy(*zip(*(place(*YARDS_M[n]) for n in yards), strict=True))
        lots = lots.buffer(1.8e-4, cap_style="square").set_crs(4326)
        lots.to_frame("geometry").assign(parcel_id=list(yards)).to_file(self.folder / "lots.gpkg")
        return {"addresses": "addresses.csv", "parcels": "lots.gpkg"}

    def flight(self, year, offset_m=(0, 0), **looks):
        return write_flight(self.folder / f"flight-{year}.tif", offset_m, **looks)

    def revise(self, changes):
        area = revised_area(self.project, "town", changes, (), start=self.folder)
        add_area(self.project, "town", area)

    def follow(self, **changes):
        """The pools by yard, from a run that stops before linking and delivering."""
        self.revise(changes)
        with AreaRun(self.project, "town") as run:
            pools = run.build(pool_points).read("pools")
        return pools.set_axis(yards_of(pools.geometry.x, pools.geometry.y)).sort_index()

    def run(self, **changes):
        self.revise(changes)
        stages.run_area(self.project, "town")
        return latest_delivery(self.project, "town")

    def table(self, name):
        file = self.project.deliveries / "town" / "latest" / name
        return pd.read_csv(file, dtype=str, keep_default_na=False)

    def changes(self):
        rows = self.table("changes.csv").query("change != 'unchanged'")
        return {int(row.number) - 1: (row.change, row.pool_change) for row in rows.itertuples()}

    def pools(self):
        pools = latest_delivery(self.project, "town").read("pools")
        return pools.set_axis(yards_of(pools["lon"], pools["lat"])).sort_index()

    def say(self, entry):
        self.verdicts.record(
            "ana", [entry], imagery=open_review(self.project, "town").imagery.identity
        )
