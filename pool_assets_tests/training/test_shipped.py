import json
import subprocess
import sys

import numpy as np

from pool_assets.demo.drawing import draw_scene
from pool_assets.detector.model import Model
from pool_assets.training.scenes import Scene, save_scenes
from pool_assets.training.sources import SOURCES


def test_a_shipped_model_is_calibrated_from_a_pack_with_no_gis_library(tmp_path):
    pixels = draw_scene(256, 256, [(128, 128)])
    scene = Scene(pixels, np.ones((256, 256), bool), np.array([[128.0, 128, 30, 30]]))
    for name in SOURCES:
        for part in ("training", "validation"):
            save_scenes([scene], tmp_path / name / part)
    absent = ("dagster", "geopandas", "pydantic", "pyproj", "rasterio", "shapely")
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({absent}));"
        "from pool_assets.training.starter import main; main()"
    )
    given, output = Model.shipped("open").folder, tmp_path / "model"
    options = [tmp_path, "--open", "--calibrate", given, "-o", output]
    result = subprocess.run([sys.executable, "-c", script, *options], capture_output=True)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout) == {"precision": 1, "recall": 1, "f1": 1, "pools": 4}
    assert (output / "screen.onnx").read_bytes() == (given / "screen.onnx").read_bytes()
    assert Model.load(output).band != Model.shipped("open").band
