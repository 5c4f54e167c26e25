"""One drawn suburb with pools at known places, and ways to save it."""

from functools import cache

import numpy as np
import rasterio
import shapely
from affine import Affine
from rasterio.enums import Resampling
from rasterio.transform import array_bounds
from rasterio.warp import calculate_default_transform, reproject
from scipy.spatial.distance import cdist

from pool_assets.demo.drawing import draw_scene
from pool_assets.detector.model import Model
from pool_assets.detector.scan import scan
from pool_assets.project import ground

SIDE_PX = 640
UTM = "EPSG:32611"
GRID = Affine(0.3, 0, 483_000, 0, -0.3, 3_770_000)
# One pool lies on the middle column and one on the middle row, where tests put seams.
POOLS_PX = np.array([(90, 100), (320, 150), (540, 90), (180, 320), (450, 420), (110, 540)], float)


@cache
def suburb():
    """Band first. It is shared, so copy it to change it."""
    values = np.ascontiguousarray(
        draw_scene(SIDE_PX, SIDE_PX, POOLS_PX.tolist()).transpose(2, 0, 1)
    )
    values.flags.writeable = False
    return values


def save(path, values=None, *, crs=UTM, transform=GRID, driver="GTiff", edit=None, **options):
    values = suburb() if values is None else values
    count, height, width = values.shape
    path.parent.mkdir(parents=True, exist_ok=True)
    profile = {"crs": crs, "transform": transform, "dtype": values.dtype, **options}
    with rasterio.open(path, "w", driver, width, height, count, **profile) as file:
        if edit:
            edit(file)
        file.write(values)
    return path


def warped(crs, *, source_crs=UTM, source_transform=GRID, values=None, transform=None, shape=None):
    """The suburb on another grid, by GDAL's warper, as arguments for `save`."""
    values = suburb() if values is None else values
    if transform is None:
        height, width = values.shape[1:]
        bounds = array_bounds(height, width, source_transform)
        transform, *size = calculate_default_transform(source_crs, crs, width, height, *bounds)
        shape = size[::-1]
    result = np.zeros((len(values), *shape), values.dtype)
    reproject(
        values,
        result,
        src_crs=source_crs,
        src_transform=source_transform,
        dst_crs=crs,
        dst_transform=transform,
        resampling=Resampling.cubic,
    )
    return {"values": result, "crs": crs, "transform": transform}


def places(pixels=POOLS_PX, crs=UTM, transform=GRID):
    """Longitudes and latitudes of pixel positions."""
    return ground.transformer(crs, ground.WGS84).transform(
        *(transform @ tuple(np.transpose(pixels)))
    )


def area(inset_px=0, crs=UTM, transform=GRID):
    low, high = inset_px, SIDE_PX - inset_px
    corners = [(low, low), (high, low), (high, high), (low, high)]
    return shapely.Polygon(np.transpose(places(corners, crs, transform)))


def find_pools(imagery, boundary=None):
    return scan(imagery, Model.starter(), boundary=boundary)


def assert_pools_at(found, lon_lat):
    """Exactly one pool is found at each place, and none elsewhere. Returns how far off each is."""
    assert len(found.pools.lon) == len(lon_lat[0])
    distances_m = cdist(
        ground.earth_centred_m(*lon_lat), ground.earth_centred_m(found.pools.lon, found.pools.lat)
    )
    nearest_m = distances_m.min(axis=1)
    assert nearest_m.max() < 2
    return nearest_m


def difference_from_suburb(imagery, inset_px=20):
    """The mean difference in grey levels when the imagery is drawn back on the suburb's grid."""
    view = imagery.render(UTM, array_bounds(SIDE_PX, SIDE_PX, GRID), SIDE_PX, SIDE_PX)
    inner = np.s_[inset_px : SIDE_PX - inset_px, inset_px : SIDE_PX - inset_px]
    assert view[inner][..., 3].all()
    return np.abs(view[inner][..., :3] - suburb().transpose(1, 2, 0)[inner].astype(int)).mean()


def save_vrt(path, members, member_px, side_px):
    """A mosaic of square files, given by their (left, top) in pixels, on the suburb's grid."""

    def source(band, left, top, member):
        size = f'xSize="{member_px}" ySize="{member_px}"'
        return f"""<SimpleSource><SourceFilename>{member}</SourceFilename>
            <SourceBand>{band}</SourceBand><SrcRect xOff="0" yOff="0" {size}/>
            <DstRect xOff="{left}" yOff="{top}" {size}/></SimpleSource>"""

    bands = "".join(
        f'<VRTRasterBand dataType="Byte" band="{band}">'
        f"{''.join(source(band, *corner, member) for corner, member in members.items())}"
        "</VRTRasterBand>"
        for band in (1, 2, 3)
    )
    path.write_text(
        f'<VRTDataset rasterXSize="{side_px}" rasterYSize="{side_px}"><SRS>{UTM}</SRS>'
        f"<GeoTransform>{','.join(map(str, GRID.to_gdal()))}</GeoTransform>{bands}</VRTDataset>"
    )
    return path
