"""Layers and tables from any supported file, filtered to an area while they are read."""

import warnings
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from xml.etree.ElementTree import ParseError

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import shapely
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj.exceptions import ProjError

from pool_assets.project.errors import InputError
from pool_assets.vectors import feature_lines, features, sources, tables
from pool_assets.vectors.coordinates import POSITION_NAMES
from pool_assets.vectors.gathering import Kept, Layer, Narrow, gather, to_frame, with_progress
from pool_assets.vectors.names import columns_for, find_columns
from pool_assets.vectors.placing import Placer
from pool_assets.vectors.sources import Part, choose_part, source_signature
from pool_assets.vectors.streams import OUTSIDE, Request, Stream

__all__ = ["Layer", "read_boundary", "read_layer", "read_table", "source_signature"]

_DAMAGE = (
    DataLayerError,
    DataSourceError,
    EOFError,
    OSError,
    ParseError,
    pa.ArrowException,
    zipfile.BadZipFile,
    zlib.error,
)


def read_layer(
    source: str | Path,
    *,
    role: str,
    within: shapely.Geometry | None = None,
    columns: Mapping[str, str] | None = None,
    only: Collection[str] | None = None,
    allow_outside: bool = False,
    narrow: Narrow | None = None,
) -> Layer:
    """The valid, flat shapes of a source that touch `within`, in EPSG:4326.

    `only` names the columns worth reading. A file that has rows but gives none is refused with
    the likely cause, unless they merely lie elsewhere and `allow_outside` is set.

    With `narrow`, every column is read until the rows take much memory. It is then shown them and
    the header, and names the columns to go on with, beside those of `only`.
    """
    columns = columns_for(role, columns or {})
    names = [*POSITION_NAMES, *columns.values(), *(only or ())]
    only_named = only is not None and narrow is None

    def still_wanted(frame: gpd.GeoDataFrame, header: list[str]) -> Collection[str]:
        return [*find_columns(header, names), *narrow(frame, header)] if narrow else header

    with explained(source):
        part = choose_part(source, role, names)

        def read(area: shapely.Geometry | None, *, sample: bool = False) -> tuple[Layer, Placer]:
            request = Request(names, only_named, None if area is None else area.bounds)
            with open_part(part, request) as stream:
                placer = Placer(stream, part.label, role, columns, area, request.left_out)
                return gather(stream, placer, sample, still_wanted if narrow else None), placer

        layer, placer = read(within)
        if layer.frame.empty and layer.left_out:
            if within is None or OUTSIDE not in layer.left_out:
                raise placer.nothing_usable()
            if not read(shapely.transform(within, np.fliplr))[0].frame.empty:
                raise placer.swapped()
            sample, placer = read(None, sample=True)
            if sample.frame.empty:
                raise placer.nothing_usable()
            if not allow_outside:
                raise placer.outside(sample.frame.geometry.iloc[0], within)
        return layer


def read_table(
    source: str | Path,
    *,
    role: str,
    only: Collection[str],
    where: Callable[[pd.DataFrame], pd.Series] | None = None,
) -> Layer:
    """The named columns of a source, which needs no coordinates. The frame has no geometry."""
    request = Request(only, only_named=True)
    with explained(source):
        part = choose_part(source, role, only)
        with open_part(part, request) as stream:
            selected = request.select(stream.header)
            kept = Kept(part.label)
            for batch in with_progress(stream, part.label) if selected else ():
                batch = batch.select(selected)
                if where:
                    wanted = np.asarray(where(to_frame(batch)))
                    request.left_out[OUTSIDE] += int((~wanted).sum())
                    batch = batch.filter(wanted)
                kept.add(batch)
    frame = to_frame(kept.table(selected))
    return Layer(frame, dict(+request.left_out), 0, part.label, stream.header)


def read_boundary(source: str | Path) -> shapely.Geometry:
    """All the polygons of a source as one."""
    layer = read_layer(source, role="boundary", only=())
    if layer.frame.empty:
        raise InputError(f"{layer.source} holds no polygon. Draw the area and save it again.")
    return layer.frame.union_all()


@contextmanager
def open_part(part: Part, request: Request) -> Iterator[Stream]:
    opener = features.open_gdal
    if part.suffix in sources.DELIMITED:
        opener = tables.open_delimited
    elif part.suffix in sources.WORKBOOKS:
        opener = tables.open_sheet
    elif part.suffix in sources.PARQUET:
        opener = features.open_parquet
    elif part.suffix in sources.JSON and feature_lines.is_line_delimited(part):
        opener = feature_lines.open_feature_lines
    with opener(part, request) as stream:
        yield stream


@contextmanager
def explained(source: str | Path) -> Iterator[None]:
    """Turns the libraries' errors into ones that name the file and the remedy."""
    try:
        with warnings.catch_warnings():
            # Both are dealt with here.
            warnings.filterwarnings("ignore", "Measured|Non closed ring")
            yield
    except UnicodeError:
        raise InputError(
            f"{source} is not text in one of UTF-8, UTF-16 and Windows-1252. Save it again as "
            'UTF-8 (in Excel, "CSV UTF-8") or XLSX.'
        ) from None
    except ProjError as error:
        raise InputError(
            f"The CRS of {source} cannot be used ({str(error)[:200]}). Give one such as EPSG:2229."
        ) from None
    except NotImplementedError as error:
        raise InputError(
            f"{source} cannot be read ({error}). Save it as GeoPackage or Shapefile."
        ) from None
    except PermissionError:
        raise
    except _DAMAGE as error:
        cause = str(error).split("; It might help")[0][:300]
        raise InputError(
            f"{source} is damaged, cut short or not what its name says ({cause}). "
            "Export or download it again."
        ) from None
