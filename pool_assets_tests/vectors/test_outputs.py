from pathlib import Path

import pytest

from pool_assets.project.errors import InputError
from pool_assets.vectors.outputs import check_no_overwrite


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("tiles").mkdir()
    for name in ["ortho.jpg", "ortho.prj", "town.gpkg", "tiles/a.png", "old.shp", "old.prj"]:
        Path(name).write_text("x")
    Path("alias.gpkg").symlink_to("town.gpkg")


@pytest.mark.parametrize(
    ("outputs", "inputs", "cause"),
    [
        (["ortho.shp"], ["ortho.jpg"], "side files"),
        (["ortho.shp"], ["mosaic.vrt"], "already exist"),
        (["tiles/a.shp"], ["tiles"], "belong to a.png"),
        (["tiles/a.shp"], ["tiles/*.png"], "belong to a.png"),
        (["town.gpkg"], ["ortho.jpg", "town.gpkg:boundary"], "also an input"),
        (["alias.gpkg"], ["town.gpkg"], "also an input"),
        (["x.gpkg", "tiles/../x.gpkg"], [], "two outputs"),
    ],
)
def test_no_input_side_file_or_other_output_is_overwritten(outputs, inputs, cause):
    with pytest.raises(InputError, match=cause):
        check_no_overwrite(outputs, inputs)


def test_an_earlier_output_may_be_written_again():
    outputs = ["old.shp", "ortho.gpkg", "tiles/pools.shp", None]
    check_no_overwrite(outputs, ["ortho.jpg", "tiles", "https://example.com/old.shp", "naip", None])
