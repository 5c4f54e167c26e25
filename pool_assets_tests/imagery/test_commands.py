"""Imagery through the commands, as far as the delivery."""

import shutil

import pandas as pd
import pytest
import rasterio

from pool_assets.delivery.store import latest_delivery
from pool_assets.imagery import open_imagery
from pool_assets.pipeline.stages import run_area
from pool_assets_tests.imagery import servers
from pool_assets_tests.imagery.scenes import area, save
from pool_assets_tests.imagery.weather import blob, paint
from pool_assets_tests.pipeline.towns import add_town


def test_case_14_a_failing_tile_server_leaves_the_last_delivery(cli, project, server, tiny_town):
    town = tiny_town
    url = servers.serve_xyz(server, town.imagery) + "?key=SECRET"
    west, south, east, north = open_imagery(town.imagery).footprint.buffer(-5e-4).bounds
    box = f"--bbox={west},{south},{east},{north}"
    layers = "--addresses", town.addresses, "--parcels", town.parcels
    added = cli("area", "add", "town", "--imagery", url, box, *layers)
    assert "zoom 19" in added.output
    good = cli("run", "town")
    assert good.exit_code == 0, good.output
    delivered = latest_delivery(project, "town")

    servers.fail_a_third(server, (204, {}, b""))
    bad = cli("run", "town")

    assert bad.exit_code == 1
    assert server.url in bad.output
    assert latest_delivery(project, "town").name == delivered.name
    assert "SECRET" not in added.output + good.output + bad.output
    files = (path for path in project.root.rglob("*") if path.is_file())
    assert [path for path in files if b"SECRET" in path.read_bytes()] == [project.settings_file]


def test_the_same_bytes_make_no_delivery_and_pools_under_cloud_are_not_gone(
    project, tiny_town, tmp_path, caplog
):
    image = shutil.copy(tiny_town.imagery, tmp_path / "ortho.tif")
    add_town(project, tiny_town, imagery=str(image))
    run_area(project, "town")
    delivered = latest_delivery(project, "town").name

    shutil.copy(tiny_town.imagery, image).chmod(0o600)
    run_area(project, "town")
    assert latest_delivery(project, "town").name == delivered

    with rasterio.open(image) as file:
        cloudy = paint(file.read([1, 2, 3]), blob(file.shape, (450, 450), 330, 60), (240, 240, 242))
        grid = {"crs": file.crs, "transform": file.transform}
    save(image, cloudy, **grid)
    run_area(project, "town")
    assert "not covered" in caplog.text
    changes = latest_delivery(project, "town").folder / "changes.csv"
    # A link that was doubtful may now be sure, and so its home is new.
    kinds = set(pd.read_csv(changes, encoding="utf-8-sig")["change"])
    assert kinds - {"new"} == {"unchanged", "not_imaged"}


def test_detect_takes_a_services_layer(cli, server, cog, tmp_path):
    url = servers.serve_wms(server, cog, "1.3.0", "EPSG:3857", layers=("roads", "ortho"))
    command = [
        "detect",
        url,
        "--bbox",
        ",".join(map(str, area(10).bounds)),
        "-o",
        tmp_path / "a.csv",
    ]

    assert "has 2 layers" in cli(*command).output
    assert "6 pools" in cli(*command, "--layer", "ortho").output


@pytest.mark.parametrize("command", [["outline", "--target", "buildings"], ["prompt"]])
def test_an_output_never_replaces_the_imagery(cli, tmp_path, command):
    image = save(tmp_path / "flight" / "ortho.gpkg", driver="GPKG")
    before = image.read_bytes()
    assert "also an input" in cli(*command, image.parent, "-o", image).output
    assert image.read_bytes() == before
