"""The files in a project's Dagster folder that are of use without Dagster."""

import shutil
from pathlib import Path

from pool_assets.project.files import atomic_file, fingerprint, read_json, write_json
from pool_assets.project.folder import Project

DEFAULT_CONFIG = Path(__file__).with_name("dagster.yaml")


def ensure_config(home: Path) -> Path:
    """The instance's settings file, which starts as a copy of the default one."""
    if not (config := home / DEFAULT_CONFIG.name).exists():
        with atomic_file(config) as scratch:
            shutil.copyfile(DEFAULT_CONFIG, scratch)
    return config


def mark_recorded(project: Project, area: str) -> None:
    write_json(project.dagster_home / "recorded" / area, _results(project, area))


def is_recorded(project: Project, area: str) -> bool:
    """Whether the instance has a run that gave the area's present results."""
    mark = project.dagster_home / "recorded" / area
    return mark.exists() and read_json(mark) == _results(project, area)


def _results(project: Project, area: str) -> str:
    # Other settings may name another database.
    pointers = sorted(project.artefacts.root.glob(f"{area}/*/current.json"))
    own = [each for each in pointers if each.parent.name != "pseudo_labels"]
    return fingerprint([file.read_text() for file in (ensure_config(project.dagster_home), *own)])
