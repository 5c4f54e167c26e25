"""`latest` only ever shows a complete delivery that passed its gates."""

import json
import resource
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from pool_assets import lineage
from pool_assets.delivery import gates
from pool_assets.delivery.assembly import MOST_POOLS
from pool_assets.delivery.sources import public_name
from pool_assets.delivery.store import latest_delivery
from pool_assets.project.errors import FormatVersionError, GateError, LimitError, PoolAssetsError
from pool_assets.project.files import file_sha256
from pool_assets.project.settings.delivery import DeliverySettings


def visible(strip):
    return sorted(path.name for path in (strip.project.deliveries / "east").glob("[!.]*"))


def test_deliveries_are_dated_read_only_checksummed_and_not_repeated(strip):
    first = strip.deliver(strip.pool(10, 1), fingerprint="a")
    again = strip.deliver(strip.pool(10, 1), fingerprint="a")
    assert (again.name, again.reused, again.gates) == (first.name, True, first.gates)
    (first.folder / "report.html").unlink()
    second = strip.deliver(strip.pool(10, 1), fingerprint="a")
    assert visible(strip) == [first.name, second.name, "latest"]
    assert second.manifest["previous"] == first.name

    listed = json.loads((second.folder / "manifest.json").read_text())["files"]
    for file in second.folder.iterdir():
        assert not file.stat().st_mode & 0o222
        assert file.name == "manifest.json" or listed.pop(file.name)["sha256"] == file_sha256(file)
    assert not listed


def test_the_manifest_credits_sources_and_shows_no_paths_or_tokens(strip):
    strip.configure(delivery="credits = ['Imagery © The County.']")
    sources = {
        "addresses": "/home/analyst/client x/town.csv",
        "parcels": "https://me:secret@gis.example/lots?token=secret",
    }
    model = {"hash": "c0ffee", "labels": "/home/analyst/labels.gpkg", "terms": "Evaluation only."}
    delivery = strip.deliver(
        strip.pool(10, 1, address_source="/home/analyst/client x/town.csv"),
        strip.pool(50, 2, address_source="nominatim"),
        provenance={"model": model, "sources": sources},
    )
    manifest = delivery.manifest
    assert list(manifest["inputs"].values()) == ["town.csv", "gis.example"]
    assert (manifest["imagery"][0]["source"], manifest["models"][0]["hash"]) == (
        "strip.tif",
        "c0ffee",
    )
    assert all(word in " ".join(manifest["credits"]) for word in ("County", "ODbL", "Evaluation"))
    for file in delivery.folder.iterdir():
        for private in (b"secret", b"/home/analyst", b"private-folder"):
            assert private not in file.read_bytes(), file.name
    assert "secret" not in str(lineage.trace(strip.project, "a1"))
    assert public_name("wms:https://maps.example/a?key=secret") == "maps.example"


def test_case_14_unreadable_ground_blocks_and_the_last_delivery_stays(strip):
    first = strip.deliver(strip.pool(10, 1))
    broken = strip.ground(covered=(0, 540), unreadable=(540, 800))
    with pytest.raises(GateError, match=r"could not be read from .*strip\.tif.*HTTP 404"):
        strip.deliver(coverage=broken, provenance={"coverage_errors": ["HTTP 404"]})
    assert visible(strip) == [first.name, "latest"]
    assert list(strip.latest()["number"]) == ["1"]


@pytest.mark.parametrize(
    ("states", "settings", "outcome"),
    [
        ({"covered": (0, 800)}, {}, "passes"),
        ({"covered": (0, 100), "no_data": (100, 800)}, {}, "warns"),
        ({"covered": (0, 800), "no_data": (800, 1000)}, {}, "warns"),
        ({"covered": (600, 800), "no_data": (800, 1600)}, {}, "blocks"),
        ({"covered": (600, 800), "no_data": (800, 1600)}, {"min_imaged_share": 0.1}, "warns"),
        ({"covered": (0, 100), "not_searched": (100, 800)}, {}, "passes"),
        ({"no_data": (0, 800)}, {}, "blocks"),
        ({"covered": (0, 799), "unreadable": (799, 800)}, {}, "blocks"),
        ({"covered": (0, 799), "unreadable": (799, 800)}, {"max_unreadable_share": 0.01}, "warns"),
    ],
)
def test_masked_ground_warns_and_a_missed_boundary_blocks(strip, states, settings, outcome):
    gate = gates.coverage(strip.ground(**states), strip.imagery, DeliverySettings(**settings))
    assert outcome == ("passes" if gate.passed else "blocks" if gate.blocking else "warns")


def test_duplicates_implausible_density_and_bad_values_block(strip):
    close = [strip.pool(10, 1), strip.pool(10.8, 2)]
    with pytest.raises(GateError, match="no_duplicates"):
        strip.deliver(*close)
    with pytest.raises(GateError, match="no_duplicates"):
        strip.deliver(strip.pool(10, 1), strip.pool(50, 2, pool_id="p10-100"))
    assert gates.no_duplicates(strip.links([pool | {"verdict": "pool"} for pool in close])).passed
    with pytest.raises(GateError, match=r"schema.*confidence"):
        strip.deliver(strip.pool(10, 1, link_confidence=98))
    with pytest.raises(GateError, match="implausible"):
        strip.deliver(*(strip.pool(2 * n, n) for n in range(350)))
    with pytest.raises(LimitError, match="several areas"):
        strip.deliver(links=pd.DataFrame(index=range(MOST_POOLS + 1)))
    assert latest_delivery(strip.project, "east") is None


def test_one_area_twice_at_once_delivers_once(strip):
    with ThreadPoolExecutor(2) as threads:
        runs = [threads.submit(strip.deliver, strip.pool(10, 1), fingerprint="a") for _ in "12"]
    assert sorted(run.result().reused for run in runs) == [False, True]
    assert visible(strip) == [runs[0].result().name, "latest"]


@pytest.mark.parametrize("room_bytes", [200, 8_000, 120_000])
def test_a_full_disk_leaves_the_last_delivery_and_no_debris(strip, room_bytes):
    strip.configure(delivery="pictures = false")
    first = strip.deliver(strip.pool(10, 1))
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room_bytes, limits[1]))
    try:
        with pytest.raises(PoolAssetsError, match="Any earlier one stays"):
            strip.deliver(strip.pool(50, 2))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert {path.name for path in first.folder.parent.iterdir()} == {".lock", first.name, "latest"}
    assert list(strip.latest()["number"]) == ["1"]


def test_a_copied_project_a_killed_run_and_a_newer_format(strip):
    first = strip.deliver(strip.pool(10, 1))
    latest, debris = first.folder.with_name("latest"), first.folder.with_name(".partial-1")
    latest.unlink()
    shutil.copytree(first.folder, latest)
    shutil.copytree(first.folder, debris)
    second = strip.deliver(strip.pool(10, 1))
    assert (latest.resolve(), second.counts["unchanged"], debris.exists()) == (
        second.folder,
        1,
        False,
    )

    manifest = second.folder / "manifest.json"
    manifest.unlink()
    with pytest.raises(PoolAssetsError, match="changed or damaged"):
        strip.deliver()
    manifest.write_text('{"format_version": 99}')
    with pytest.raises(FormatVersionError):
        strip.deliver()
