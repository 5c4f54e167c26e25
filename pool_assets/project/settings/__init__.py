"""`pool_assets.toml`: one module for each of its tables."""

import re
import tomllib
from functools import lru_cache
from pathlib import Path

from pydantic import Field, ValidationError

from pool_assets.project.errors import InputError, require_format
from pool_assets.project.settings.area import AreaSettings
from pool_assets.project.settings.delivery import DeliverySettings
from pool_assets.project.settings.detector import DetectorSettings
from pool_assets.project.settings.geocoder import GeocoderSettings
from pool_assets.project.settings.linking import LinkingSettings
from pool_assets.project.settings.outlines import OutlinesSettings
from pool_assets.project.settings.pipeline import PipelineSettings
from pool_assets.project.settings.review import ReviewSettings
from pool_assets.project.settings.section import Section, problems_in
from pool_assets.project.settings.training import TrainingSettings

FORMAT_VERSION = 1
_AREA_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")


class Settings(Section):
    format_version: int = FORMAT_VERSION
    areas: dict[str, AreaSettings] = Field(default_factory=dict)
    detector: DetectorSettings = DetectorSettings()
    linking: LinkingSettings = LinkingSettings()
    geocoder: GeocoderSettings = GeocoderSettings()
    delivery: DeliverySettings = DeliverySettings()
    training: TrainingSettings = TrainingSettings()
    review: ReviewSettings = ReviewSettings()
    outlines: OutlinesSettings = OutlinesSettings()
    pipeline: PipelineSettings = PipelineSettings()

    def area(self, name: str) -> AreaSettings:
        if name not in self.areas:
            known = f"The areas are: {', '.join(self.areas)}. " if self.areas else ""
            raise InputError(
                f"There is no area named '{name}'. {known}To add one, run `pool-assets area add`."
            )
        return self.areas[name]


def check_area_name(name: str) -> None:
    """Area names become folders and partition keys, so only plain ones are taken."""
    if not _AREA_NAME.fullmatch(name):
        raise InputError(
            f"{name!r} cannot be an area name. Use up to 64 letters, digits, '-' and '_', "
            "starting with a letter or digit."
        )


def load_settings(path: Path) -> Settings:
    """Read a settings file; a project without one has the defaults."""
    return _parse(path, path.read_bytes()) if path.exists() else Settings()


# Each area asks several times, so without this the time would grow as the square of their number.
@lru_cache(maxsize=1)
def _parse(path: Path, text: bytes) -> Settings:
    try:
        content = tomllib.loads(text.decode("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not valid UTF-8 TOML: {error}") from None
    if isinstance(version := content.get("format_version"), int):
        require_format(path, version, FORMAT_VERSION)
    try:
        settings = Settings.model_validate(content)
    except ValidationError as error:
        raise InputError(f"Correct these settings in {path}: {problems_in(error)}") from None
    for name in settings.areas:
        check_area_name(name)
    return settings
