"""The `[training]` settings."""

from typing import Literal

from pydantic import Field

from pool_assets.project.settings.section import Section


class ChipFolder(Section):
    """A folder of labelled pictures that are not georeferenced."""

    path: str = Field(description="The folder. A relative path starts at the project folder.")
    format: Literal["yolo", "coco", "masks"] = Field(description="How it is labelled.")
    pixel_m: float = Field(ge=0.02, le=1, description="The ground size of a pixel, in metres.")
    pool_class: int | None = Field(None, description="The pools' class, if YOLO has several.")
    validation: bool = Field(False, description="Validate on this folder, and never train on it.")


class TrainingSettings(Section):
    cycles: int = Field(6, ge=1, le=50, description="How many cycles the asset graph has.")
    start: Literal["starter", "open", "imagenet"] | None = Field(
        None,
        description="What the first cycle starts from. Unset: the model in production. "
        "`imagenet` is a download.",
    )
    recipe: Literal["auto", "small", "cpu", "gpu"] = Field(
        "auto", description="How long a cycle trains. `auto` is `gpu` on a GPU, else `cpu`."
    )
    effort: float = Field(1, gt=0, le=100, description="Multiplies the recipe's steps.")
    seed: int = Field(0, ge=0, le=1_000_000, description="Seeds the weights and the batches.")
    folders: tuple[ChipFolder, ...] = Field((), description="COCO, YOLO and mask folders.")
    least_validation_pools: int = Field(
        10, ge=1, description="A cycle needs this many labelled pools on the validation ground."
    )
    most_ground_km2: float = Field(
        8, gt=0, description="Past this much labelled ground, a cycle takes a sample of it."
    )
    trust_earlier_checks: bool = Field(
        False, description="Count cells as checked although the imagery has changed since."
    )
