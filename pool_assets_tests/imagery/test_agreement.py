import rasterio
from rasterio.windows import Window

from pool_assets_tests.imagery.agreement import FORMS, measure_agreement
from pool_assets_tests.imagery.scenes import save


def test_part_of_a_real_scene_gives_the_same_pools_in_every_form(real_data, tmp_path):
    window = Window(512, 3072, 2560, 2048)
    with rasterio.open(real_data / "redlands" / "north.tif") as file:
        grid = {"crs": file.crs, "transform": file.window_transform(window)}
        part = save(tmp_path / "part.tif", file.read(window=window), tiled=True, **grid)
    rows = list(measure_agreement(part, tmp_path, list(FORMS)[:6]))

    assert rows[0].pools > 50
    # The whole scene must reach 0.97. Here each borderline pool counts seven times as much.
    assert [row for row in rows if row.f1 < 0.95 or row.covered_share < 0.999] == []
