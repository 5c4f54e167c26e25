"""A study area's imagery, opened the same way by every part of the product."""

import shapely

from pool_assets.imagery.mosaic import Imagery
from pool_assets.imagery.sources import open_imagery
from pool_assets.project.folder import Project
from pool_assets.project.settings.area import AreaSettings
from pool_assets.vectors.read import read_boundary


def open_area(project: Project, area: AreaSettings) -> tuple[Imagery, shapely.Geometry]:
    """The imagery and the boundary of an area, as `Project.area` gives it."""
    boundary = None
    if area.boundary:
        boundary = read_boundary(area.boundary)
    elif area.bbox:
        boundary = shapely.box(*area.bbox)
    bounds = None if boundary is None else boundary.bounds
    imagery = open_imagery(area.imagery, area.reading, bounds=bounds, cache_dir=project.cache)
    return imagery, imagery.footprint if boundary is None else boundary
