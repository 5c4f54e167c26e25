"""How the graph is declared. Dagster's assets and the run without Dagster both come from this.

A stage is a function whose arguments name its inputs: other stages, which arrive as their
results, and sources, which arrive opened. Its docstring is the asset's description. The modules
that declare stages import their libraries inside the functions, so that the graph loads at once.
"""

import inspect
from annotationlib import Format
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pool_assets.project.artefacts import Artefact
from pool_assets.project.folder import Project

if TYPE_CHECKING:
    from pool_assets.delivery.gates import Gate

# JSON. A result's "summary" is one line for people.
Facts = dict[str, Any]
Make = Callable[..., Facts]
Judge = Callable[..., "Gate"]
STAGES: dict[str, Stage] = {}
SOURCES: dict[str, Source] = {}


@dataclass(frozen=True)
class Source:
    """Something that people change and no stage makes. Both functions take the `AreaRun`."""

    # The observed asset that stands for it in Dagster. Several sources may share one.
    asset: str
    # What a stage is given.
    load: Callable[[Any], Any]
    # Changes whenever that does, under keys that read well before "changed". Stored: no secrets.
    observe: Callable[[Any], Facts]


@dataclass(frozen=True)
class Step:
    """A stage's first argument: where to write, and what to say of the result's origin."""

    project: Project
    area: str
    run_id: str
    folder: Path
    # The stage's observed sources and code version, and each ancestor's fingerprint.
    inputs: Facts
    ancestors: Mapping[str, str]
    # The verdict of every check on an ancestor.
    upstream_gates: Callable[[], list[Gate]]


@dataclass(frozen=True)
class Check:
    name: str
    description: str
    # False if a failure only ever warns.
    blocking: bool
    # None for a gate that the stage judges itself, and lists under "gates" in its metadata.
    judge: Judge | None = None


@dataclass(frozen=True)
class Stage:
    name: str
    description: str
    inputs: tuple[str, ...]
    # Fills `step.folder` and returns the result's metadata.
    make: Make
    # Raise it when a change to the code would give another result for the same inputs.
    code_version: int
    # The table that the UI previews: a Parquet file's name, or `FILE:LAYER` of a GeoPackage.
    table: str
    # The folder that the UI shows, which holds that table.
    locate: Callable[[Project, Artefact], Path] = lambda project, result: result.folder
    # Why a stored result needs another try although its inputs are the same; "" if it does not.
    unfinished: Callable[[Project, Artefact], str] = lambda project, result: ""
    checks: list[Check] = field(default_factory=list)

    @property
    def parents(self) -> list[Stage]:
        return [STAGES[name] for name in self.inputs if name not in SOURCES]

    @property
    def sources(self) -> list[str]:
        return [name for name in self.inputs if name in SOURCES]

    @property
    def parent_assets(self) -> list[str]:
        return list(dict.fromkeys(SOURCES[n].asset if n in SOURCES else n for n in self.inputs))

    @property
    def ancestors(self) -> list[Stage]:
        return with_ancestors(self.parents)

    def check(self, *, blocking: bool) -> Callable[[Judge], Judge]:
        """Declare a gate. Its arguments name this stage, its ancestors or sources.

        It becomes a Dagster check, and the delivery enforces it however the run was started.
        """

        def declare(judge: Judge) -> Judge:
            self.checks.append(Check(judge.__name__, description_of(judge), blocking, judge))
            return judge

        return declare


def stage(**details: Any) -> Callable[[Make], Stage]:
    """Declare a stage of every study area. `details` are further fields of `Stage`."""

    def declare(make: Make) -> Stage:
        name = make.__name__
        STAGES[name] = Stage(name, description_of(make), arguments_of(make)[1:], make, **details)
        return STAGES[name]

    return declare


def with_ancestors(stages: list[Stage]) -> list[Stage]:
    """The stages and all that they rest on, each after its parents."""
    line = (each for stage in stages for each in (*stage.ancestors, stage))
    return list({stage.name: stage for stage in line}.values())


def arguments_of(function: Callable[..., Any]) -> tuple[str, ...]:
    # Annotations may name what is imported only for type checking.
    return tuple(inspect.signature(function, annotation_format=Format.STRING).parameters)


def description_of(function: Callable[..., Any]) -> str:
    return inspect.getdoc(function) or ""
