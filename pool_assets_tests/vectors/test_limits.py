import gzip
import os
import subprocess
import sys
import zipfile

import pytest

from pool_assets.project.errors import LimitError
from pool_assets.vectors import limits
from pool_assets.vectors.read import read_layer
from pool_assets_tests.vectors.files import AREA, addresses, save

MEGABYTE = limits.MEGABYTE
READ_UNDER_A_CAP = """
import resource, sys
from pool_assets.addresses.layers import load_address_layers
from pool_assets.addresses.address_lists import read_entries
from pool_assets.project.errors import LimitError
# Arrow's allocator reserves a gigabyte of this that it does not touch.
resource.setrlimit(resource.RLIMIT_DATA, (2_000_000_000, 2_000_000_000))
for path in sys.argv[1:]:
    for read in (lambda: load_address_layers(addresses=path), lambda: read_entries(path)):
        try:
            read()
        except LimitError as error:
            print(error)
"""


def add_zeros(path, member, megabytes):
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(member, b"0" * megabytes * MEGABYTE)


def test_oversized_files_are_refused_under_a_memory_cap(tmp_path):
    add_zeros(tmp_path / "bomb.zip", "a.csv", 40)
    add_zeros(save(addresses(), tmp_path, "xlsx", "bomb"), "xl/worksheets/sheet2.xml", 40)
    (tmp_path / "bomb.geojson.gz").write_bytes(gzip.compress(b" " * 40 * MEGABYTE))
    (tmp_path / "wide.csv").write_text("lon,lat,street" + ",a" * 3000)
    for name in ("huge.kml", "one_line.csv"):
        with (tmp_path / name).open("wb") as file:
            file.write(b"x" * 9 * MEGABYTE)
            file.truncate(20_000 * MEGABYTE)
    files = sorted(tmp_path.iterdir())
    run = subprocess.run(
        [sys.executable, "-c", READ_UNDER_A_CAP, *files],
        capture_output=True,
        text=True,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
    )
    assert not run.returncode, run.stderr
    refusals = run.stdout.splitlines()
    assert [line.split()[0] for line in refusals] == [file.name for file in files for _ in "12"]
    assert all("limit" in line for line in refusals)


@pytest.mark.parametrize("form", ["csv", "gpkg", "geojsonl", "parquet"])
def test_the_row_limit_counts_only_the_area(tmp_path, monkeypatch, form):
    monkeypatch.setattr(limits, "MAX_KEPT_ROWS", 3)
    file = save(addresses(), tmp_path, form)
    assert len(read_layer(file, role="addresses", within=AREA).frame) == 3
    with pytest.raises(LimitError, match="smaller areas"):
        read_layer(file, role="addresses")


def test_a_stray_cell_in_a_sheets_far_corner_costs_nothing(tmp_path):
    import xlsxwriter

    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["lon", "lat"]), sheet.write_row(1, 0, [2, 48])
        sheet.write(100_000, 16_383, " ")
    assert len(read_layer(tmp_path / "a.xlsx", role="addresses").frame) == 1
