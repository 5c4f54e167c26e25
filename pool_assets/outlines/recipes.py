"""Which networks to train for each target, and how hard. Importable without PyTorch."""

from dataclasses import dataclass, replace

PLAIN = "plain"
EFFICIENTNET = "efficientnet_b1.ra4_e3600_r240_in1k"


@dataclass(frozen=True)
class Member:
    """One U-Net of a model."""

    name: str
    encoder: str = EFFICIENTNET
    shrink: int = 1
    """It sees pixels this many times as large as the model's."""
    sees_layers: bool = False

    def channels(self, bands: int, layers: tuple[str, ...]) -> int:
        return bands + len(layers) * self.sees_layers


ENSEMBLE = (Member("downscaled", shrink=2), Member("full"), Member("mapped", sees_layers=True))


@dataclass(frozen=True)
class Recipe:
    target: str
    pixel_m: float
    chip_px: int
    """The side of the squares of ground that go whole to training or to validation."""
    crop_px: int
    members: tuple[Member, ...]
    steps: int
    batch: int
    learning_rate: float
    zooms: tuple[float, float]
    """The least and greatest enlargement of a training crop."""
    snap: bool = False
    """Move the training polygons onto the edges in the imagery."""
    paste_share: float = 0.0
    """The share of crops that also get another's objects, which teaches crowded ground."""
    refit: bool = False
    """When the thresholds are chosen, go on training with the validation ground added."""
    limit_s: float | None = None
    """Time for each network. A slow machine takes fewer steps."""

    @property
    def centred(self) -> bool:
        """Whether each chip is about the one object at its centre."""
        return self.target == "pools"


_BUILDINGS = Recipe(
    target="buildings",
    pixel_m=0.4,
    chip_px=640,
    crop_px=224,
    members=(Member("full"),),
    steps=2000,
    batch=32,
    learning_rate=2e-3,
    zooms=(0.6, 1.4),
    snap=True,
    paste_share=0.3,
)
RECIPES = {
    "buildings": _BUILDINGS,
    # Lot lines need not show as edges, and lots leave no room to paste others in.
    "plots": replace(_BUILDINGS, target="plots", zooms=(0.7, 1.1), snap=False, paste_share=0.0),
    "pools": Recipe(
        target="pools",
        pixel_m=0.2,
        chip_px=128,
        crop_px=80,
        members=(Member("full", PLAIN),),
        steps=6400,
        batch=256,
        learning_rate=5e-3,
        zooms=(0.7, 1.5),
    ),
}


def for_cpu(recipe: Recipe) -> Recipe:
    """The same recipe in small batches, which make the most of a few minutes."""
    return replace(
        recipe,
        batch=max(recipe.batch // 8, 2),
        crop_px=min(recipe.crop_px, 128),
        learning_rate=recipe.learning_rate / 2,
    )
