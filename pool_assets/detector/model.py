"""A model: a folder with both networks and their thresholds."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pool_assets.detector.cascade import Band
from pool_assets.detector.layout import CURRENT, LAYOUTS, Layout
from pool_assets.networks.runtime import Network, load_network
from pool_assets.project.errors import InputError
from pool_assets.project.files import (
    file_sha256,
    fingerprint,
    read_json,
    read_versioned,
    write_json,
)
from pool_assets.project.folder import SHIPPED_MODELS

STARTER, OPEN = SHIPPED_NAMES = "starter", "open"
INFO_NAME = "model.json"
NETWORK_FILES = ("screen.onnx", "screen.safetensors", "marker.onnx", "marker.safetensors")


@dataclass(frozen=True)
class Model:
    folder: Path
    info: dict[str, Any]
    layout: Layout

    @classmethod
    def load(cls, folder: Path | str) -> Self:
        folder = Path(folder).resolve()
        for name in (INFO_NAME, *NETWORK_FILES):
            if not (folder / name).is_file():
                raise InputError(
                    f"{folder} is not a whole model: it has no {name}. "
                    "Give a folder such as checkpoints/cycle_1."
                )
        info = read_versioned(folder / INFO_NAME, CURRENT.format_version)
        return cls(folder, info, LAYOUTS[read_json(folder / INFO_NAME)["format_version"]])

    @classmethod
    def shipped(cls, name: str) -> Self:
        return cls.load(SHIPPED_MODELS / name)

    @classmethod
    def starter(cls) -> Self:
        return cls.shipped(STARTER)

    @classmethod
    def finish(
        cls, folder: Path, threshold: float, band: Band, layout: Layout, **facts: Any
    ) -> Self:
        """Make a model of a folder that holds both networks."""
        info = {
            "format_version": layout.format_version,
            "threshold": threshold,
            "band": asdict(band),
        }
        write_json(folder / INFO_NAME, info | facts)
        return cls.load(folder)

    @property
    def threshold(self) -> float:
        return self.info["threshold"]

    @property
    def band(self) -> Band:
        return Band(**self.info["band"])

    @cached_property
    def hash(self) -> str:
        """Changes with anything that changes the detections."""
        files = [file_sha256(self.folder / name) for name in NETWORK_FILES]
        return fingerprint(files, self.threshold, self.info["band"])

    def network(self, name: str, device: str, shape: tuple[int, ...] | None = None) -> Network:
        """The `screen` or `marker` network, ready to run."""

        def build() -> Any:
            from pool_assets.detector.networks import MarkerNetwork, ScreenNetwork

            return (MarkerNetwork if name == "marker" else ScreenNetwork)(self.layout)

        return load_network(self.folder, name, device, build=build, shape=shape)
