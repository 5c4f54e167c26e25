"""The tiles of a JPEG GeoTIFF as whole JPEG files.

libjpeg-turbo decodes them three times as fast as GDAL delivers them, and a GPU can decode them too.
"""

import numpy as np
import simplejpeg
from numpy.typing import NDArray
from rasterio.io import DatasetReader
from rasterio.windows import Window

from pool_assets.imagery.pixels import cells_of, overlap, slices_of

_MARKER_BYTES = 2


def read_jpeg_blocks(dataset: DatasetReader, window: Window) -> list[tuple[Window, bytes]] | None:
    """The blocks that a window touches, row by row. None where only GDAL can read them."""
    structure = dataset.tags(ns="IMAGE_STRUCTURE")
    rows, cols = dataset.block_shapes[0]
    is_plain = dataset.driver == "GTiff" and dataset.dtypes == ("uint8",) * 3 and rows == cols
    if not is_plain or structure.get("COMPRESSION") != "YCbCr JPEG":
        return None
    tables = bytes.fromhex(dataset.get_tag_item("JPEGTABLES", "TIFF", 1) or "FFD8FFD9")
    blocks = []
    with open(dataset.name, "rb") as file:  # noqa: PTH123
        for block in cells_of(window, (rows, cols)):
            place = f"{block.col_off // cols}_{block.row_off // rows}"
            offset = dataset.get_tag_item(f"BLOCK_OFFSET_{place}", "TIFF", 1)
            if not offset:
                return None
            size = int(dataset.get_tag_item(f"BLOCK_SIZE_{place}", "TIFF", 1))
            file.seek(int(offset) + _MARKER_BYTES)
            stream = file.read(size - _MARKER_BYTES)
            if len(stream) < size - _MARKER_BYTES:
                return None
            blocks.append((block, tables[:-_MARKER_BYTES] + stream))
    return blocks


def decode_jpeg_blocks(dataset: DatasetReader, window: Window) -> NDArray[np.uint8] | None:
    """A window's pixels, band first (as a view). None leaves it, and its damage, to GDAL."""
    try:
        blocks = read_jpeg_blocks(dataset, window)
        if blocks is None:
            return None
        picture = np.empty((window.height, window.width, 3), np.uint8)
        for block, jpeg in blocks:
            shared = overlap(block, window)
            pixels = simplejpeg.decode_jpeg(jpeg, strict=True)
            picture[slices_of(shared, window)] = pixels[slices_of(shared, block)]
    except (OSError, ValueError):
        return None
    return picture.transpose(2, 0, 1)
