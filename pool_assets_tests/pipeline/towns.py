"""The generated town as study areas, and their deliveries read back."""

import csv
import shutil
from dataclasses import astuple

import pandas as pd

from pool_assets.demo.town import Town
from pool_assets.pipeline.areas import add_area
from pool_assets.project.settings.area import AreaSettings


def add_town(project, town, name="town", **settings):
    files = {role: str(getattr(town, role)) for role in ("imagery", "addresses", "parcels")}
    add_area(project, name, AreaSettings(**files | settings))


def copy_town(town, folder):
    folder.mkdir()
    for path in astuple(town):
        shutil.copy(path, folder)
    return Town.at(folder)


def rename_streets(town):
    table = pd.read_csv(town.addresses, dtype=str)
    table.assign(STREET="Old " + table["STREET"]).to_csv(town.addresses, index=False)


def delivered(project, area="town", table="addresses.csv"):
    with (project.deliveries / area / "latest" / table).open(encoding="utf-8-sig") as file:
        # Without the one column that depends on when the delivery was made.
        return [
            {k: v for k, v in row.items() if k != "first_listed"} for row in csv.DictReader(file)
        ]


def deliveries(project, area="town"):
    return sorted((project.deliveries / area).glob("[0-9]*"))
