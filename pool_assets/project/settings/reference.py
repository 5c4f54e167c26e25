"""Writes the settings page: `python -m pool_assets.project.settings.reference`."""

import json
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from pool_assets.project.settings import FORMAT_VERSION, Settings
from pool_assets.project.settings.section import Section

_INTRODUCTION = f"""# Settings

`pool_assets.toml` in the project folder holds every setting. `area add` writes it, and you may edit
it. An unknown name is an error. Each run reads the file afresh.

```toml
format_version = {FORMAT_VERSION}

[areas.north]
imagery = "north.tif"
addresses = "addresses.csv"

[detector]
threshold = 0.7
```

`python -m pool_assets.project.settings.reference > docs/settings.md` writes this page."""


def settings_page() -> str:
    return "\n\n".join([_INTRODUCTION, *_tables(Settings, "")])


def _tables(section: type[Section], path: str) -> Iterator[str]:
    inner = {name: _section_in(field.annotation) for name, field in section.model_fields.items()}
    if path:
        rows = [
            _row(name, field) for name, field in section.model_fields.items() if not inner[name]
        ]
        heading = f"## `[[{path[:-2]}]]`" if path.endswith("[]") else f"## `[{path}]`"
        yield "\n".join([heading, "", "| Setting | Default | Meaning |", "|---|---|---|", *rows])
    for name, part in inner.items():
        if part:
            container: Any = get_origin(section.model_fields[name].annotation)
            suffix = {dict: ".NAME", tuple: "[]"}.get(container, "")
            yield from _tables(part, f"{path}.{name}{suffix}".lstrip("."))


def _section_in(annotation: Any) -> type[Section] | None:
    kinds = (annotation, *get_args(annotation))
    return next((k for k in kinds if isinstance(k, type) and issubclass(k, Section)), None)


def _row(name: str, field: FieldInfo) -> str:
    default = "required"
    if not field.is_required():
        value = to_jsonable_python(field.get_default(call_default_factory=True))
        default = "unset" if value is None else f"`{json.dumps(value)}`"
    meaning = field.description or ""
    if get_origin(field.annotation) is Literal:
        meaning += f" One of {', '.join(f'`{choice}`' for choice in get_args(field.annotation))}."
    return f"| `{name}` | {default} | {meaning} |"


if __name__ == "__main__":
    print(settings_page())
