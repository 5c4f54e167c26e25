import csv
import subprocess
import sys

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
import pytest

from pool_assets.project.errors import InputError
from pool_assets.vectors.read import read_layer
from pool_assets.vectors.write import write_csv, write_layer, write_points
from pool_assets_tests.vectors.files import addresses

SUFFIXES = ["csv", "geojson", "gpkg", "parquet", "shp"]


@pytest.mark.parametrize("suffix", [*SUFFIXES, "kml"])
def test_a_layer_reads_back(tmp_path, suffix):
    frame = addresses().assign(fid="repeated")
    write_layer(frame, tmp_path / f"a.{suffix}")
    back = read_layer(tmp_path / f"a.{suffix}", role="addresses").frame
    assert back["postcode"].tolist() == frame["postcode"].tolist()
    assert back.geom_equals_exact(frame, 1e-7).all()


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("count", [0, 2])
def test_points_read_back_and_replace_earlier_ones(tmp_path, suffix, count):
    path, score = tmp_path / f"found.{suffix}", np.float32([0.9, np.nan])[:count]
    for _ in range(2):
        write_points(path, np.array([1.5, 2])[:count], np.array([3.5, 4])[:count], {"score": score})
        frame = read_layer(path, role="pools").frame
        assert frame.get_coordinates().values.tolist() == [[1.5, 3.5], [2, 4]][:count]
        np.testing.assert_allclose(frame.get("score", []), score)


def test_points_are_written_without_pandas(tmp_path):
    script = (
        "import sys, numpy as np; from pool_assets.vectors.write import write_points\n"
        "for s in ('csv', 'geojson'): write_points(f'a.{s}', np.ones(1), np.ones(1), {})\n"
        "assert 'pandas' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert gpd.read_file(tmp_path / "a.geojson").crs == "EPSG:4326"


def test_a_geopackage_keeps_its_other_layers(tmp_path):
    path = tmp_path / "work.gpkg"
    write_layer(addresses(), path, layer="mine")
    write_points(path, np.ones(1), np.ones(1), {})
    write_layer(addresses().head(2), path)
    counts = {n: pyogrio.read_info(path, layer=n)["features"] for n, _ in pyogrio.list_layers(path)}
    assert counts == {"mine": 4, "work": 2}


def test_case_18_text_that_looks_like_a_formula_stays_text(tmp_path):
    streets = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", " =1", "<script>", "-12.5", None]
    write_csv(pd.DataFrame({"street": streets, "lon": -71.5}), tmp_path / "a.csv")
    with (tmp_path / "a.csv").open() as file:
        rows = list(csv.DictReader(file))
    expected = ["'=1+1", "'+cmd|x", "'-2+3", "'@SUM(A1)", "' =1", "<script>", "-12.5", ""]
    assert [row["street"] for row in rows] == expected
    assert {row["lon"] for row in rows} == {"-71.5"}


def test_a_failed_write_leaves_the_old_file(tmp_path):
    write_layer(addresses(), tmp_path / "a.shp")
    mixed = addresses()
    mixed.loc[3, "geometry"] = mixed.geometry[3].buffer(1)
    with pytest.raises(InputError, match="could not be written"):
        write_layer(mixed, tmp_path / "a.shp")
    with pytest.raises(InputError, match=r"\.gpkg"):
        write_layer(mixed, tmp_path / "a.doc")
    assert len(gpd.read_file(tmp_path / "a.shp")) == 4
    assert {file.stem for file in tmp_path.iterdir()} == {"a"}
