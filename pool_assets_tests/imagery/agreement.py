"""One real scene in many forms. The benchmark runs all of it, and a test runs a part."""

from dataclasses import dataclass

import numpy as np
import rasterio
import rasterio.shutil
from rasterio.enums import Resampling
from rasterio.vrt import WarpedVRT

from pool_assets.evaluation.points import score_points
from pool_assets.imagery import open_imagery
from pool_assets.project.settings.imagery import ImagerySettings
from pool_assets_tests.imagery import servers
from pool_assets_tests.imagery.scenes import find_pools

# Away from the rim, where a warped copy has a ragged edge.
RIM_DEG = 2e-5


@dataclass(frozen=True)
class Agreement:
    form: str
    pools: int
    covered_share: float
    f1: float


def reprojected(crs):
    def make(scene, path, _server):
        with (
            rasterio.open(scene) as file,
            WarpedVRT(file, crs=crs, resampling=Resampling.cubic) as view,
        ):
            rasterio.shutil.copy(view, path, driver="GTiff", tiled=True)
        return path

    return make


def recoded(dtype, convert):
    def make(scene, path, _server):
        with rasterio.open(scene) as file:
            grid = {"crs": file.crs, "transform": file.transform, "dtype": dtype, "tiled": True}
            with rasterio.open(path, "w", "GTiff", file.width, file.height, 3, **grid) as copy:
                for _, window in file.block_windows():
                    copy.write(convert(file.read(window=window)).astype(dtype), window=window)
        return path

    return make


def through_stac(scene, _path, server):
    item = servers.stac_item(scene, servers.serve_file(server, scene), "2021-01-01")
    return servers.serve_stac(server, [item])


GAIN, HAZE = np.reshape([[4, 5, 3], [90, 200, 220]], (2, 3, 1, 1))
FORMS = {
    "XYZ, as JPEG tiles": lambda scene, _, server: servers.serve_xyz(server, scene),
    "COG over HTTP": lambda scene, _, server: servers.serve_file(server, scene),
    "STAC search": through_stac,
    "US feet (EPSG:2229)": reprojected("EPSG:2229"),
    "Degrees (EPSG:4326)": reprojected("EPSG:4326"),
    "16 bits": recoded("uint16", lambda values: values * 257.0),
    "11 bits": recoded("uint16", lambda values: values * 8.0),
    "11 bits, with haze and a colour cast": recoded("uint16", lambda values: values * GAIN + HAZE),
    "Linear reflectance": recoded("float32", lambda values: 0.45 * (values / 255) ** 2.2),
}


def measure_agreement(scene, folder, forms):
    local = open_imagery(scene)
    boundary = local.footprint.buffer(-RIM_DEG, join_style="mitre")
    expected = find_pools(local, boundary)
    yield compare("Local file", expected, expected)
    reading = ImagerySettings(requests_per_second=5000)
    for name in forms:
        with servers.Server() as server:
            source = FORMS[name](scene, folder / "copy.tif", server)
            imagery = open_imagery(source, reading, bounds=boundary.bounds)
            yield compare(name, find_pools(imagery, boundary), expected)


def compare(form, found, expected):
    score = score_points(found.pools.to_frame(), expected.pools.to_frame())
    return Agreement(form, len(found.pools.lon), found.coverage.covered_share, score.f1)
