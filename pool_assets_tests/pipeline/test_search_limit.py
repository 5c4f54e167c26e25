"""A strip of land 1.2 km long, with a home and a pool at each end."""

import geopandas as gpd
import pandas as pd
import pytest
import rasterio
import shapely

from pool_assets.demo.drawing import draw_scene
from pool_assets.pipeline.stages import out_of_date, run_area
from pool_assets_tests.pipeline.towns import delivered

UTM, WEST_M, NORTH_M = "EPSG:32611", 480_000, 3_770_000
POOLS_M = (60, 1150)


@pytest.fixture
def add(cli, tmp_path):
    """`area add`, with an address beside each of the first `homes` pools."""
    pixels = draw_scene(256, 4096, [(x / 0.3, 128) for x in POOLS_M]).transpose(2, 0, 1)
    grid = {"crs": UTM, "transform": rasterio.Affine(0.3, 0, WEST_M, 0, -0.3, NORTH_M)}
    imagery = tmp_path / "strip.tif"
    with rasterio.open(imagery, "w", "GTiff", 4096, 256, 3, dtype="uint8", tiled=True, **grid) as f:
        f.write(pixels)
    pools = gpd.GeoSeries([shapely.Point(WEST_M + x, NORTH_M - 38) for x in POOLS_M], crs=UTM)
    gpd.GeoDataFrame({"APN": ["1-01", "1-02"]}, geometry=pools.buffer(25)).to_file(
        tmp_path / "parcels.gpkg"
    )
    (tmp_path / "roll.csv").write_text("APN,Pool\n1-01,1\n1-02,1\n")

    def add(homes, *options):
        places = pools.translate(12).to_crs(4326).get_coordinates().set_axis(["lon", "lat"], axis=1)
        places.assign(number=[1, 99], street="Elm St")[:homes].to_csv(tmp_path / "homes.csv")
        files = {"addresses": "homes.csv", "parcels": "parcels.gpkg", "roll": "roll.csv"}
        given = [f"--{role}={tmp_path / name}" for role, name in files.items()]
        return cli("area", "add", "town", "--imagery", imagery, *given, *options).output

    return add


def test_the_limit_is_suggested_only_where_it_saves_over_half(add):
    assert "--search-within 150" in add(1)
    assert "--search-within" not in add(2)
    assert "lack the postcode" in add(2)


def test_ground_far_from_any_address_is_not_searched_and_no_pool_there_is_gone(add, project):
    add(2, "--search-within", 100)
    run_area(project, "town")
    assert [row["number"] for row in delivered(project)] == ["1", "99"]

    assert "25% of the imagery" in add(1)
    assert out_of_date(project, "town") == "addresses changed"
    delivery = run_area(project, "town").metadata
    assert (delivery["homes"], delivery["gone"]) == (1, 0)
    assert next(gate["passed"] for gate in delivery["gates"] if gate["name"] == "coverage")
    latest = project.deliveries / "town/latest"
    ground = gpd.read_file(latest / "pools.gpkg", layer="coverage").to_crs(UTM).set_index("state")
    shares = (ground.area / ground.area.sum()).to_dict()
    assert shares == pytest.approx({"covered": 0.25, "not_searched": 0.75}, abs=0.01)
    roll = pd.read_csv(latest / "roll_comparison.csv", index_col="parcel_key")["roll_status"]
    assert roll.to_dict() == {"1-01": "on_roll", "1-02": "not_imaged"}

    add(2, "--unset", "search_within_m")
    delivery = run_area(project, "town").metadata
    assert (delivery["homes"], delivery["built"]) == (2, 0)


def test_a_limit_with_nothing_to_be_near_is_refused(cli, project, tiny_town):
    refused = cli("area", "add", "a", "--imagery", tiny_town.imagery, "--search-within", 100)
    assert "No imagery lies within 100 m of an address" in refused.output
    assert not project.settings_file.exists()
