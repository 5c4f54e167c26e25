import os
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pytest

from pool_assets.detector import scan as scanning
from pool_assets.detector import shards
from pool_assets.detector.model import Model
from pool_assets.detector.scan import scan
from pool_assets.imagery import Reader, open_imagery
from pool_assets.imagery.pixels import unreadable
from pool_assets.project.errors import ServiceError
from pool_assets.project.settings.detector import DetectorSettings

MODEL = Model.starter()


@pytest.fixture
def imagery(town, monkeypatch):
    """The town, cut so finely that it makes many shards."""
    monkeypatch.setitem(scanning._TILE_PX, "cpu", 512)
    monkeypatch.setattr(shards, "SHARD_PX", 512)
    return open_imagery(town.imagery)


def assert_same(one, other):
    assert len(one.pools) > 30
    for name in ("lon", "lat", "score"):
        np.testing.assert_array_equal(
            getattr(one.candidates, name), getattr(other.candidates, name)
        )


def test_a_rerun_scans_only_the_missing_shards(imagery, tmp_path):
    first = scan(imagery, MODEL, shard_dir=tmp_path)
    (tmp_path / first.shard_files[3]).unlink()
    (tmp_path / first.shard_files[5]).write_text("damaged")
    second = scan(imagery, MODEL, shard_dir=tmp_path)
    assert (first.shards_reused, second.shards_reused) == (0, len(first.shard_files) - 2)
    assert_same(first, second)
    assert second.coverage == first.coverage


def test_a_border_that_fails_to_read_is_reported_and_tried_again(imagery, tmp_path, monkeypatch):
    read = Reader.read

    def flaky(reader, window):
        is_lost = (
            window.col_off == 512 - window.width and window.row_off == 512 and window.width < 512
        )
        return unreadable(window, 3, "server: 503") if is_lost else read(reader, window)

    with monkeypatch.context() as patch:
        patch.setattr(Reader, "read", flaky)
        first = scan(imagery, MODEL, shard_dir=tmp_path)
    assert first.coverage.errors == ("server: 503",)
    second = scan(imagery, MODEL, shard_dir=tmp_path)
    assert second.coverage.unreadable.is_empty
    assert second.shards_reused == len(first.shard_files) - 1


def test_another_model_reuses_no_shard(imagery, tmp_path):
    scan(imagery, MODEL, shard_dir=tmp_path)
    other = replace(MODEL, info=MODEL.info | {"band": {"high": 0.0}})
    assert scan(imagery, other, shard_dir=tmp_path).shards_reused == 0


def test_a_dask_cluster_gives_the_local_points_though_a_worker_dies(imagery, tmp_path, monkeypatch):
    from distributed import Client

    def start(*words):
        loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", *words, *loopback, "--scheduler-file", "cluster.json"],
            cwd=tmp_path,
            env=os.environ | {"DASK_TEMPORARY_DIRECTORY": str(tmp_path)},
            stderr=subprocess.DEVNULL,
        )
        running.enter_context(process)
        running.callback(process.kill)
        return process

    with ExitStack() as running:
        start("scheduler", "--port", "0")
        workers = [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        with Client(scheduler_file=str(tmp_path / "cluster.json"), timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            settings = DetectorSettings(scheduler_address=client.scheduler.address)
            save = shards.Findings.save

            def save_and_kill(findings, path):
                save(findings, path)
                workers[0].kill()

            monkeypatch.setattr(shards.Findings, "save", save_and_kill)
            remote = scan(imagery, MODEL, settings=settings, shard_dir=tmp_path / "shards")
            while len(client.nthreads()) > 1:
                time.sleep(0.1)
    assert_same(remote, scan(imagery, MODEL))


def test_a_scheduler_that_does_not_answer_is_named(imagery, monkeypatch):
    import socket

    monkeypatch.setattr("pool_assets.detector.workers._WAIT_FOR_CLUSTER_S", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(ServiceError, match=address):
            scan(imagery, MODEL, settings=DetectorSettings(scheduler_address=address))
