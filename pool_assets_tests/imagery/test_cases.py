"""The awkward kinds of imagery, each through to the pools that are found."""

import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from rasterio.control import GroundControlPoint
from rasterio.enums import ColorInterp

from pool_assets.imagery import open_imagery
from pool_assets.project.errors import InputError
from pool_assets.project.ground import area_km2
from pool_assets.project.settings.imagery import ImagerySettings
from pool_assets_tests.imagery import servers
from pool_assets_tests.imagery.scenes import (
    GRID,
    POOLS_PX,
    SIDE_PX,
    UTM,
    area,
    assert_pools_at,
    find_pools,
    places,
    save,
    save_vrt,
    suburb,
    warped,
)

ROWS, COLS = np.indices((SIDE_PX, SIDE_PX))
DEPTHS = {
    "8 bits in uint16": lambda values: values.astype(np.uint16),
    "11 bits": lambda values: values.astype(np.uint16) * 8,
    "16 bits": lambda values: values.astype(np.uint16) * 257,
    "far above zero": lambda values: values.astype(np.uint16) * 12 + 7700,
    "signed bytes": lambda values: (values.astype(np.int16) - 128).astype(np.int8),
    "signed": lambda values: values.astype(np.int16) * 40,
    "hazy sensor": lambda values: (
        values * [[[3]], [[4]], [[2]]] + [[[90]], [[200]], [[220]]]
    ).astype(np.uint16),
    "0 to 1": lambda values: values.astype(np.float32) / 255,
    "reflectance": lambda values: (values / 255) ** 2.2 * 0.45,
}


def tag_band_4_as_alpha(file):
    file.colorinterp = (ColorInterp.red, ColorInterp.green, ColorInterp.blue, ColorInterp.alpha)


@pytest.mark.parametrize("depth", DEPTHS)
def test_case_05_deeper_pixels_give_the_same_pools(tmp_path, depth):
    imagery = open_imagery(save(tmp_path / "deep.tif", DEPTHS[depth](suburb())))

    assert_pools_at(find_pools(imagery), places())
    assert imagery.describe()["scaling"].keys() == {"black", "white", "gamma"}


def test_case_05_one_scaling_serves_dark_and_bright_files_and_ignores_no_data(tmp_path):
    values = suburb().astype(np.float32) / 900
    values[:, :, :40], values[:, :, 600:] = np.nan, -9999
    save(tmp_path / "a.tif", values, nodata=-9999)
    save(
        tmp_path / "b.tif", values / 2, transform=GRID @ Affine.translation(2000, 0), nodata=-4999.5
    )
    imagery = open_imagery(tmp_path)
    scaling = imagery.describe()["scaling"]

    assert all(
        0 <= black < white < 0.3
        for black, white in zip(scaling["black"], scaling["white"], strict=True)
    )
    assert find_pools(imagery, area()).coverage.covered_share == pytest.approx(560 / 640, abs=0.01)


def test_case_05_a_mostly_empty_deep_raster_is_scaled_by_what_it_holds(tmp_path):
    profile = {"crs": UTM, "transform": GRID, "dtype": "uint16", "sparse_ok": True, "tiled": True}
    with rasterio.open(tmp_path / "a.tif", "w", "GTiff", 20_000, 20_000, 3, **profile) as file:
        file.write(DEPTHS["11 bits"](suburb()), window=((0, SIDE_PX), (0, SIDE_PX)))

    assert_pools_at(find_pools(open_imagery(tmp_path / "a.tif")), places())


def test_case_05_a_stated_range_is_used_as_it_is(tmp_path):
    path = save(tmp_path / "a.tif", suburb().astype(np.uint16) * 3 + 100)
    raster = open_imagery(path, ImagerySettings(value_range=(100, 865))).rasters[0]
    with raster.open() as reader:
        assert np.array_equal(reader.read(raster.window).values, suburb())


@pytest.mark.parametrize(
    ("name", "scale", "options"),
    [
        ("tagged.tif", np.uint8(1), {"edit": tag_band_4_as_alpha}),
        ("untagged.tif", np.uint8(1), {"photometric": "minisblack"}),
        ("deep.tif", np.uint16(257), {"edit": tag_band_4_as_alpha}),
        ("picture.png", np.uint8(1), {"driver": "PNG"}),
    ],
)
def test_case_06_true_alpha_hides_a_corner(tmp_path, name, scale, options):
    alpha = np.where(ROWS + COLS < 300, 0, 255).astype(np.uint8)
    path = save(tmp_path / name, np.stack([*suburb(), alpha]) * scale, **options)
    found = find_pools(open_imagery(path))

    assert_pools_at(found, places(POOLS_PX[1:]))
    assert found.coverage.covered_share == pytest.approx(alpha.mean() / 255, abs=0.005)
    assert found.coverage.no_data.contains(shapely.Point(*places(POOLS_PX[0])))
    assert found.coverage.unreadable.is_empty


@pytest.mark.parametrize("land", ["varied", "flat"])
def test_case_07_infrared_tagged_as_alpha_hides_nothing(tmp_path, land):
    is_water = np.any([np.hypot(COLS - x, ROWS - y) < 20 for x, y in POOLS_PX], axis=0)
    infrared = np.where(is_water, 0, suburb()[1] if land == "varied" else 180).astype(np.uint8)
    path = save(tmp_path / "naip.tif", np.stack([*suburb(), infrared]), edit=tag_band_4_as_alpha)
    found = find_pools(open_imagery(path))

    assert_pools_at(found, places())
    assert found.coverage.covered_share == 1


@pytest.mark.parametrize(
    ("fill", "options"),
    [
        (0, {"nodata": 0}),
        (255, {"nodata": 255}),
        (0, {}),
        (255, {}),
        (0, {"compress": "jpeg", "photometric": "ycbcr", "tiled": True, "jpeg_quality": 90}),
        ("mask", {}),
    ],
)
def test_case_08_a_collar_is_not_covered_and_the_pool_beside_it_is_found(tmp_path, fill, options):
    # It ends 2 m short of the pool at column 180, and hides the two pools west of that.
    is_collar = COLS < 160
    if fill == "mask":
        path = save(tmp_path / "a.tif", edit=lambda file: file.write_mask(~is_collar))
    else:
        path = save(tmp_path / "a.tif", np.where(is_collar, np.uint8(fill), suburb()), **options)
    found = find_pools(open_imagery(path))

    assert_pools_at(found, places(POOLS_PX[1:5]))
    assert found.coverage.covered_share == pytest.approx(0.75, abs=0.01)


@pytest.mark.parametrize("fill", [np.int16(-32768), np.int16(-9999), np.float32(3.4e38)])
def test_an_undeclared_collar_of_extreme_values_does_not_upset_the_scaling(tmp_path, fill):
    values = np.where(COLS < 160, fill, suburb().astype(fill.dtype) * 39)
    found = find_pools(open_imagery(save(tmp_path / "a.tif", values)))

    assert_pools_at(found, places(POOLS_PX[1:5]))
    assert found.coverage.covered_share == pytest.approx(0.75, abs=0.01)


@pytest.mark.parametrize("profile", ["GDALGeoTIFF", "GeoTIFF"])
def test_a_declared_no_data_colour_is_not_covered(tmp_path, profile):
    values = np.where(COLS < 160, np.uint8([255, 0, 255])[:, None, None], suburb())
    # The plain profile keeps the tag in a sidecar.
    path = save(
        tmp_path / "a.tif",
        values,
        edit=lambda file: file.update_tags(NODATA_VALUES="255 0 255"),
        profile=profile,
    )

    assert find_pools(open_imagery(path)).coverage.covered_share == pytest.approx(0.75, abs=0.01)


def test_corners_of_a_white_collar_do_not_darken_8_bits_stored_in_16(tmp_path):
    values = suburb().astype(np.uint16)
    # It goes on into a window of the sample, where it is too small to be known for a collar.
    values[:, 200:290, :290] = 65_535
    scaling = open_imagery(save(tmp_path / "a.tif", values)).describe()["scaling"]

    assert scaling["white"] == (255,) * 3


@pytest.mark.parametrize(
    ("names", "offset"), [(("1.tif", "2.tif"), 0), (("wv/a.tif", "pleiades/a.tif"), 90)]
)
def test_flights_of_different_depths_in_one_type_are_scaled_apart(tmp_path, names, offset):
    values = suburb().astype(np.uint16) + offset
    save(tmp_path / names[0], values[:, :, :256])
    right = values[:, :, 256:] * (120 if offset else 257)
    save(tmp_path / names[1], right, transform=GRID @ Affine.translation(256, 0))

    assert_pools_at(find_pools(open_imagery(tmp_path)), places())


def test_case_08_black_shadows_white_roofs_and_water_without_red_are_ground(tmp_path):
    values = suburb().copy()
    values[:, 500:560, 300:360], values[:, 220:300, 420:560] = 0, 255
    values[0, values[2].astype(int) - values[0] > 60] = 0
    assert find_pools(open_imagery(save(tmp_path / "a.tif", values))).coverage.covered_share == 1

    values[:, 500:560, 300:360] = 1
    declared = open_imagery(save(tmp_path / "b.tif", values, nodata=0))
    assert find_pools(declared).coverage.covered_share == 1


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:3857", "EPSG:28992", "EPSG:2229"])
def test_case_09_any_crs_gives_the_same_pools_and_ground_metres(tmp_path, crs):
    at_52_north = "EPSG:32631", Affine(0.3, 0, 640_000, 0, -0.3, 5_763_000)
    source_crs, transform = (UTM, GRID) if crs == "EPSG:2229" else at_52_north
    original = find_pools(
        open_imagery(save(tmp_path / "a.tif", crs=source_crs, transform=transform))
    )
    moved = warped(crs, source_crs=source_crs, source_transform=transform)
    imagery = open_imagery(save(tmp_path / "b.tif", **moved))
    found = find_pools(imagery)

    assert assert_pools_at(found, (original.pools.lon, original.pools.lat)).mean() < 1
    assert_pools_at(found, places(POOLS_PX, source_crs, transform))
    assert imagery.pixel_size_m == pytest.approx(0.3, rel=0.1)
    assert area_km2(found.coverage.covered) == pytest.approx(0.192**2, rel=0.03)
    assert np.median(found.pools.size_m) == pytest.approx(
        np.median(original.pools.size_m), rel=0.15
    )


@pytest.mark.parametrize("turn", ["south up", "east first", "transposed", 30, 200])
def test_case_10_flipped_and_rotated_grids_give_the_same_positions(tmp_path, turn):
    if isinstance(turn, int):
        transform = GRID @ Affine.rotation(turn, (320, 320)) @ Affine.translation(-130, -130)
        turned = warped(UTM, transform=transform, shape=(900, 900))
    else:
        values, flip = {
            "south up": (suburb()[:, ::-1], Affine(1, 0, 0, 0, -1, SIDE_PX)),
            "east first": (suburb()[:, :, ::-1], Affine(-1, 0, SIDE_PX, 0, 1, 0)),
            "transposed": (suburb().transpose(0, 2, 1), Affine(0, 1, 0, 1, 0, 0)),
        }[turn]
        turned = {"values": values, "transform": GRID @ flip}
    upright = open_imagery(save(tmp_path / "upright.tif"))
    imagery = open_imagery(save(tmp_path / "turned.tif", **turned))
    original, found = find_pools(upright), find_pools(imagery)

    # The networks place a turned pool a little differently. South-up files are read upright.
    shifts_m = assert_pools_at(found, (original.pools.lon, original.pools.lat))
    assert shifts_m.mean() < (0.001 if turn == "south up" else 1)
    assert area_km2(found.coverage.covered) == pytest.approx(0.192**2, rel=0.02)
    crops = [each.crops(*places(), 48, 0.3).astype(int) for each in (upright, imagery)]
    assert np.abs(crops[0] - crops[1]).mean() < 3


def test_case_10_a_south_up_files_mask_and_overviews_lie_in_the_right_place(tmp_path):
    hidden = ROWS < 200
    flipped = {"values": suburb()[:, ::-1], "transform": GRID @ Affine(1, 0, 0, 0, -1, SIDE_PX)}
    path = save(tmp_path / "a.tif", edit=lambda file: file.write_mask(~hidden[::-1]), **flipped)
    with rasterio.open(path, "r+") as file:
        file.build_overviews([2])
    imagery = open_imagery(path)

    assert_pools_at(find_pools(imagery), places(POOLS_PX[3:]))
    with imagery.rasters[0].at_resolution(0.6).open() as reader:
        assert np.array_equal(reader.read(reader.raster.window).valid, ~hidden[::2, ::2])


CONTROL_POINTS = [GroundControlPoint(r, c, *(GRID @ (c, r))) for r, c in ((0, 0), (0, 9), (9, 0))]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"crs": None}, "no CRS"),
        ({"crs": None, "transform": None}, "no CRS"),
        ({"crs": 'LOCAL_CS["site grid",UNIT["metre",1]]'}, "no CRS"),
        ({"transform": None, "gcps": CONTROL_POINTS[:1]}, "gdalwarp"),
        ({"crs": "EPSG:4326"}, "make no sense"),
        ({"bands": [0]}, "one band"),
        ({"bands": [0, 1]}, "two bands"),
        ({"bands": [1, 1, 1]}, "one grey band"),
        (
            {"bands": [0], "edit": lambda file: file.write_colormap(1, {0: (0, 0, 9)})},
            "colour table",
        ),
        ({"transform": GRID @ Affine.scale(10 / 0.3)}, "10 m pixels"),
        ({"crs": "EPSG:4326", "transform": Affine(1e-4, 0, 5, 0, -1e-4, 52)}, "11.1 m pixels"),
    ],
)
@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_case_11_unusable_imagery_is_refused_with_its_cause(tmp_path, options, cause):
    options = dict(options)
    path = save(tmp_path / "unusable.tif", suburb()[options.pop("bands", [0, 1, 2])], **options)
    with pytest.raises(InputError, match=rf"unusable\.tif .*{cause}"):
        open_imagery(path)


BAD_REPLIES = {
    "404": (404, {}, b""),
    "204": (204, {}, b""),
    "text/html": (200, {"Content-Type": "text/html"}, b"<html>Quota exceeded</html>"),
    "500": (500, {}, b""),
    "image/jpeg": (200, {"Content-Type": "image/jpeg"}, b"\xff\xd8\xff\xe0\0\x10JFIF\0"),
}


@pytest.mark.parametrize("fault", BAD_REPLIES)
def test_case_14_bad_tiles_are_unreadable_ground_and_name_the_server(server, cog, fault):
    url, boundary = servers.serve_xyz(server, cog), area(inset_px=10)
    servers.fail_a_third(server, BAD_REPLIES[fault])
    imagery = open_imagery(url, ImagerySettings(requests_per_second=5000), bounds=boundary.bounds)
    coverage = find_pools(imagery, boundary).coverage

    assert coverage.covered_share == pytest.approx(2 / 3, abs=0.05)
    assert area_km2(coverage.no_data) < 1e-5
    assert server.url in coverage.errors[0] and fault in coverage.errors[0]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("striped.tif", {}),
        ("deflate.tif", {"tiled": True, "compress": "deflate"}),
        ("cog.tif", {"driver": "COG", "compress": "jpeg", "blocksize": 128}),
        ("picture.jpg", {"driver": "JPEG"}),
        ("picture.png", {"driver": "PNG"}),
        ("tiles.jp2", {"driver": "JP2OpenJPEG", "blockxsize": 256, "blockysize": 256}),
    ],
)
def test_case_14_a_cut_off_file_is_unreadable_from_the_cut(tmp_path, name, options):
    path = save(tmp_path / name, **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    found = find_pools(open_imagery(path))

    assert 0.3 < found.coverage.covered_share < 0.75
    assert found.coverage.no_data.is_empty
    assert name in found.coverage.errors[0]
    assert len(found.pools.lon) >= 3


def test_case_14_a_vrt_names_its_cut_off_or_missing_member(tmp_path):
    cut = save(tmp_path / "cut.tif", tiled=True, compress="deflate")
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 2])
    path = save_vrt(tmp_path / "a.vrt", {(0, 0): cut}, 640, 640)
    coverage = find_pools(open_imagery(path)).coverage
    assert 0.3 < coverage.covered_share < 0.75
    assert "cut.tif" in coverage.errors[0]

    cut.unlink()
    with pytest.raises(InputError, match=r"cut\.tif cannot be read"):
        open_imagery(path)


def test_case_14_a_remote_file_that_is_cut_off_is_unreadable_too(server, tmp_path):
    path = save(tmp_path / "a.tif", tiled=True)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    url = servers.serve_file(server, path)
    coverage = find_pools(open_imagery(url)).coverage

    assert 0.3 < coverage.covered_share < 0.75
    assert url in coverage.errors[0]
