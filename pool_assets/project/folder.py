"""Where a project keeps its files."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from pool_assets.project.artefacts import ArtefactStore
    from pool_assets.project.settings import Settings
    from pool_assets.project.settings.area import AreaSettings

HOME_VARIABLE = "POOL_ASSETS_HOME"
NO_AREAS = "has no areas. To add one, run `pool-assets area add`."
SHIPPED_MODELS = Path(__file__).parent.parent / "models"


@dataclass(frozen=True)
class Project:
    """A project folder. Making one touches nothing on disk."""

    root: Path

    @classmethod
    def locate(cls, folder: str | Path | None = None) -> Self:
        """The given folder, else `POOL_ASSETS_HOME`, else `./data`."""
        return cls(Path(folder or os.environ.get(HOME_VARIABLE) or "data").expanduser().resolve())

    def settings(self) -> "Settings":
        """Read the settings afresh, so that long-lived processes see edits."""
        from pool_assets.project.settings import load_settings

        return load_settings(self.settings_file)

    def area(self, name: str) -> "AreaSettings":
        """An area's settings, with its relative paths made absolute."""
        return self.settings().area(name).anchored(self.root)

    @property
    def artefacts(self) -> "ArtefactStore":
        from pool_assets.project.artefacts import ArtefactStore

        return ArtefactStore(self.root / "artefacts")

    @property
    def settings_file(self) -> Path:
        return self.root / "pool_assets.toml"

    @property
    def lineage_file(self) -> Path:
        return self.root / "lineage.duckdb"

    @property
    def verdicts_file(self) -> Path:
        return self.root / "verdicts.sqlite"

    @property
    def geocoder_file(self) -> Path:
        return self.root / "geocoder.sqlite"

    @property
    def checkpoints(self) -> Path:
        return self.root / "checkpoints"

    @property
    def deliveries(self) -> Path:
        return self.root / "deliveries"

    @property
    def extracts(self) -> Path:
        """Downloaded open data, kept with its licences."""
        return self.root / "extracts"

    @property
    def cache(self) -> Path:
        """Remote tiles, scanned shards and the like: safe to delete."""
        return self.root / "cache"

    @property
    def dagster_home(self) -> Path:
        return self.root / "dagster"

    @property
    def changed_areas_mark(self) -> Path:
        """Exists while Dagster has yet to hear of an added or removed area."""
        return self.dagster_home / "areas_changed"
