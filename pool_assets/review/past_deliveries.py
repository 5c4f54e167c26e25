"""An area's deliveries that can still be read."""

from pathlib import Path

from pool_assets.delivery.store import GEOPACKAGE_NAME
from pool_assets.project.folder import Project


def delivery_folders(project: Project, area: str) -> tuple[Path, ...]:
    """The newest first."""
    packages = (project.deliveries / area).glob(f"[0-9]*/{GEOPACKAGE_NAME}")
    return tuple(sorted((package.parent for package in packages), reverse=True))
