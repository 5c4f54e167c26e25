import json

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from pool_assets.addresses.identity import record_ids
from pool_assets.addresses.layers import AddressLayers, load_address_layers
from pool_assets.addresses.text import PARTS
from pool_assets.project.errors import FormatVersionError, InputError
from pool_assets_tests.vectors.files import AREA, addresses, save

HERE = shapely.Point(-71.1312, 42.3539)
LOTS = [shapely.box(-71.132 + 0.001 * n, 42.353, -71.131 + 0.001 * n, 42.354) for n in range(3)]
US = ["12B", "N Main St", "4", "Allston", "MA", "02134"]
TABLES = {
    "OpenAddresses": (
        "LON,LAT,NUMBER,STREET,UNIT,CITY,DISTRICT,REGION,POSTCODE,ID,HASH",
        "-71.1312,42.3539,12B,N Main St,4,Allston,Suffolk,MA,02134,9,ab",
        US,
    ),
    "NAD": (
        "Add_Number,AddNum_Suf,AddNo_Full,St_PreDir,St_Name,St_PosTyp,StNam_Full,Unit,County,"
        "Inc_Muni,Post_City,State,Zip_Code,Longitude,Latitude",
        "12,B,12B,N,Main,St,N Main St,4,Suffolk,Allston,Not stated,MA,02134,-71.1312,42.3539",
        US,
    ),
    "a county's": (
        "X,Y,ADDR_NUM,PREDIR,STREET_NAME,STREET_TYPE,UNIT_NO,MUNICIPALITY,STATE,ZIP5",
        "-71.1312,42.3539,12B,N,Main,St,4,Allston,MA,2134",
        US,
    ),
    "one line": (
        "lng,lat,Full Address",
        '-71.1312,42.3539,"12B N Main St #4, Allston, MA 02134"',
        [*US[:2], "#4", *US[3:]],
    ),
    "numbered streets": (
        "lon,lat,number,street",
        "-114.1,51,1210,17 Avenue SW",
        ["1210", "17 Avenue SW", "", "", "", ""],
    ),
    "BAN": (
        "id;numero;rep;nom_voie;code_postal;code_insee;nom_commune;x;y;lon;lat;type_position",
        "01_1;12;bis;Rue de l'Église;1400;01001;L'Abergement;848241.1;6563021.3;4.92;46.15;entrée",
        ["12 bis", "Rue de l'Église", "", "L'Abergement", "", "01400"],
    ),
}


def layer(geometries, **columns):
    return gpd.GeoDataFrame(columns, geometry=geometries, crs=4326)


def parts(layers):
    return layers.addresses[list(PARTS)].values.tolist()


@pytest.mark.parametrize(("header", "row", "expected"), TABLES.values(), ids=TABLES)
def test_well_known_columns_are_recognised(tmp_path, header, row, expected):
    (tmp_path / "a.csv").write_text(f"{header}\n{row}", encoding="utf-8")
    assert parts(load_address_layers(addresses=tmp_path / "a.csv")) == [expected]


@pytest.mark.filterwarnings("ignore:Column names longer", "ignore:Normalized/laundered")
@pytest.mark.parametrize("form", ["geojson", "shp"])
def test_openstreetmap_tags_are_recognised_even_when_a_shapefile_cuts_them(tmp_path, form):
    tags = ("housenumber", "street", "unit", "city", "state", "postcode")
    frame = layer([LOTS[0]], **{f"addr:{tag}": [v] for tag, v in zip(tags, US, strict=True)})
    layers = load_address_layers(addresses=save(frame, tmp_path, form))
    assert parts(layers) == [US]
    assert layers.addresses.within(LOTS[0]).all()
    assert (layers.addresses.geom_type == "Point").all()


@pytest.mark.parametrize("form", ["parquet", "geojson", "geojsonl"])
def test_overtures_levels_give_the_city_and_region(tmp_path, form):
    levels = [{"value": "MA"}, {"value": "Boston"}]
    columns = {"number": ["1", "2"], "street": "A St", "postal_city": ["Allston", None]}
    frame = layer([HERE, HERE], **columns, address_levels=[levels, levels])
    file = tmp_path / f"a.{form}"
    if form == "parquet":
        frame.to_parquet(file)
    else:
        lines = "\n".join(map(json.dumps, frame.iterfeatures()))
        file.write_text(frame.to_json() if form == "geojson" else lines)
    homes = load_address_layers(addresses=file).addresses
    assert homes[["city", "region"]].values.tolist() == [["Allston", "MA"], ["Boston", "MA"]]


def test_other_columns_can_be_mapped_and_a_wrong_mapping_is_refused(tmp_path):
    file = tmp_path / "a.csv"
    file.write_text("Report\nE,N,HN,RD_NAME,street\n-71.13,42.35,12,Elm St,yes")
    columns = {"lon": "E", "lat": "N", "number": "hn", "addresses.street": "RD_NAME"}
    assert parts(load_address_layers(addresses=file, columns=columns))[0][:2] == ["12", "Elm St"]
    with pytest.raises(InputError, match=r"maps unit to 'APT', but.*'RD_NAME'"):
        load_address_layers(addresses=file, columns=columns | {"unit": "APT"})
    with pytest.raises(InputError, match="'RD_NAME' cannot be mapped"):
        load_address_layers(addresses=file, columns={"RD_NAME": "street"})


def test_a_table_is_joined_to_parcels_by_key_however_it_is_spelled(tmp_path):
    parcels = save(layer(LOTS, APN=["0171-053-12", "0171-053-13", None]), tmp_path, "gpkg")
    table = tmp_path / "roll.csv"
    table.write_text(
        "Parcel Number,Situs Address\n17105313.0,9 Oak Ct\n0171-053-12,7 Oak Ct\n5,1 Far Rd"
    )
    layers = load_address_layers(addresses=table, parcels=parcels)
    assert layers.addresses["parcel_key"].tolist() == ["0171-053-13", "0171-053-12"]
    assert shapely.within(layers.addresses.geometry, LOTS[1::-1]).all()
    assert layers.notes["addresses"]["left_out"] == {"no parcel of that key in the area": 1}
    assert layers.parcels["parcel_key"][2].startswith("lot-")

    table.write_text("apn,address\n5,1 Far Rd")
    with pytest.raises(InputError, match=r"No 'apn'.*such as '0171-053-12'"):
        load_address_layers(addresses=table, parcels=parcels)


def test_a_parcels_own_address_is_used_where_no_point_gives_one(tmp_path):
    situs = ["1 Oak Court", "2 Oak Court", "3 Oak Court"]
    lots = layer(LOTS, situs_address=situs, address="9 Owner Way", city="Miami", land_use="SFR")
    parcels = save(lots, tmp_path, "gpkg")
    alone = load_address_layers(parcels=parcels)
    assert alone.addresses["number"].tolist() == ["1", "2", "3"]
    assert set(alone.addresses["city"]) == {""}
    assert alone.addresses["parcel_key"].tolist() == alone.parcels["parcel_key"].tolist()

    at_the_gate = shapely.Point(-71.1305, 42.35299)
    points = layer([LOTS[0].centroid, at_the_gate], number=["1A", "2"], street="Oak Ct")
    both = load_address_layers(addresses=save(points, tmp_path, "csv"), parcels=parcels)
    assert both.addresses["number"].tolist() == ["1A", "2", "3"]
    assert both.addresses["address_source"].tolist() == ["layer.csv", "layer.csv", "layer.gpkg"]


def test_a_parcels_address_that_may_be_the_owners_is_not_used_unasked(tmp_path):
    parcels = save(layer(LOTS[:1], OWNER="A", ADDRESS=["9 Palm Way"]), tmp_path, "gpkg")
    with pytest.raises(InputError, match="may be the owner's"):
        load_address_layers(parcels=parcels)
    assert len(load_address_layers(parcels=parcels, columns={"address": "ADDRESS"}).addresses) == 1
    both = load_address_layers(parcels=parcels, addresses=save(addresses()[3:], tmp_path, "csv"))
    assert both.addresses["street"].tolist() == ["Far Road"]


def test_houses_just_outside_the_area_are_kept(tmp_path):
    beyond = [shapely.Point(-71.135, 42.36 + metres / 111_000) for metres in (200, 500)]
    file = save(layer(beyond, number=["1", "2"], street="A St"), tmp_path, "csv")
    assert load_address_layers(addresses=file, within=AREA).addresses["number"].tolist() == ["1"]


def test_ids_survive_reordering_another_format_and_another_crs(tmp_path):
    first = load_address_layers(addresses=save(addresses(), tmp_path, "csv")).addresses
    resaved = addresses()[::-1].to_crs(2249).assign(street=lambda t: t["street"].str.upper())
    again = load_address_layers(addresses=save(resaved, tmp_path, "shp")).addresses
    assert again["address_id"].tolist()[::-1] == first["address_id"].tolist()
    # Reviewers' choices are stored by ID, so a change here would lose them.
    assert first["address_id"][0] == "847c73e64eb519a4"


@given(st.lists(st.tuples(st.integers(0, 2000), st.integers(0, 2000)), min_size=1), st.randoms())
def test_the_same_text_has_one_id_for_each_spot(steps, random):
    def ids(steps):
        lon, lat = (np.array(steps) * 1e-6 + (-71.13, 42.35)).T
        found = record_ids(pd.DataFrame({"number": ["1"] * len(steps)}), lon, lat)
        return set(zip(steps, found, strict=True))

    pairs = ids(steps)
    assert len(pairs) == len(set(steps)) == len({name for _, name in pairs})
    assert ids(random.sample(steps, len(steps))) == pairs


def test_layers_are_saved_and_loaded(tmp_path):
    zones = save(layer([AREA], ZCTA5CE20=["02134"]), tmp_path, "gpkg")
    layers = load_address_layers(addresses=save(addresses(), tmp_path, "csv"), postcodes=zones)
    layers.save(tmp_path)
    back = AddressLayers.load(tmp_path)
    assert back.addresses.equals(layers.addresses)
    assert (back.postcodes["postcode"][0], back.parcels, back.notes) == (
        "02134",
        None,
        layers.notes,
    )
    (tmp_path / "layers.json").write_text('{"format_version": 99}')
    with pytest.raises(FormatVersionError):
        AddressLayers.load(tmp_path)


def test_the_real_towns_load_whole_and_without_the_answer_key(real_data):
    town = real_data / "san_roman" / "town.gpkg"
    layers = load_address_layers(addresses=town, parcels=town, buildings=town)
    assert [len(t) for t in (layers.addresses, layers.parcels, layers.buildings)] == [
        1505,
        1555,
        1989,
    ]
    assert not layers.addresses.isin(set(layers.parcels["parcel_key"])).any(axis=None)

    folder = real_data / "redlands"
    layers = load_address_layers(addresses=folder / "addresses.csv", streets=folder / "osm.gpkg")
    assert layers.addresses["address_id"].nunique() == 9303
    assert "secondary" in set(layers.streets["kind"])
