"""Runs one contender on one scene, in a process of its own, and prints its times as JSON.

The peer's contenders need Ultralytics, so they are run with the peer environment's Python.
YOLO is fed by the product's own reader, threads and suppression.
"""

import argparse
import json
import os
import re
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rasterio

from pool_assets.detector.layout import FIRST
from pool_assets.detector.marks import CELL_PX, PIXEL_M, logit
from pool_assets.detector.model import Model
from pool_assets.detector.scan import plan_scan, scan
from pool_assets.imagery import open_imagery
from pool_assets.networks.runtime import Network, core_count, load_network
from pool_assets.project.settings.detector import DetectorSettings
from pool_assets.project.settings.imagery import ImagerySettings

PEER_CONFIDENCE = 0.44
_PEER_WINDOW_PX, _PEER_OVERLAP_PX, _PEER_STRIDE_PX = 928, 48, 32
Found = tuple[np.ndarray, np.ndarray, np.ndarray]
Finder = Callable[[str], Found | None]


@dataclass(frozen=True)
class OneNetwork(Model):
    """A model whose screening network has the last word."""

    screener: Network

    def network(self, name: str, device: str, shape: tuple[int, ...] | None = None) -> Network:
        return self.screener

    @classmethod
    def of(cls, screener: Network, threshold: float) -> "OneNetwork":
        info = {"threshold": threshold, "band": {"floor": threshold, "high": 0.0}}
        return cls(Model.starter().folder, info, FIRST, screener)


def peer_module(weights: Path) -> object:
    os.environ["YOLO_OFFLINE"] = "true"
    from safetensors.torch import load_file
    from ultralytics.nn.tasks import DetectionModel

    module = DetectionModel("yolo11n.yaml", nc=1, verbose=False)
    module.load_state_dict(load_file(weights))
    return module.eval().fuse(verbose=False)


def peer_network(weights: Path, work: Path, device: str) -> Network:
    """YOLO11n in windows, with its boxes laid out as the product's cells."""
    if device == "cuda" or not (work / "yolo.onnx").exists():
        import torch

        class Scaled(torch.nn.Module):
            def __init__(self) -> None:
                super().__init__()
                self.yolo = peer_module(weights)
                self.yolo.model[-1].export = self.yolo.model[-1].dynamic = True

            def forward(self, pixels: torch.Tensor) -> torch.Tensor:
                return self.yolo(pixels / 255)

    if device == "cuda":
        module = Scaled().cuda().half().to(memory_format=torch.channels_last)

        def run(windows: list) -> np.ndarray:
            with torch.inference_mode():
                return module(torch.stack(windows).permute(0, 3, 1, 2).half()).float().cpu().numpy()
    else:
        if not (work / "yolo.onnx").exists():
            from pool_assets.networks.torch_runtime import FromPixels

            example = torch.zeros(1, 640, 640, 3, dtype=torch.uint8)
            axes = {"input_names": ["pixels"], "dynamic_axes": {"pixels": [1, 2]}}
            torch.onnx.export(
                FromPixels(Scaled()), example, work / "yolo.onnx", dynamo=False, **axes
            )
        compiled = load_network(work, "yolo", build=object)

        def run(windows: list) -> np.ndarray:
            return np.concatenate([compiled(window[None]) for window in windows])

    def screener(batch: np.ndarray) -> np.ndarray:
        (tops, height), (lefts, width) = map(_windows_along, batch.shape[1:3])
        corners = np.array([(left, top) for top in tops for left in lefts])
        boxes = run([batch[0, y : y + height, x : x + width] for x, y in corners])
        window, anchor = np.nonzero(boxes[:, 4] >= PEER_CONFIDENCE)
        x, y, box_width, box_height, score = boxes[window, :, anchor].T
        margin = _PEER_OVERLAP_PX / 3
        inner = (np.minimum(x, width - x) > margin) & (np.minimum(y, height - y) > margin)
        cells = [
            logit(score * inner),
            (x + corners[window, 0]) / CELL_PX - 0.5 - np.arange(len(x)),
            (y + corners[window, 1]) / CELL_PX - 0.5,
            np.log(np.sqrt(box_width * box_height) / CELL_PX),
        ]
        return np.array(cells)[None, :, None]

    return screener


def _windows_along(length_px: int) -> tuple[np.ndarray, int]:
    count = -(-(length_px - _PEER_OVERLAP_PX) // (_PEER_WINDOW_PX - _PEER_OVERLAP_PX))
    needed_px = (length_px + (count - 1) * _PEER_OVERLAP_PX) / count
    side_px = min(-(-needed_px // _PEER_STRIDE_PX), length_px // _PEER_STRIDE_PX) * _PEER_STRIDE_PX
    return np.linspace(0, length_px - side_px, count).astype(int), int(side_px)


def scanning(model: Model, device: str) -> Finder:
    def find(source: str) -> Found:
        # A new edition keeps a repeat from finding a server's bytes in the cache.
        imagery = open_imagery(source, ImagerySettings(edition=str(time.time())))
        pools = scan(imagery, model, settings=DetectorSettings(device=device)).pools
        return pools.lon, pools.lat, pools.score

    return find


def with_sahi(weights: Path, work: Path) -> Finder:
    import cv2
    import torch

    torch.save({"model": peer_module(weights), "train_args": {"task": "detect"}}, work / "yolo.pt")
    from sahi import AutoDetectionModel
    from sahi.predict import get_sliced_prediction

    model = AutoDetectionModel.from_pretrained(
        "ultralytics", str(work / "yolo.pt"), confidence_threshold=PEER_CONFIDENCE, device="cpu"
    )
    slicing = {"slice_height": 640, "slice_width": 640, "perform_standard_pred": False}
    slicing |= {"overlap_height_ratio": 0.1, "overlap_width_ratio": 0.1, "verbose": 0}

    def find(source: str) -> Found:
        (raster,) = open_imagery(source).rasters
        scale = np.array(raster.pixel_size_m) / PIXEL_M
        with raster.open() as reader:
            picture = reader.read(raster.window).values.transpose(1, 2, 0)
        picture = cv2.resize(picture, None, fx=scale[0], fy=scale[1])
        found = get_sliced_prediction(picture, model, **slicing).object_prediction_list
        centres = np.reshape([box.bbox.to_xyxy() for box in found], (-1, 2, 2)).mean(1) / scale
        return *raster.to_crs(*centres.T), np.array([box.score.value for box in found])

    return find


def decoding(through_gdal: bool) -> Finder:
    def decode(tiles: list) -> None:
        for raster in {id(tile.raster): tile.raster for tile in tiles}.values():
            windows = [tile.window for tile in tiles if tile.raster is raster]
            with rasterio.open(raster.path) if through_gdal else raster.open() as reader:
                for window in windows:
                    reader.read(window=window)

    def find(source: str) -> None:
        tiles, cores = plan_scan(open_imagery(source), None), core_count()
        with ThreadPoolExecutor(cores) as threads:
            list(threads.map(decode, [tiles[first::cores] for first in range(cores)]))

    return find


def prepare(name: str, weights: Path, work: Path, device: str, model: Model) -> Finder:
    if name in ("gdal", "reader"):
        return decoding(through_gdal=name == "gdal")
    if name == "sahi":
        return with_sahi(weights, work)
    if name == "yolo":
        model = OneNetwork.of(peer_network(weights, work, device), PEER_CONFIDENCE)
    return scanning(model, device)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("contender", "scene", "warm_up_scene", "weights", "work", "device", "repeats"):
        parser.add_argument(name)
    parser.add_argument("model", type=Model.shipped)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    find = prepare(
        given.contender, Path(given.weights), Path(given.work), given.device, given.model
    )
    find(given.warm_up_scene)
    ready_at, ready_cpu_s, times_s = time.time(), time.process_time(), []
    for _ in range(int(given.repeats)):
        started_s = time.perf_counter()
        found = find(given.scene)
        times_s.append(time.perf_counter() - started_s)
    result = {
        "ready_at": ready_at,
        "seconds": float(np.median(times_s)),
        "cpu_s": (time.process_time() - ready_cpu_s) / len(times_s),
        "peak_mb": int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
        / 1024,
        "found": found and [column.tolist() for column in found],
    }
    sys.stdout.write("\n" + json.dumps(result))


if __name__ == "__main__":
    main()
