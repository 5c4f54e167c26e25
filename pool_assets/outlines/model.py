"""An outline model: a folder of U-Nets whose chances are averaged, and their thresholds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pool_assets.detector.marks import sigmoid
from pool_assets.networks.runtime import load_network
from pool_assets.outlines.instances import Maps
from pool_assets.outlines.recipes import Member
from pool_assets.outlines.tuning import Cuts
from pool_assets.project.errors import InputError, require_format
from pool_assets.project.files import file_sha256, fingerprint, read_json
from pool_assets.project.folder import SHIPPED_MODELS

FORMAT_VERSION = 1
INFO_NAME = "outlines.json"


@dataclass(frozen=True)
class Outliner:
    folder: Path
    target: str
    pixel_m: float
    bands: int
    layers: tuple[str, ...]
    members: tuple[Member, ...]
    cuts: Cuts
    info: dict[str, Any]

    @classmethod
    def load(cls, target: str, folder: Path | str | None = None) -> Self:
        """The model in a folder, else the shipped one."""
        folder = Path(folder or SHIPPED_MODELS / target).resolve()
        if not (folder / INFO_NAME).is_file():
            raise InputError(
                f"{folder} is not an outline model: it has no {INFO_NAME}. "
                "Give a folder that `pool-assets learn` wrote."
            )
        try:
            model = cls._described(folder, read_json(folder / INFO_NAME))
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{folder / INFO_NAME} is damaged ({error!r}). Restore it, or train again."
            ) from None
        if model.target != target:
            raise InputError(f"{folder} outlines {model.target}. Give a model of {target}.")
        for file in model.files:
            if not file.is_file():
                raise InputError(f"{folder} has lost {file.name}. Restore it, or train again.")
        return model

    @classmethod
    def _described(cls, folder: Path, info: dict[str, Any]) -> Self:
        require_format(folder, info["format_version"], FORMAT_VERSION)
        recipe, layers = info["recipe"], tuple(info["layers"])
        members = tuple(Member(**member) for member in recipe["members"])
        cuts = Cuts(**info["validation"]["cuts"])
        return cls(
            folder, recipe["target"], recipe["pixel_m"], info["bands"], layers, members, cuts, info
        )

    @property
    def files(self) -> list[Path]:
        kinds = ("onnx", "safetensors")
        return [self.folder / f"{member.name}.{kind}" for member in self.members for kind in kinds]

    @cached_property
    def hash(self) -> str:
        return fingerprint([file_sha256(file) for file in self.files], self.cuts, self.pixel_m)

    def only(self, name: str) -> Self:
        """One member of an ensemble, with the thresholds that suit it alone."""
        (member,) = (member for member in self.members if member.name == name)
        cuts = Cuts(**self.info["members"][name]["cuts"])
        layers = self.layers if member.sees_layers else ()
        return replace(self, members=(member,), cuts=cuts, layers=layers)

    def predictor(
        self, device: str, shape: tuple[int, int, int]
    ) -> Callable[[NDArray[np.uint8]], Maps]:
        """A function from pixels [*shape,C] to the chances of bodies and cores [N,2,H,W]."""
        networks = []
        for member in self.members:
            channels = member.channels(self.bands, self.layers)
            build = partial(_build, member, channels)
            network = load_network(
                self.folder, member.name, device, build=build, shape=(*shape, channels)
            )
            networks.append((network, channels))

        def predict(pixels: NDArray[np.uint8]) -> Maps:
            first, *rest = (sigmoid(network(pixels[..., :count])) for network, count in networks)
            return np.mean([first, *rest], axis=0) if rest else first

        return predict


def _build(member: Member, channels: int) -> Any:
    from pool_assets.outlines.unet import UNet

    return UNet(member, channels)
