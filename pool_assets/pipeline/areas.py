"""Adding and removing study areas. The settings file keeps its comments and its order."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import tomlkit

from pool_assets.pipeline.locks import project_lock
from pool_assets.project.errors import InputError
from pool_assets.project.files import atomic_file
from pool_assets.project.folder import Project
from pool_assets.project.settings import FORMAT_VERSION, check_area_name
from pool_assets.project.settings.area import AreaSettings

_NEW_FILE = f"""\
# This project's study areas and settings. Edits take effect on the next run.
format_version = {FORMAT_VERSION}
"""


def check_new_name(project: Project, name: str) -> None:
    """Refuse a name that cannot be a folder, or that some disks would take for another's."""
    check_area_name(name)
    for other in project.settings().areas:
        if other != name and other.lower() == name.lower():
            raise InputError(f"There is already an area named '{other}'. Use that or another name.")


def add_area(project: Project, name: str, area: AreaSettings) -> None:
    """Record an area, or replace its settings, creating the project if need be."""
    check_new_name(project, name)
    values = area.model_dump(mode="json", exclude_defaults=True)
    with _editing(project) as document:
        areas = document.setdefault("areas", tomlkit.table(is_super_table=True))
        if name not in areas:
            areas[name] = {}
        table = areas[name]
        for key in set(table) - set(values):
            del table[key]
        for key, value in values.items():
            if table.get(key) != value:
                table[key] = _inline(value) if isinstance(value, dict) else value


def remove_area(project: Project, name: str) -> None:
    """Forget an area's settings. Its deliveries and verdicts stay."""
    project.settings().area(name)
    with _editing(project) as document:
        del document["areas"][name]


def _inline(values: dict[str, Any]) -> Any:
    table = tomlkit.inline_table()
    table.update(values)
    return table


@contextmanager
def _editing(project: Project) -> Iterator[Any]:
    path = project.settings_file
    with project_lock(project, "settings"):
        exists = path.exists()
        document = tomlkit.parse(path.read_text(encoding="utf-8-sig") if exists else _NEW_FILE)
        yield document
        with atomic_file(path.resolve()) as scratch:
            scratch.write_text(tomlkit.dumps(document), encoding="utf-8")
            if exists:
                # A URL in it may hold a token, so a private file stays private.
                scratch.chmod(path.stat().st_mode)
