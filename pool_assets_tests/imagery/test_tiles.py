"""Tiles, coverage, crops and views."""

import cv2
import geopandas
import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from rasterio.enums import Resampling
from rasterio.windows import Window

from pool_assets.imagery import open_imagery
from pool_assets.imagery.coverage import measure_coverage, tile_gaps
from pool_assets.imagery.preview import draw_preview
from pool_assets.imagery.tile_index import tile_index
from pool_assets.imagery.tiles import plan_tiles
from pool_assets.project.errors import InputError, LimitError
from pool_assets.project.ground import area_km2
from pool_assets_tests.imagery.scenes import (
    GRID,
    POOLS_PX,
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


def save_sparse(path, width, height, transform=GRID, **options):
    profile = {"crs": UTM, "transform": transform, "dtype": "uint8", "sparse_ok": True, **options}
    rasterio.open(path, "w", "GTiff", width, height, 3, **profile).close()
    return path


def box_px(left, top, right, bottom):
    corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
    return shapely.Polygon(np.transpose(places(corners)))


placements = st.tuples(
    st.integers(0, 3000), st.integers(0, 3000), st.sampled_from([0, 17]), st.sampled_from([1, 2])
)


@given(st.lists(placements, min_size=1, max_size=4))
def test_every_place_is_owned_by_exactly_one_tile(tmp_path_factory, files):
    folder = tmp_path_factory.mktemp("mosaic")
    for number, (left, top, degrees, scale) in enumerate(files):
        transform = GRID @ Affine.translation(left, top) @ Affine.rotation(degrees)
        save_sparse(
            folder / f"{number}.tif", 1500, 1100, transform @ Affine.scale(scale), tiled=True
        )
    imagery = open_imagery(folder)
    index = tile_index(plan_tiles(imagery, None, pixel_m=0.3, side_px=512))

    assert index.tile_id.is_unique
    assert shapely.area(index.geometry.array).sum() == pytest.approx(
        imagery.footprint.area, rel=1e-3, abs=0
    )
    assert imagery.footprint.difference(index.union_all()).area < imagery.footprint.area * 1e-3


def test_tiles_lie_on_blocks_and_keep_their_place_under_any_boundary(tmp_path):
    path = save_sparse(tmp_path / "a.tif", 9000, 5000, tiled=True, blockxsize=384, blockysize=384)
    imagery = open_imagery(path)
    whole = {tile.tile_id: tile.window for tile in plan_tiles(imagery, None, pixel_m=0.3)}
    corridor = box_px(100, 100, 8900, 200).union(box_px(100, 100, 200, 4900))
    some = plan_tiles(imagery, corridor, pixel_m=0.3)

    assert all(window.col_off % 384 == window.row_off % 384 == 0 for window in whole.values())
    assert sum(window.width * window.height for window in whole.values()) == 9000 * 5000
    assert (len(whole), len(some)) == (15, 7)
    assert all(whole[tile.tile_id] == tile.window for tile in some)
    with pytest.raises(InputError, match="wholly outside"):
        plan_tiles(imagery, shapely.box(2, 48, 3, 49), pixel_m=0.3)


def test_a_striped_file_is_cut_along_its_strips(tmp_path):
    imagery = open_imagery(save_sparse(tmp_path / "a.tif", 40_000, 3000))
    windows = [tile.window for tile in plan_tiles(imagery, None, pixel_m=0.3)]

    assert {window.width for window in windows} == {40_000}
    assert windows[0].width * windows[0].height <= 4 * 2048**2


def test_too_many_tiles_are_refused_unless_a_boundary_narrows_them(tmp_path, cog):
    imagery = open_imagery(save_vrt(tmp_path / "state.vrt", {(0, 0): cog}, 640, 2_000_000))
    with pytest.raises(LimitError, match="500,000 tiles"):
        plan_tiles(imagery, None, pixel_m=0.3)
    assert len(plan_tiles(imagery, area(), pixel_m=0.3)) == 1


@pytest.mark.parametrize("through_vrt", [False, True])
def test_finer_imagery_is_read_from_its_overviews(tmp_path, through_vrt):
    path = save(tmp_path / "a.tif", tiled=True)
    with rasterio.open(path, "r+") as file:
        file.build_overviews([2, 4], Resampling.average)
    with rasterio.open(path, overview_level=0) as file:
        overview = file.read()
    source = save_vrt(tmp_path / "a.vrt", {(0, 0): path}, 640, 640) if through_vrt else path
    raster = open_imagery(source).rasters[0]
    half = raster.at_resolution(0.9)

    assert raster.at_resolution(0.5) is raster
    assert half.pixel_size_m == pytest.approx((0.6, 0.6), rel=0.01)
    assert half.signature != raster.signature
    with half.open() as reader:
        assert np.array_equal(reader.read(Window(7, 9, 99, 80)).values, overview[:, 9:89, 7:106])


def test_an_overview_of_an_odd_size_is_scanned_in_its_true_place(tmp_path):
    fine = warped(UTM, transform=GRID @ Affine.scale(0.5), shape=(1279, 1277))
    path = save(tmp_path / "a.tif", driver="COG", compress="jpeg", quality=95, **fine)
    imagery = open_imagery(path)
    level = imagery.rasters[0].at_resolution(0.3)

    assert level.width < 640
    assert level.outline().equals_exact(imagery.rasters[0].footprint, 1e-9)
    assert_pools_at(find_pools(imagery), places())


def test_coverage_divides_the_boundary_and_ignores_the_halo(tmp_path):
    values = suburb().copy()
    values[:, :, 480:] = 0
    imagery = open_imagery(save(tmp_path / "a.tif", values, nodata=0, tiled=True))
    boundary = box_px(0, 0, 960, 640)
    tiles = plan_tiles(imagery, boundary, pixel_m=0.3, side_px=256)
    with imagery.rasters[0].open() as reader:
        haloed = [
            Window(w.col_off - 30, w.row_off - 30, 316, 316) for w in (t.window for t in tiles)
        ]
        gaps = list(map(tile_gaps, tiles, map(reader.read, haloed), strict=True))
    coverage = measure_coverage(boundary, tiles, gaps)
    frame = coverage.to_frame()

    assert coverage.covered_share == pytest.approx(0.5, abs=0.002)
    assert list(frame.state) == ["covered", "no_data"]
    assert frame.area_km2.sum() == pytest.approx(area_km2(boundary), rel=1e-3)
    assert len(coverage.no_data.geoms) == 1


def test_crops_are_centred_and_black_off_the_imagery(tmp_path):
    # On the zone's central meridian, grid north is true north.
    transform = Affine(0.3, 0, 500_000 - 96, 0, -0.3, 3_770_000)
    imagery = open_imagery(save(tmp_path / "a.tif", transform=transform))
    centres = [*POOLS_PX, (0, 320), (-5000, 0)]
    crops = imagery.crops(*places(centres, UTM, transform), 64, 0.3).astype(int)
    picture = suburb().transpose(1, 2, 0)

    for crop, (col, row) in zip(crops, POOLS_PX.astype(int), strict=False):
        assert np.abs(crop - picture[row - 32 : row + 32, col - 32 : col + 32]).mean() < 0.5
    assert not crops[-2, :, :31].any() and crops[-2, :, 33:].all()
    assert not crops[-1].any()
    assert imagery.crops([], [], 64, 0.3).shape == (0, 64, 64, 3)


def test_crops_across_the_seams_of_files_are_those_of_one_file(tmp_path):
    for left in (0, 300):
        for top in (0, 340):
            part = suburb()[:, top : top + 340, left : 640 if left else 300]
            save(
                tmp_path / f"parts/{left}-{top}.tif",
                part,
                transform=GRID @ Affine.translation(left, top),
            )
    whole, parts = open_imagery(save(tmp_path / "whole.tif")), open_imagery(tmp_path / "parts")
    centres = places(np.random.default_rng(0).uniform(0, 640, (40, 2)))

    assert (
        np.abs(whole.crops(*centres, 96, 0.3).astype(int) - parts.crops(*centres, 96, 0.3)).max()
        <= 2
    )


@pytest.mark.parametrize("crs", ["EPSG:3857", "EPSG:4326"])
def test_a_view_agrees_with_gdals_warper(cog, crs):
    expected = warped(crs)
    height, width = expected["values"].shape[1:]
    bounds = rasterio.transform.array_bounds(height, width, expected["transform"])
    view = open_imagery(cog).render(crs, bounds, width, height)

    assert np.abs(view[..., :3] - expected["values"].transpose(1, 2, 0).astype(int)).mean() < 1.5
    assert np.mean((view[..., 3] > 0) == expected["values"].any(axis=0)) > 0.999


def test_a_burnt_out_roof_stays_in_views_and_masked_ground_stays_out_of_crops(tmp_path):
    values = suburb().copy()
    values[:, 200:400, 200:400] = 255
    imagery = open_imagery(save(tmp_path / "roof.tif", values))
    assert imagery.render("EPSG:4326", box_px(150, 150, 300, 300).bounds, 150, 150)[..., 3].all()
    assert imagery.crops(*places([(300, 300)]), 64, 0.3).min() == 255

    masked = save(tmp_path / "masked.tif", edit=lambda file: file.write_mask(values[0] < 255))
    for path in (masked, save_sparse(tmp_path / "empty.tif", 640, 640, tiled=True)):
        assert not open_imagery(path).crops(*places([(300, 300)]), 64, 0.3).any()


def test_a_view_leaves_out_unreadable_ground_or_refuses_it(tmp_path):
    path = save(tmp_path / "cut.tif")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    imagery, view = open_imagery(path), ("EPSG:4326", area().bounds, 640, 640)

    assert (imagery.render(*view)[..., 3] > 0).mean() == pytest.approx(0.47, abs=0.04)
    with pytest.raises(InputError, match=r"cut\.tif"):
        imagery.render(*view, strict=True)


def test_views_from_far_away_or_of_other_ground(tmp_path):
    imagery = open_imagery(save(tmp_path / "a.tif"))
    far = imagery.render(UTM, (483_000, 3_770_000 - 1920, 483_000 + 1920, 3_770_000), 100, 100)

    assert (far[..., 3] > 0).sum() == 100
    assert far[:10, :10, :3].mean() == pytest.approx(suburb().mean(), abs=5)
    assert not imagery.render("EPSG:3857", (0, 0, 100, 100), 16, 16).any()
    assert not imagery.render("EPSG:3857", (-2e7, -2e7, 2e7, 2e7), 16, 16).any()


def test_the_preview_marks_points_and_spares_a_huge_file(tmp_path, cog):
    def decoded(jpeg):
        return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).astype(int)

    imagery = open_imagery(cog)
    points = geopandas.GeoDataFrame(geometry=shapely.points(*places()), crs=4326)
    plain, marked = (decoded(draw_preview(imagery, area(), shown)) for shown in (None, points))
    changed = np.abs(marked - plain).max(axis=2) > 40
    assert cv2.connectedComponents(cv2.dilate(changed.view(np.uint8), np.ones((9, 9))))[0] == 7
    assert np.array_equal(decoded(draw_preview(imagery, area(), points[:0])), plain)

    huge = open_imagery(save_sparse(tmp_path / "huge.tif", 40_000, 40_000, tiled=True))
    assert decoded(draw_preview(huge, None))[100:600, 100:600].std(axis=(0, 1)).max() < 1
