import base64
import math
import re

import numpy as np
import simplejpeg

from pool_assets.delivery.report import pictures
from pool_assets.delivery.store import latest_delivery
from pool_assets.imagery import Imagery
from pool_assets.pipeline.stages import run_area


def test_a_long_lists_pictures_come_from_the_register(delivered, monkeypatch):
    cut, crops = [], Imagery.crops
    monkeypatch.setattr(Imagery, "crops", lambda *a, **k: cut.extend(a[1]) or crops(*a, **k))
    monkeypatch.setattr(pictures, "_SIZES", [(math.inf, 32, 0.6)])
    with delivered.settings_file.open("a") as settings:
        settings.write("[delivery]\nnearby_m = 100\n")
    run_area(delivered, "town")

    report = (latest_delivery(delivered, "town").folder / "report.html").read_text("utf-8")
    [sheet] = re.findall(r'id="sheet-latest-\d+"[^>]*>([^<]+)', report)
    red, _, blue = simplejpeg.decode_jpeg(base64.b64decode(sheet))[16, 16::32].T
    assert np.mean(blue > red) > 0.8, "the middle of a picture is water"
    assert not cut
