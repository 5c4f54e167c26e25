"""SpaceNet's CSV files: one row a building, in the pixels of its image."""

import geopandas as gpd
import pandas as pd
import pyarrow as pa
import shapely

from pool_assets.evaluation.comparison import CITY_COLUMN, IMAGE_COLUMN
from pool_assets.project.errors import InputError
from pool_assets.vectors.coordinates import parse_shapes
from pool_assets.vectors.names import find_column
from pool_assets.vectors.read import read_table
from pool_assets.vectors.roles import POLYGONS
from pool_assets.vectors.shapes import repair
from pool_assets.vectors.sources import DELIMITED, WORKBOOKS, choose_part
from pool_assets.vectors.tables import TOO_MANY_CELLS

IMAGE_ID, PIXEL_SHAPE, GROUND_SHAPE = "ImageId", "PolygonWKT_Pix", "PolygonWKT_Geo"
# Such as AOI_2_Vegas_img5979, or Atlanta_nadir29_catid_1030010003315300_743501_3721539.
_CITY = r"(?i)(?:AOI_\d+_)?([a-z]+)_(?:img|nadir)\d"
_LOOK_ANGLE = r"(?i)nadir(\d+)"


def read_spacenet(source: str, role: str) -> gpd.GeoDataFrame | None:
    """The polygons with their image, city and other columns; None for any other kind of file."""
    if choose_part(source, role, (IMAGE_ID, PIXEL_SHAPE)).suffix not in (*DELIMITED, *WORKBOOKS):
        return None
    header = read_table(source, role=role, only=(IMAGE_ID, PIXEL_SHAPE)).header
    image, shape = find_column(header, [IMAGE_ID]), find_column(header, [PIXEL_SHAPE])
    if shape is None:
        return None
    if image is None:
        raise InputError(f"{source} has {PIXEL_SHAPE} but no {IMAGE_ID} column. Add it.")
    unused = find_column(header, [GROUND_SHAPE])
    table = read_table(source, role=role, only=[name for name in header if name != unused])
    if TOO_MANY_CELLS in table.left_out:
        raise InputError(f"{source} has rows with {TOO_MANY_CELLS}. Put each polygon in quotes.")
    rows = pd.DataFrame(table.frame)
    texts, images = rows.pop(shape).str.strip(), rows.pop(image).str.strip()
    shapes = parse_shapes(pa.chunked_array([texts.tolist()], pa.string()))
    if (unusable := (shapely.get_dimensions(shapes) != POLYGONS) | (images == "")).any():
        first = unusable.idxmax()
        raise InputError(
            f"Row {first + 1} of {source} needs an {IMAGE_ID} and a WKT polygon, and has "
            f"{images[first]!r} and {texts[first][:40]!r}. For no building, write POLYGON EMPTY."
        )
    repair(shapes, (POLYGONS,))
    rows[IMAGE_COLUMN] = images
    rows[CITY_COLUMN] = images.str.extract(_CITY)[0].fillna("")
    angles = images.str.extract(_LOOK_ANGLE)[0]
    if angles.notna().any() and not find_column(header, ["look_angle"]):
        rows["look_angle"] = angles
    return gpd.GeoDataFrame(rows, geometry=shapes)
