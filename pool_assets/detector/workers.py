"""Runs shards on this machine's threads or on a Dask cluster."""

import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any

from cachetools import LRUCache, cached

from pool_assets.detector.engine import CpuEngine, Engine
from pool_assets.detector.model import Model
from pool_assets.detector.shard_scan import scan_shard
from pool_assets.detector.shards import Findings, Shard
from pool_assets.networks.runtime import choose_device, core_count
from pool_assets.project.errors import ServiceError, require_extra

_WAIT_FOR_CLUSTER_S = 15
_WAIT_FOR_WORKER_S = 120
_GPU_BYTES_A_THREAD = 2 * 2**30
Finished = Generator[tuple[int, Findings]]
_loading = threading.Lock()


def load_engine(model: Model, device: str) -> Engine:
    """The engine of a model. A process keeps the last one, since loading takes about a second."""
    with _loading:
        return _last_engine(model, device)


@cached(LRUCache(1), key=lambda model, device: (model.hash, device))
def _last_engine(model: Model, device: str) -> Engine:
    if device != "cuda":
        return CpuEngine(model)
    from pool_assets.detector.gpu_engine import GpuEngine

    return GpuEngine(model)


def working_threads(device: str) -> int:
    """One for each core, as far as a GPU has memory for their tiles."""
    if device != "cuda":
        return core_count()
    import torch

    room = torch.cuda.get_device_properties(0).total_memory // _GPU_BYTES_A_THREAD
    return max(2, min(core_count(), room))


def run_locally(
    shards: Sequence[Shard], model: Model, device: str, workers: int, on_tile: Callable[[], Any]
) -> Finished:
    """Yield each shard's number and findings as it finishes."""
    engine = load_engine(model, device)
    tile_threads = ThreadPoolExecutor(workers, "scan")
    # Several shards wait in line, so that small ones keep every thread busy.
    shard_threads = ThreadPoolExecutor(workers + 1, "shard")
    try:
        jobs = {
            shard_threads.submit(scan_shard, shard, engine, tile_threads, on_tile): number
            for number, shard in enumerate(shards)
        }
        for job in as_completed(jobs):
            yield jobs[job], job.result()
    finally:
        shard_threads.shutdown(wait=False, cancel_futures=True)
        tile_threads.shutdown(cancel_futures=True)


def run_on_cluster(
    shards: Sequence[Shard], model: Model, device: str, address: str, on_tile: Callable[[], Any]
) -> Finished:
    """The same on Dask, whose scheduler gives a dead worker's shards to the others."""
    require_extra("cluster", "Scanning on a Dask cluster", "distributed")
    import distributed

    try:
        client = distributed.Client(address, timeout=_WAIT_FOR_CLUSTER_S, set_as_default=False)
    except (OSError, ValueError):
        raise ServiceError(
            f"No Dask scheduler answers at {address}. Start it, or unset scheduler_address."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_WAIT_FOR_WORKER_S)
        except TimeoutError:
            raise ServiceError(f"The Dask cluster at {address} has no worker. Start one.") from None
        jobs = {
            client.submit(_scan_on_worker, shard, model, device, pure=False): number
            for number, shard in enumerate(shards)
        }
        for job in distributed.as_completed(jobs, loop=client.loop):
            number = jobs.pop(job)
            try:
                findings = job.result()
            except distributed.KilledWorker as error:
                raise ServiceError(f"Dask workers keep dying; see their logs. {error}") from None
            for _ in shards[number].pieces:
                on_tile()
            yield number, findings


def _scan_on_worker(shard: Shard, model: Model, device: str) -> Findings:
    # Loading again names the folder in the error if this worker does not share it.
    Model.load(model.folder)
    with ThreadPoolExecutor(1) as thread:
        return scan_shard(shard, load_engine(model, choose_device(device)), thread)
