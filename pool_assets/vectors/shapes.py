"""Making geometries valid, flat and of the kind that a role needs."""

import numpy as np
import shapely
from numpy.typing import NDArray

from pool_assets.vectors.roles import LINES, POLYGONS

Shapes = NDArray[np.object_]


def repair(shapes: Shapes, dimensions: tuple[int, ...]) -> NDArray[np.bool_]:
    """Mend shapes in place, and say which needed it. One that is beyond repair becomes empty."""
    raised = shapely.has_z(shapes) | shapely.has_m(shapes)
    shapes[raised] = shapely.force_2d(shapes[raised])
    if LINES not in dimensions:
        # An outline drawn with a line tool, as in Google Earth or a CAD drawing.
        ring = shapely.is_closed(shapes) & (shapely.get_num_coordinates(shapes) > 3)
        shapes[ring] = [shapely.build_area(shapely.node(line)) for line in shapes[ring]]
    mixed = shapely.get_type_id(shapes) == shapely.GeometryType.GEOMETRYCOLLECTION
    for index in np.flatnonzero(mixed):
        shapes[index] = _main_parts(shapes[index], dimensions)
    invalid = shapely.get_dimensions(shapes) == POLYGONS
    invalid[invalid] = ~shapely.is_valid(shapes[invalid])
    shapes[invalid] = shapely.make_valid(shapes[invalid], method="structure", keep_collapsed=False)
    return invalid


def _main_parts(collection: shapely.Geometry, dimensions: tuple[int, ...]) -> shapely.Geometry:
    """KML pairs a lot with the point of its label, for one."""
    parts = shapely.get_parts(shapely.get_parts(collection))
    found = shapely.get_dimensions(parts)
    best = max(set(found) & set(dimensions), default=None)
    if best is None:
        return collection
    return shapely.union_all(shapely.make_valid(parts[found == best], method="structure"))
