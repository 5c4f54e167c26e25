"""How fast address files load, whole and filtered to a town, and in how much memory.

python -m benchmarks.address_files [--rows 1000000]
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import shapely

from pool_assets.addresses.layers import load_address_layers

STATE = (-119.0, 33.0, -116.0, 36.0)
TOWN = shapely.box(-117.3, 34.0, -117.1, 34.2)
FORMATS = (
    "csv",
    "county.csv",
    "line.csv",
    "geojsonl",
    "parquet",
    "gpkg",
    "shp.zip",
    "geojson",
    "xlsx",
)
AREAS = ("town", "state")
# These take minutes to write at full size.
SMALLER = {"geojson": 10, "xlsx": 20}


def generate(rows: int) -> gpd.GeoDataFrame:
    """Points spread over a state, in OpenAddresses' columns."""
    random = np.random.default_rng(0)
    lon, lat = random.uniform(STATE[:2], STATE[2:], (rows, 2)).round(7).T
    street = pd.Series(random.integers(0, 20_000, rows)).astype("str")
    town = pd.Series((lon - STATE[0]) // 0.15 * 20 + (lat - STATE[1]) // 0.15, dtype=int).astype(
        "str"
    )
    columns = {
        "number": pd.Series(random.integers(1, 9_999, rows)).astype("str"),
        "street": "West Orchard " + street + " Avenue",
        "unit": "",
        "city": "Town " + town,
        "region": "CA",
        "postcode": "9" + town.str.zfill(4),
        "hash": pd.Series(random.integers(0, 2**62, rows)).astype("str"),
    }
    return gpd.GeoDataFrame(columns, geometry=gpd.points_from_xy(lon, lat), crs=4326)


def as_one_line(table: pd.DataFrame) -> pd.DataFrame:
    place = table["city"] + ", CA " + table["postcode"]
    return pd.DataFrame({"address": table["number"] + " " + table["street"] + ", " + place})


def as_a_county(table: pd.DataFrame) -> pd.DataFrame:
    """The street in parts, a full address to check them by, an owner, and 20 other columns."""
    name = table["street"].str[5:-7]
    full = table["number"] + " W " + name + " AVE"
    columns = {
        "OBJECTID": table.index + 1,
        **{"HSE": table["number"], "PD": "W", "SN": name, "SFX": "AVE", "FULL_ADDR": full},
        **{"PO_NAME": table["city"], "ZIP": table["postcode"], "OWNER": "A OWNER"},
        **{"MAIL_ADDR": full, "MAIL_CITY": table["city"], "MAIL_ZIP": table["postcode"]},
    }
    return pd.DataFrame(
        columns | {f"CODE{n}": table["hash"].str[n % 10 : n % 10 + 6] for n in range(20)}
    )


def save(frame: gpd.GeoDataFrame, path: Path) -> None:
    layout = {"addresses.county": as_a_county, "addresses.line": as_one_line}.get(path.stem)
    table = layout(frame) if layout else frame.drop(columns="geometry")
    table = table.assign(lon=frame.geometry.x, lat=frame.geometry.y)
    if path.suffix == ".csv":
        pyarrow.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), path)
    elif path.suffix == ".xlsx":
        table.to_excel(path, index=False, engine="xlsxwriter")
    elif path.suffix == ".parquet":
        frame.to_parquet(path, row_group_size=100_000, write_covering_bbox=True)
    else:
        frame.to_file(path, driver={".zip": "ESRI Shapefile"}.get(path.suffix), use_arrow=True)


def load(path: str, filtered: bool) -> None:
    """Runs in a process of its own, so that peak memory is this load's."""
    started, cpu_started = time.perf_counter(), time.process_time()
    rows = len(load_address_layers(addresses=path, within=TOWN if filtered else None).addresses)
    seconds, cpu_s = time.perf_counter() - started, time.process_time() - cpu_started
    print(json.dumps([rows, seconds, cpu_s, peak_mb()]))


def peak_mb() -> float:
    status = Path("/proc/self/status")
    if status.exists():
        # On Linux, getrusage carries the parent's peak over.
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1e3
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--formats", nargs="+", default=FORMATS, choices=FORMATS)
    parser.add_argument("--areas", nargs="+", default=AREAS, choices=AREAS)
    parser.add_argument("--load", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.load:
        load(options.load[0], options.load[1] == "town")
        return
    addresses = generate(options.rows)
    print("| Format | Rows in file | Area | Rows kept | Seconds | CPU seconds | Peak MB |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for suffix in options.formats:
            frame = addresses.head(options.rows // SMALLER.get(suffix, 1))
            save(frame, path := Path(folder, f"addresses.{suffix}"))
            for area in options.areas:
                command = [sys.executable, __file__, "--load", str(path), area]
                rows, seconds, cpu_s, mb = json.loads(subprocess.check_output(command))
                cells = f"{rows:,} | {seconds:.1f} | {cpu_s:.1f} | {mb:.0f}"
                print(f"| {suffix} | {len(frame):,} | {area} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
