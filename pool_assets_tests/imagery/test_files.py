import os
import shutil
import sqlite3
import subprocess
import sys

import numpy as np
import pytest
import rasterio
from affine import Affine
from pyproj import CRS
from rasterio.enums import ColorInterp
from rasterio.windows import Window

from pool_assets.imagery import files, open_imagery
from pool_assets.project.errors import InputError, LimitError
from pool_assets.project.settings.imagery import ImagerySettings
from pool_assets_tests.imagery import servers
from pool_assets_tests.imagery.scenes import (
    GRID,
    UTM,
    area,
    assert_pools_at,
    difference_from_suburb,
    find_pools,
    places,
    save,
    save_vrt,
    suburb,
    warped,
)


def save_quarters(folder, **options):
    return {
        (left, top): save(
            folder / f"{left}_{top}.TIF",
            suburb()[:, top : top + 320, left : left + 320],
            transform=GRID @ Affine.translation(left, top),
            **options,
        )
        for left in (0, 320)
        for top in (0, 320)
    }


def save_with_world_file(path, driver):
    save(path, driver=driver, crs=None, worldfile=True)
    path.with_name(f"{path.name}.aux.xml").unlink(missing_ok=True)
    return path


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("striped.tif", {"compress": "deflate"}),
        ("bands apart.tif", {"interleave": "band", "tiled": True}),
        ("[odd] näme.tif", {"driver": "COG", "compress": "jpeg", "quality": 95}),
        ("a.jp2", {"driver": "JP2OpenJPEG", "quality": 60}),
        ("a.gpkg", {"driver": "GPKG", "tile_format": "png"}),
        ("a.img", {"driver": "HFA"}),
    ],
)
def test_file_formats(tmp_path, name, options):
    imagery = open_imagery(save(tmp_path / name, **options))

    assert difference_from_suburb(imagery) < 2
    assert_pools_at(find_pools(imagery), places())


def test_a_tall_file_of_one_strip_is_read_to_its_end(tmp_path):
    tall = np.tile(suburb()[:, :, :64], (1, 4, 1))
    path = save(tmp_path / "a.tif", tall, compress="lzw", blockysize=tall.shape[1])
    with open_imagery(path).rasters[0].open() as reader:
        pixels = reader.read(Window(0, 2048, 64, 512))

    assert pixels.valid is None and np.array_equal(pixels.values, tall[:, 2048:])


def test_fine_pixels_with_no_overviews_give_the_same_pools_and_crops(tmp_path):
    values = suburb().repeat(3, 1).repeat(3, 2)
    fine = open_imagery(save(tmp_path / "a.tif", values, transform=GRID @ Affine.scale(1 / 3)))
    crops = [
        one.crops(*places(), 64, 0.6) for one in (fine, open_imagery(save(tmp_path / "b.tif")))
    ]

    assert_pools_at(find_pools(fine), places())
    assert np.abs(crops[0].astype(int) - crops[1]).mean() < 2


def test_mbtiles_with_a_missing_tile(tmp_path, cog):
    span = 2 * servers.HALF_WORLD_M / 2**19
    west, south, east, north = rasterio.warp.transform_bounds(4326, 3857, *area().bounds)
    cols, rows = (
        range(
            int((low + servers.HALF_WORLD_M) / span), int((high + servers.HALF_WORLD_M) / span) + 1
        )
        for low, high in ((west, east), (south, north))
    )
    path = tmp_path / "suburb.mbtiles"
    database = sqlite3.connect(path, isolation_level=None)
    database.execute("create table metadata (name text, value text)")
    database.execute("create table tiles (zoom_level, tile_column, tile_row, tile_data)")
    facts = {"name": "suburb", "format": "jpg", "bounds": ",".join(map(str, area().bounds))}
    database.executemany("insert into metadata values (?, ?)", facts.items())
    tiles = [(c, r, servers.xyz_reply(cog, 19, c, 2**19 - 1 - r)[2]) for c in cols for r in rows]
    database.executemany("insert into tiles values (19, ?, ?, ?)", tiles)
    assert_pools_at(find_pools(open_imagery(path)), places())

    database.execute("delete from tiles where tile_column = ? and tile_row = ?", (cols[1], rows[1]))
    database.close()
    share = find_pools(open_imagery(path), area(inset_px=5)).coverage.covered_share
    assert share == pytest.approx(1 - (256 * 0.247) ** 2 / (630 * 0.3) ** 2, abs=0.01)


@pytest.mark.parametrize(("name", "driver"), [("a.jpg", "JPEG"), ("a.png", "PNG")])
def test_a_world_file_image_takes_its_crs_from_a_setting_or_a_prj(tmp_path, name, driver):
    path = save_with_world_file(tmp_path / name, driver)
    with pytest.raises(InputError, match=r"no CRS.*--crs"):
        open_imagery(path)
    with pytest.raises(InputError, match="not a known CRS"):
        open_imagery(path, ImagerySettings(crs="UTM eleven"))
    with pytest.raises(InputError, match="make no sense"):
        open_imagery(path, ImagerySettings(crs="EPSG:4326"))
    assert difference_from_suburb(open_imagery(path, ImagerySettings(crs=UTM))) < 4

    path.with_suffix(".prj").write_text(CRS(UTM).to_wkt("WKT1_ESRI"))
    assert_pools_at(find_pools(open_imagery(path)), places())


@pytest.mark.parametrize("way", ["folder", "glob", "vrt"])
def test_pools_on_the_seams_of_adjoining_files_are_found_once(tmp_path, way):
    quarters = save_quarters(tmp_path / "flight" / "rgb")
    vrt = save_vrt(tmp_path / "flight" / "index.vrt", quarters, 320, 640)
    save(tmp_path / "flight" / "thumbnail.png", driver="PNG", crs=None, transform=None)
    source = {"folder": tmp_path / "flight", "glob": tmp_path / "**/*_*.TIF", "vrt": vrt}[way]
    imagery = open_imagery(source)
    found = find_pools(imagery, area(inset_px=1))

    assert_pools_at(found, places())
    assert found.coverage.covered_share == 1
    assert imagery.footprint.geom_type == "Polygon"
    assert not imagery.footprint.interiors
    assert ("thumbnail.png" in "".join(imagery.notes)) == (way == "folder")


@pytest.mark.parametrize(
    ("fill", "nodata"), [(0, 0), (0, None), (255, None), ([[[255]], [[0]], [[255]]], None)]
)
def test_a_collar_does_not_hide_the_file_beneath_it(tmp_path, fill, nodata):
    rows, cols = np.indices(suburb().shape[1:])
    save(
        tmp_path / "new_20240601.tif",
        np.where(rows + cols > 500, np.uint8(fill), suburb()),
        nodata=nodata,
    )
    save(tmp_path / "old_20200601.tif", **warped("EPSG:2229"))
    imagery = open_imagery(tmp_path)
    found = find_pools(imagery, area(inset_px=2))

    assert [raster.date for raster in imagery.rasters] == ["2024-06-01", "2020-06-01"]
    assert imagery.describe()["crs"] == [UTM, "EPSG:2229"]
    assert_pools_at(found, places())
    assert found.coverage.covered_share > 0.999


def test_a_window_that_overhangs_is_filled_exactly_from_the_next_files(tmp_path):
    save_quarters(tmp_path)
    with open_imagery(tmp_path).rasters[0].open() as reader:
        pixels = reader.read(Window(-10, 290, 400, 60))

    assert np.array_equal(pixels.values[:, :, 10:], suburb()[:, 290:350, :390])
    assert pixels.valid[:, 10:].all()
    assert not pixels.valid[:, :10].any()


def test_of_one_flight_the_finer_file_wins(tmp_path):
    save(tmp_path / "a_20200101.tif", suburb()[:, ::2, ::2], transform=GRID @ Affine.scale(2))
    save(tmp_path / "b_20200101.tif")

    assert difference_from_suburb(open_imagery(tmp_path)) == 0


def test_the_signature_follows_members_and_sidecars(tmp_path):
    quarters = save_quarters(tmp_path)
    inner = save_vrt(tmp_path / "inner.vrt", quarters, 320, 640)
    outer = save_vrt(tmp_path / "outer.vrt", {(0, 0): inner}, 640, 640)
    picture = save_with_world_file(tmp_path / "pictures" / "a.png", "PNG")

    def signatures():
        return [open_imagery(p, ImagerySettings(crs=UTM)).signature for p in (outer, picture)]

    before = signatures()
    assert signatures() == before
    for changed in (quarters[320, 320], picture.with_suffix(".wld")):
        os.utime(changed, (0, 0))
    assert not set(signatures()) & set(before)


def test_identity_survives_a_copy_but_not_new_pixels(tmp_path):
    save_quarters(tmp_path / "first")
    original = open_imagery(tmp_path / "first")
    copied = open_imagery(shutil.copytree(tmp_path / "first", tmp_path / "second"))
    assert copied.identity == original.identity
    assert copied.signature != original.signature

    save(tmp_path / "second" / "0_0.TIF", suburb()[:, 320:, 320:])
    assert open_imagery(tmp_path / "second").identity != original.identity


def test_statistics_saved_by_a_viewer_cause_no_rescan(tmp_path):
    before = open_imagery(save(tmp_path / "a.tif")).signature
    with rasterio.open(tmp_path / "a.tif") as file:
        file.stats()

    assert (tmp_path / "a.tif.aux.xml").exists()
    assert open_imagery(tmp_path / "a.tif").signature == before


def test_files_away_from_the_area_are_left_out(tmp_path):
    save(tmp_path / "here.tif")
    alone = open_imagery(tmp_path, bounds=area().bounds)
    save(tmp_path / "there.tif", transform=GRID @ Affine.translation(9000, 0))

    assert open_imagery(tmp_path, bounds=area().bounds).signature == alone.signature
    with pytest.raises(InputError, match="lies outside"):
        open_imagery(tmp_path, bounds=(2.0, 48.0, 2.1, 48.1))


def test_band_order_comes_from_names_tags_or_the_setting(tmp_path):
    def name(file):
        file.descriptions = ("Blue", "Green", "Red")

    def tag(file):
        file.colorinterp = (ColorInterp.blue, ColorInterp.green, ColorInterp.red)

    backwards = suburb()[::-1]
    for imagery in (
        open_imagery(save(tmp_path / "named.tif", backwards, edit=name)),
        open_imagery(save(tmp_path / "tagged.tif", backwards, edit=tag)),
        open_imagery(save(tmp_path / "bare.tif", backwards), ImagerySettings(bands=(3, 2, 1))),
        open_imagery(
            save(
                tmp_path / "worldview.tif",
                suburb()[[2, 2, 1, 1, 0, 1, 1, 1]],
                photometric="minisblack",
            )
        ),
    ):
        assert difference_from_suburb(imagery) == 0
    assert imagery.render("EPSG:4326", area().bounds, 8, 8, all_bands=True).shape == (8, 8, 9)


@pytest.mark.parametrize("content", [b"", b"not an image", b"II*\0\xff\xff\xff\x7f"])
def test_a_damaged_file_in_a_folder_is_named(tmp_path, content):
    save(tmp_path / "good.tif")
    (tmp_path / "bad.tif").write_bytes(content)
    with pytest.raises(InputError, match=r"bad\.tif cannot be read.*give a glob"):
        open_imagery(tmp_path)


@pytest.mark.parametrize("source", ["absent.tif", "*.jp2", "."])
def test_a_source_with_no_imagery_is_refused(tmp_path, source):
    with pytest.raises(InputError, match="no imagery at"):
        open_imagery(tmp_path / source)


def test_limits_on_files_and_blocks(tmp_path, monkeypatch):
    profile = {"crs": UTM, "transform": GRID, "dtype": "uint8", "sparse_ok": True, "tiled": True}
    blocks = {"blockxsize": 16_384, "blockysize": 16_384}
    rasterio.open(tmp_path / "a.tif", "w", "GTiff", 20_000, 20_000, 3, **profile, **blocks).close()
    with pytest.raises(LimitError, match="blocks of 768 MB"):
        open_imagery(tmp_path)

    monkeypatch.setattr(files, "MAX_FILES", 3)
    save_quarters(tmp_path)
    with pytest.raises(LimitError, match="limit of 3 image files"):
        open_imagery(tmp_path)


def test_local_imagery_needs_no_heavy_import(cog):
    script = (
        "import sys, pool_assets.imagery as i, pool_assets.imagery.coverage;"
        f"i.open_imagery({str(cog)!r});"
        "print(*{'pandas', 'requests', 'scipy', 'torch'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_real_naip_is_whole_and_its_fourth_band_is_infrared(real_data):
    for year in (2016, 2020):
        imagery = open_imagery(real_data / "naip" / f"*_{year}_*.tif")
        assert imagery.describe()["unused_bands"] == "4"
        for raster in imagery.rasters:
            with raster.open() as reader:
                assert reader.read(raster.window).valid is None


@pytest.mark.parametrize("stored", [(5, 3, 2, 7), (2, 3, 5, 7)])
def test_four_unnamed_satellite_bands_may_start_with_red_or_blue(real_data, tmp_path, stored):
    for chip in (real_data / "spacenet" / "eight_band").glob("*.tif"):
        with rasterio.open(chip) as file:
            path = save(
                tmp_path / chip.name, file.read(stored), crs=file.crs, transform=file.transform
            )
        colours = open_imagery(path).rasters[0].source.bands.colours

        assert [stored[band - 1] for band in colours] == [5, 3, 2]


def test_real_satellite_chips_come_out_well_exposed(real_data):
    imagery = open_imagery(real_data / "spacenet" / "images" / "*Vegas*.tif")
    centres = [raster.footprint.centroid for raster in imagery.rasters]
    crops = imagery.crops([c.x for c in centres], [c.y for c in centres], 128, 1.0)
    red, green, blue = np.median(crops.reshape(-1, 3), axis=0)

    assert 90 < green < 140
    assert abs(red - green) < 15 and abs(blue - green) < 15
