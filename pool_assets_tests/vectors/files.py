"""One small layer, saved in every way that users save them."""

import gzip
import zipfile

import geopandas as gpd
import shapely

AREA = shapely.box(-71.14, 42.35, -71.13, 42.36)
ROWS = [
    (-71.1312013, 42.3539017, "12B", "O'Brien Street", "", "02134"),
    (-71.1315021, 42.3541029, "189 1/2", "San Román Avenue", "Apt 4", "02134"),
    (-71.1320034, 42.3545031, "7", "King, Jr Blvd", "", ""),
    (-72.5000005, 42.1000005, "3", "Far Road", "", "01001"),
]
FORMATS = [
    "csv", "tsv", "csv.gz", "csv.zip", "xlsx", "gpkg", "shp", "shp.zip", "geojson", "geojson.gz",
    "geojsonl", "lines.geojson", "lines.geojson.gz", "kml", "kmz", "parquet", "arrow.parquet",
    "fgb", "gdb",
]  # fmt: skip


def addresses():
    lon, lat, *texts = zip(*ROWS, strict=True)
    columns = dict(zip(("number", "street", "unit", "postcode"), texts, strict=True))
    return gpd.GeoDataFrame(columns, geometry=gpd.points_from_xy(lon, lat), crs=4326)


def pack(path, files, folder=""):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in files:
            archive.write(file, folder + file.name)
            archive.writestr(f"__MACOSX/{folder}._{file.name}", "junk")
        archive.writestr("README.txt", "Thanks for downloading.")
    return path


def save(frame, folder, form, name="layer"):
    path = folder / f"{name}.{form}"
    inner, _, last = form.rpartition(".")
    if last == "gz":
        path.write_bytes(gzip.compress(save(frame, folder, inner, name).read_bytes()))
    elif last in ("zip", "kmz"):
        (folder / "inner").mkdir()
        save(frame, folder / "inner", inner or "kml", name)
        pack(path, (folder / "inner").iterdir(), "data/" * (last == "zip"))
    elif last in ("csv", "tsv", "xlsx"):
        table = frame.drop(columns="geometry").assign(lon=frame.geometry.x, lat=frame.geometry.y)
        if last == "xlsx":
            table.to_excel(path, index=False)
        else:
            table.to_csv(path, index=False, sep="," if last == "csv" else "\t")
    elif last == "parquet":
        encoding = "geoarrow" if inner else "WKB"
        frame.to_parquet(path, geometry_encoding=encoding, write_covering_bbox=not inner)
    elif last == "fgb":
        frame.to_file(path, spatial_index=False)
    else:
        drivers = {"lines.geojson": "GeoJSONSeq", "kml": "LIBKML", "gdb": "OpenFileGDB"}
        frame.to_file(path, driver=drivers.get(form))
    return path
