"""Geocoders as a user meets them: in `link`, and in a Dagster run."""

import csv
import time
from collections import Counter

import geopandas as gpd
import pandas as pd

from pool_assets.addresses.geocoders import forget_expired
from pool_assets.addresses.geocoders.store import DAY_S
from pool_assets.addresses.layers import load_address_layers
from pool_assets.pipeline.stages import out_of_date, run_area
from pool_assets_tests.addresses.geocoders.services import KEY, Gazetteer, google_status
from pool_assets_tests.addresses.geocoders.streets import TWENTY_POOLS, degrees, pools_at
from pool_assets_tests.pipeline.towns import add_town, delivered, deliveries


def choose_google(project, url, max_requests):
    project.root.mkdir(exist_ok=True)
    with project.settings_file.open("a") as file:
        file.write(
            f'\n[geocoder]\nprovider = "google"\ngoogle_url = "{url}"\n'
            f"requests_per_second = 1000\nmax_requests = {max_requests}\n"
        )


def test_link_asks_only_when_told_to_and_writes_what_is_pending(cli, project, server, tmp_path):
    pools, output = tmp_path / "pools.geojson", tmp_path / "links.csv"
    pools_at(TWENTY_POOLS).to_file(pools)
    assert "Choose a provider" in cli("link", pools, "--geocode", "-o", output).output

    server.routes[".*"] = Gazetteer(degrees(TWENTY_POOLS)).google
    choose_google(project, server.url, 5)
    assert cli("link", pools, "-o", output).exit_code == 2
    assert server.requests == []
    result = cli("link", pools, "--geocode", "-o", output)
    assert "$0.10" in result.output
    assert "15 pools are pending" in result.output
    with output.open() as file:
        statuses = Counter(row["link_status"] for row in csv.DictReader(file))
    assert statuses == {"linked": 5, "pending": 15}


def test_in_a_run_the_key_reaches_no_file_and_answers_expire(
    cli, project, server, small_town, monkeypatch
):
    add_town(project, small_town, addresses=None, buildings=str(small_town.buildings))
    choose_google(project, server.url, 1000)
    server.routes[".*"] = lambda _request: google_status("OVER_DAILY_LIMIT", f"Key {KEY} is over")
    result = cli("run")
    assert result.exit_code == 1
    assert "quota is spent" in result.output
    assert KEY not in result.output
    assert not deliveries(project)

    points = load_address_layers(addresses=small_town.addresses).addresses.get_coordinates()
    server.routes[".*"] = Gazetteer(points).google
    run_area(project, "town")
    assert len(delivered(project)) > len(gpd.read_file(small_town.truth)) / 2
    assert {row["address_source"] for row in delivered(project)} == {"google"}
    assert out_of_date(project, "town") == ""
    files = [file for file in project.root.rglob("*") if file.is_file()]
    assert any(b"quota is spent" in file.read_bytes() for file in files)
    assert not any(KEY.encode() in file.read_bytes() for file in files)

    later = time.time() + 29.5 * DAY_S
    monkeypatch.setattr(time, "time", lambda: later)
    forget_expired(project)
    for table in project.artefacts.root.rglob("links.parquet"):
        assert set(pd.read_parquet(table)["street"]) == {""}
    assert "expired" in out_of_date(project, "town")
    run_area(project, "town")
    assert "Elm Street" in set(
        project.artefacts.require("geocoded_addresses", "town").read("links")["street"]
    )
