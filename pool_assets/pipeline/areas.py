"""Adding and removing study areas. The settings file keeps its comments and its order."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import ValidationError

from pool_assets.pipeline.locks import project_lock
from pool_assets.project.errors import InputError
from pool_assets.project.files import atomic_file
from pool_assets.project.folder import Project
from pool_assets.project.settings import FORMAT_VERSION, check_area_name
from pool_assets.project.settings.area import SOURCE_FIELDS, AreaSettings, anchor_source
from pool_assets.project.settings.imagery import ImagerySettings
from pool_assets.project.settings.section import problems_in

# These describe one imagery source, and would misread the next.
_OF_ONE_FLIGHT = ("date", "bands", "value_range")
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


def revised_area(
    project: Project, name: str, changes: Mapping[str, Any], unset: Sequence[str], *, start: Path
) -> AreaSettings:
    """An area's present settings, if any, less `unset` and with `changes`. Nothing is written.

    Relative paths in `changes` begin at `start`. Tables, suppression lists and parcel columns are
    added to. Address sources are replaced, as their order matters.
    """
    check_new_name(project, name)
    present = project.settings().areas.get(name)
    values = present.model_dump(exclude_defaults=True) if present else {}
    for key in unset:
        if key not in AreaSettings.model_fields.keys() | ImagerySettings.model_fields:
            raise InputError(f"An area has no setting '{key}'. `pool-assets area list` shows them.")
        values.pop(key, None)
        values.get("reading", {}).pop(key, None)
    if changes.keys() & {"boundary", "bbox"}:
        values = {key: value for key, value in values.items() if key not in ("boundary", "bbox")}
    imagery = changes.get("imagery")
    if imagery is not None and _stored_source(imagery, start, project) != values.get("imagery"):
        reading = values.get("reading", {}).items()
        values["reading"] = {key: value for key, value in reading if key not in _OF_ONE_FLIGHT}
    if "earlier" in changes.keys() | set(unset):
        values = {key: value for key, value in values.items() if not key.startswith("earlier")}
    for key, value in changes.items():
        if key in SOURCE_FIELDS:
            given = [value] if isinstance(value, str) else value
            stored = tuple(dict.fromkeys(_stored_source(s, start, project) for s in given))
            value = stored if len(stored) > 1 else stored[0]
        elif key == "parcel_columns":
            value = tuple(dict.fromkeys([*values.get(key, ()), *value]))
        elif key == "suppress":
            added = (_stored_source(source, start, project) for source in value)
            value = tuple(dict.fromkeys([*values.get(key, ()), *added]))
        elif isinstance(value, dict):
            value = values.get(key, {}) | value
        values[key] = value
    if not values.get("imagery"):
        raise InputError(f"Area '{name}' needs imagery. Give --imagery.")
    try:
        return AreaSettings.model_validate(values)
    except ValidationError as error:
        raise InputError(problems_in(error)) from None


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


def _stored_source(source: str, start: Path, project: Project) -> str:
    """Absolute, unless it lies inside the project, which can then be moved."""
    anchored = anchor_source(source, start)
    if not Path(anchored).is_absolute():
        return anchored
    # Only '..' needs resolving. A link such as current.tif must stay a link.
    path = Path(anchored).resolve() if ".." in Path(anchored).parts else Path(anchored)
    return str(path.relative_to(project.root) if project.root in path.parents else path)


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
