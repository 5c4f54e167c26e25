"""Files that are placed on the ground by control points alone."""

import numpy as np
from affine import Affine
from rasterio.io import DatasetReader

_MOST_MISFIT_PX = 2


def fit_control_points(dataset: DatasetReader) -> tuple[Affine, bool] | None:
    """The nearest geotransform, and whether it is near enough. None unless it is needed."""
    points = dataset.gcps[0] if dataset.transform.is_identity else []
    pixels = np.array([(point.col, point.row, 1) for point in points])
    if len(points) < 3 or np.linalg.matrix_rank(pixels) < 3:
        return None
    ground = np.array([(point.x, point.y) for point in points])
    transform = Affine(*np.linalg.lstsq(pixels, ground)[0].T.ravel().tolist())
    if transform.is_degenerate:
        return None
    misfit_px = np.hypot(*(np.array(~transform @ tuple(ground.T)) - pixels.T[:2]))
    return transform, bool(misfit_px.max() <= _MOST_MISFIT_PX)
