"""Scanning on a GPU, which also decodes JPEG tiles, since decoding is the limit there."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import torch
from numpy.typing import NDArray
from rasterio.errors import RasterioError
from rasterio.windows import Window, union
from torch import Tensor
from torch.nn import functional
from torchvision import io

from pool_assets.detector.cascade import Screener
from pool_assets.detector.engine import Read, read_picture
from pool_assets.detector.model import Model
from pool_assets.imagery import Reader
from pool_assets.imagery.collars import SAMPLE_STEP_PX, may_hold_fill
from pool_assets.imagery.decoding import FileSource
from pool_assets.imagery.raster import Raster
from pool_assets.imagery.tiff_blocks import TiffBlocks
from pool_assets.imagery.windows import moved, overlap, slices_of
from pool_assets.networks.runtime import Network, in_batches
from pool_assets.project.errors import ServiceError


def _on_one_thread(network: Network) -> Network:
    """cuDNN takes seconds to plan a network, and plans it again for each new thread."""
    thread = ThreadPoolExecutor(1, "gpu")
    return lambda pixels: thread.submit(network, pixels).result()


class GpuResampler:
    def resize(self, picture: Tensor, scale_x: float, scale_y: float) -> Tensor:
        batch = picture[None].permute(0, 3, 1, 2).half()
        resized = functional.interpolate(batch, scale_factor=(scale_y, scale_x), mode="bilinear")
        return resized[0].permute(1, 2, 0).round_().byte()

    def crops(self, picture: Tensor, columns: NDArray, rows: NDArray) -> NDArray:
        """Bilinear, by gathering: `grid_sample` would need the whole picture in floats."""
        y, x = (
            torch.as_tensor(places - 0.5, device=picture.device).float().clamp(0, side_px - 1.01)
            for places, side_px in zip(
                (rows[:, :, None], columns[:, None]), picture.shape, strict=False
            )
        )
        top, left = y.long(), x.long()
        upper, lower = (
            picture[row, left].float().lerp(picture[row, left + 1].float(), (x - left)[..., None])
            for row in (top, top + 1)
        )
        return upper.lerp(lower, (y - top)[..., None]).round_().byte().cpu().numpy()


class GpuEngine:
    crops_at_once = 512

    def __init__(self, model: Model, device: str = "cuda") -> None:
        screen = _on_one_thread(model.network("screen", device))
        self.screener = Screener(screen, model.band, model.layout, GpuResampler())
        shape = (self.crops_at_once, model.layout.crop_px, model.layout.crop_px, 3)
        marker = model.network("marker", device, shape)
        self.marker: Network = partial(in_batches, marker, size=self.crops_at_once)
        self._device, self._backend = device, torch.get_device_module(device)
        self._jpeg_stream = self._backend.Stream()

    def read(self, reader: Reader, window: Window) -> Read:
        if decoded := self._decode_mosaic(reader.raster, window):
            return decoded
        read = read_picture(reader, window)
        if read.picture is None:
            return read
        on_host = torch.from_numpy(read.picture)
        if self._device == "cuda":
            on_host = on_host.pin_memory()
        return Read(on_host.to(self._device, non_blocking=True), read.pixels)

    def empty(self, height_px: int, width_px: int) -> Tensor:
        return torch.empty(height_px, width_px, 3, dtype=torch.uint8, device=self._device)

    def copy(self, picture: Tensor) -> Tensor:
        return picture.clone()

    def _decode_mosaic(self, raster: Raster, window: Window) -> Read | None:
        """A window that may reach into adjoining files on the same grid. None if any cannot."""
        if overlap(window, raster.window) == window:
            picture = self._decode(raster, window)
            return None if picture is None else Read(picture, None)
        parts = []
        files: list[Raster] = [raster, *raster.neighbours]
        for file in files:
            level = file.at_resolution(min(raster.pixel_size_m))
            if (shift := raster.shift_to(level)) is None:
                return None
            if own := overlap(moved(window, *shift), level.window):
                if (part := self._decode(level, own)) is None:
                    return None
                parts.append((slices_of(own, moved(window, *shift)), part))
        if not parts:
            return Read(None, None)
        picture = self.empty(window.height, window.width).zero_()
        for place, part in reversed(parts):
            picture[place] = part
        return Read(picture, None)

    def _decode(self, raster: Raster, window: Window) -> Tensor | None:
        """None for all but plain ground in JPEG tiles: gaps and damage are the reader's job."""
        source = raster.source
        # torchvision has deprecated its decoder. Without it, the reader decodes on the CPU.
        if not hasattr(io, "decode_jpeg"):
            return None
        if not (isinstance(source, FileSource) and source.is_plain_rgb_file) or source.has_mask:
            return None
        location = source.location
        try:
            with location.open() as dataset, location.fetching(dataset, [window], 1):
                if not ((stored := TiffBlocks.of(dataset)) and stored.is_jpeg):
                    return None
                blocks = list(stored.streams(dataset, window, location.open_bytes))
            streams = [torch.frombuffer(jpeg, dtype=torch.uint8) for _, jpeg in blocks]
            # nvJPEG writes without waiting for queued kernels, which may still read freed memory.
            # So its tiles get a stream's memory to themselves, and outlive the copy to the host.
            with self._backend.stream(self._jpeg_stream):
                tiles = io.decode_jpeg(streams, io.ImageReadMode.RGB, self._device)
            whole, side_px = union(blocks[0][0], blocks[-1][0]), stored.side_px
            grid = torch.stack(tiles).view(-1, whole.width // side_px, 3, side_px, side_px)
        except (OSError, RasterioError, RuntimeError, ServiceError, ValueError):
            return None
        mosaic = grid.permute(0, 3, 1, 4, 2).reshape(whole.height, whole.width, 3)
        picture = mosaic[slices_of(window, whole)]
        sample = picture[::SAMPLE_STEP_PX, ::SAMPLE_STEP_PX].permute(2, 0, 1).contiguous()
        left, top, width, height = window.flatten()
        at_edge = (left == 0, top == 0, left + width == raster.width, top + height == raster.height)
        is_doubtful = may_hold_fill(sample.cpu().numpy(), source.fills, source.pixel_m2, at_edge)
        return None if is_doubtful else picture
