import json
import sqlite3
import struct
from contextlib import closing

import geopandas as gpd
import numpy as np
import pyarrow as pa
import pyogrio
import pytest
import shapely

from pool_assets.project.errors import InputError
from pool_assets.vectors import features
from pool_assets.vectors.read import read_boundary, read_layer, source_signature
from pool_assets_tests.vectors.files import AREA, FORMATS, ROWS, addresses, pack, save

POINTS = np.array([row[:2] for row in ROWS])
LOT = shapely.box(-71.132, 42.353, -71.131, 42.354)
BOW_TIE = shapely.Polygon(np.array(LOT.exterior.coords)[[0, 2, 1, 3]])
STATE_PLANE_FEET = 2249


def shapes(*geometries, **columns):
    return gpd.GeoDataFrame(columns, geometry=list(geometries), crs=4326)


def assert_points(layer, expected=POINTS[:3]):
    assert layer.frame.crs == "EPSG:4326"
    np.testing.assert_allclose(layer.frame.get_coordinates(), expected, atol=1e-7, rtol=0)


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_gives_the_same_rows(tmp_path, form):
    layer = read_layer(save(addresses(), tmp_path, form), role="addresses", within=AREA)
    assert_points(layer)
    rows = layer.frame[["number", "street", "unit", "postcode"]].itertuples(index=False, name=None)
    assert list(rows) == [row[2:] for row in ROWS[:3]]
    assert layer.left_out == {"outside the area": 1}
    assert str(tmp_path) not in layer.source


@pytest.mark.parametrize("form", ["gpkg", "shp.zip", "geojson", "parquet"])
@pytest.mark.parametrize("crs", [STATE_PLANE_FEET, 3857])
def test_another_crs_is_reprojected(tmp_path, form, crs):
    file = save(addresses().to_crs(crs), tmp_path, form)
    assert_points(read_layer(file, role="labels", within=AREA))


@pytest.mark.parametrize("form", ["csv", "gpkg", "geojson", "geojsonl", "parquet"])
def test_a_layer_wholly_outside_is_refused(tmp_path, form):
    file, elsewhere = save(addresses(), tmp_path, form), shapely.box(2, 48, 3, 49)
    with pytest.raises(InputError, match=r"wholly outside.*longitude -71\.131"):
        read_layer(file, role="labels", within=elsewhere)
    assert read_layer(file, role="labels", within=elsewhere, allow_outside=True).frame.empty


@pytest.mark.parametrize("form", ["csv", "xlsx", "gpkg", "geojson", "geojsonl", "parquet"])
@pytest.mark.parametrize("west_by", [0, 46], ids=["still on Earth", "latitude past 90"])
def test_swapped_latitude_and_longitude_is_named(tmp_path, form, west_by):
    frame = addresses()
    frame.geometry = frame.translate(-west_by).transform(np.fliplr)
    file = save(frame, tmp_path, form.replace("geojsonl", "geojson"))
    if form == "geojsonl":
        file.write_text("\n".join(map(json.dumps, json.loads(file.read_bytes())["features"])))
    area = shapely.affinity.translate(AREA, -west_by)
    with pytest.raises(InputError, match="latitude and longitude swapped"):
        read_layer(file, role="addresses", within=area)


@pytest.mark.filterwarnings("ignore:'crs' was not provided")
@pytest.mark.parametrize("form", ["csv", "shp", "gpkg", "geojson"])
def test_projected_numbers_need_a_crs(tmp_path, form):
    frame = addresses().to_crs(STATE_PLANE_FEET).set_crs(None, allow_override=True)
    file = save(frame, tmp_path, form)
    with pytest.raises(InputError, match="not degrees, and no CRS"):
        read_layer(file, role="addresses", within=AREA)
    columns = {"crs": f"EPSG:{STATE_PLANE_FEET}"}
    assert_points(read_layer(file, role="addresses", within=AREA, columns=columns))
    with pytest.raises(InputError, match=r"CRS.*cannot be used"):
        read_layer(file, role="addresses", columns={"crs": "feet"})


def test_a_prj_beside_a_csv_gives_its_crs_and_degrees_need_none(tmp_path):
    projected = addresses().to_crs(STATE_PLANE_FEET)
    projected.get_coordinates().to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "a.prj").write_text(projected.crs.to_wkt("WKT1_ESRI"))
    assert_points(read_layer(tmp_path / "a.csv", role="addresses"), POINTS)

    file = save(addresses(), tmp_path, "shp")
    file.with_suffix(".prj").unlink()
    assert_points(read_layer(file, role="addresses", columns={"crs": "EPSG:2249"}), POINTS)


@pytest.mark.parametrize("spell", [shapely.to_wkt, lambda shape: shape.wkb_hex])
def test_a_csv_may_hold_shapes(tmp_path, spell):
    (tmp_path / "a.csv").write_text(f'APN,the_geom\n007,"{spell(LOT)}"\n008,unknown\n')
    layer = read_layer(tmp_path / "a.csv", role="parcels")
    assert layer.frame.to_dict("list") == {"APN": ["007"], "geometry": [LOT]}
    assert layer.left_out == {"missing or unreadable coordinates": 1}


@pytest.mark.parametrize("form", ["gpkg", "geojsonl"])
def test_polygons_are_repaired_flattened_and_counted(tmp_path, form):
    flat = shapely.Polygon([(-71.132, 42.353), (-71.131, 42.353), (-71.1315, 42.353)])
    labelled = shapely.GeometryCollection([LOT.centroid, LOT])
    outline = shapely.LineString(LOT.exterior.coords)
    frame = shapes(shapely.force_3d(LOT, 5), BOW_TIE, flat, None, LOT.centroid, labelled, outline)
    layer = read_layer(save(frame, tmp_path, form), role="parcels")
    assert (layer.frame.geometry.array.is_valid & ~layer.frame.has_z).all()
    np.testing.assert_allclose(shapely.area(layer.frame.geometry) / LOT.area, [1, 0.5, 1, 1])
    assert layer.repaired == 1
    assert layer.left_out == {
        "a polygon with no area": 1,
        "missing or unreadable coordinates": 1,
        "points where polygons are needed": 1,
    }


def test_arcs_become_segments(tmp_path):
    circle = struct.pack("<BIIBII10d", 1, 10, 1, 1, 8, 5, 0, 0, 1, 1, 2, 0, 1, -1, 0, 0)
    table = pa.table({"shape": [LOT.wkb, circle, None]})
    file = tmp_path / "a.gpkg"
    pyogrio.write_arrow(
        table, file, geometry_name="shape", geometry_type="Unknown", crs="EPSG:4326"
    )
    areas = shapely.area(read_layer(file, role="parcels").frame.geometry)
    np.testing.assert_allclose(areas, [LOT.area, np.pi], rtol=0.01)


def test_a_boundary_is_found_among_a_kmls_folders_and_in_a_lone_feature(tmp_path):
    ring = " ".join(f"{x},{y},0" for x, y in LOT.exterior.coords)
    marks = {
        "Pins": "<Point><coordinates>1,2</coordinates></Point>",
        "Untitled": "<Polygon><outerBoundaryIs><LinearRing>"
        f"<coordinates>{ring}</coordinates></LinearRing></outerBoundaryIs></Polygon>",
    }
    folders = "".join(
        f"<Folder><name>{n}</name><Placemark>{m}</Placemark></Folder>" for n, m in marks.items()
    )
    (tmp_path / "a.kml").write_text(f"<kml><Document>{folders}<Folder/></Document></kml>")
    assert read_boundary(tmp_path / "a.kml").equals(LOT)
    (tmp_path / "a.geojson").write_text(json.dumps(next(shapes(LOT).iterfeatures())))
    assert read_boundary(tmp_path / "a.geojson").equals(LOT)


def test_a_layer_of_the_wrong_shapes_is_refused(tmp_path):
    with pytest.raises(InputError, match="4 with points where polygons are needed"):
        read_boundary(save(addresses(), tmp_path, "geojson"))


def test_the_layer_is_chosen_by_role_or_by_name(tmp_path):
    file = tmp_path / "town.gpkg"
    for name, frame in {
        "Tax Parcels": shapes(LOT),
        "pts": addresses(),
        "pools": shapes(LOT),
    }.items():
        frame.to_file(file, layer=name)
    assert read_layer(file, role="parcels").source == "town.gpkg:Tax Parcels"
    assert read_layer(file, role="addresses").source == "town.gpkg:pts"
    assert read_layer(f"{file}:tax_parcels", role="buildings").source == "town.gpkg:Tax Parcels"
    with pytest.raises(InputError, match=r"not clear which layer.*'Tax Parcels'"):
        read_layer(file, role="buildings")
    with pytest.raises(InputError, match=r"no layer 'roads'.*'pts'"):
        read_layer(f"{file}:roads", role="streets")


def test_a_zip_of_several_shapefiles_has_layers(tmp_path):
    save(shapes(LOT), tmp_path, "shp", "parcels"), save(addresses(), tmp_path, "shp", "addresses")
    file = pack(tmp_path / "county.zip", list(tmp_path.iterdir()))
    assert len(read_layer(file, role="parcels").frame) == 1
    assert len(read_layer(f"{file}:addresses", role="labels").frame) == 4


@pytest.mark.parametrize("form", ["gpkg", "shp"])
def test_a_spatial_index_keeps_the_order_and_the_count(tmp_path, monkeypatch, form):
    monkeypatch.setattr(features, "_INDEX_FROM_ROWS", 0)
    xy = np.random.default_rng(0).uniform((-71.15, 42.34), (-71.12, 42.37), (2000, 2))
    frame = shapes(*shapely.points(xy), row=range(len(xy)))
    file = save(frame.to_crs(STATE_PLANE_FEET), tmp_path, form)
    layer = read_layer(file, role="addresses", within=AREA)
    inside = np.flatnonzero(frame.intersects(AREA))
    assert layer.frame["row"].tolist() == inside.tolist()
    assert list(layer.frame) == ["row", "geometry"]
    assert layer.left_out == {"outside the area": len(xy) - len(inside)}


def test_feature_lines_may_order_and_type_their_keys_freely(tmp_path):
    point = {"coordinates": [-71.13, 42.35], "type": "Point"}
    rows = [{"zip": 2134}] * 3000 + [{"zip": "02134", "unit": "B"}, None]
    lines = (json.dumps({"geometry": point, "properties": row, "type": "Feature"}) for row in rows)
    (tmp_path / "a.geojson").write_text("\r\n\r\n".join(lines))
    frame = read_layer(tmp_path / "a.geojson", role="addresses").frame
    assert frame[["zip", "unit"]].values[-3:].tolist() == [["2134", ""], ["02134", "B"], ["", ""]]


@pytest.mark.parametrize(
    "form", ["gpkg", "geojson", "geojsonl", "parquet", "xlsx", "csv.gz", "kmz"]
)
def test_a_file_that_is_cut_short_is_refused(tmp_path, form):
    file = save(addresses(), tmp_path, form)
    file.write_bytes(file.read_bytes()[: int(file.stat().st_size * 0.6)])
    with pytest.raises(InputError, match="cut short"):
        read_layer(file, role="addresses")


@pytest.mark.parametrize("part", [".shp", ".dbf"])
def test_a_shapefile_with_a_part_cut_short_is_refused(tmp_path, part):
    file = save(addresses(), tmp_path, "shp").with_suffix(part)
    file.write_bytes(file.read_bytes()[:-50])
    with pytest.raises(InputError, match="cut short"):
        read_layer(file.with_suffix(".shp"), role="addresses")


@pytest.mark.parametrize(
    ("name", "cause"), [("none.csv", "does not exist"), ("a.xls", "Save it as"), ("a.csv", "empty")]
)
def test_a_file_that_cannot_be_read_names_the_cause(tmp_path, name, cause):
    (tmp_path / "a.xls").write_text("x"), (tmp_path / "a.csv").write_text("")
    with pytest.raises(InputError, match=cause):
        read_layer(tmp_path / name, role="addresses")


def test_the_signature_follows_sidecars_and_unsaved_edits(tmp_path):
    shapefile, package = save(addresses(), tmp_path, "shp"), save(addresses(), tmp_path, "gpkg")
    before = source_signature(shapefile), source_signature(package)
    read_layer(shapefile, role="addresses"), read_layer(package, role="addresses")
    assert (source_signature(shapefile), source_signature(package)) == before
    shapefile.with_suffix(".prj").write_text("")
    assert source_signature(shapefile) != before[0]
    assert source_signature(package) == before[1]
    with closing(sqlite3.connect(package, isolation_level=None)) as qgis:
        qgis.execute("PRAGMA journal_mode = WAL")
        opened = source_signature(package)
        qgis.execute("DELETE FROM layer WHERE number = '7'")
        assert source_signature(package) != opened
        assert len(read_layer(package, role="addresses").frame) == 3
