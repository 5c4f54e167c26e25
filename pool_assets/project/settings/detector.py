"""The `[detector]` settings."""

from typing import Literal

from pydantic import Field

from pool_assets.project.settings.section import Section


class DetectorSettings(Section):
    threshold: float | None = Field(
        None, gt=0, lt=1, description="Least score of a pool. Unset: the model's own."
    )
    device: Literal["auto", "cpu", "cuda"] = Field(
        "auto", description="Where networks run. `auto` takes a GPU when there is one."
    )
    workers: int | None = Field(
        None, ge=1, le=512, description="Local scanning threads. Unset: one for each core."
    )
    scheduler_address: str | None = Field(
        None, description="A Dask scheduler, such as `tcp://10.0.0.5:8786`. Unset: scan locally."
    )
