"""Bringing an area's results up to date, and telling which are not."""

import json
import logging
import shutil
import uuid
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from filelock import Timeout

from pool_assets import __version__, lineage
from pool_assets.addresses.geocoders import forget_expired
from pool_assets.pipeline.locks import area_lock
from pool_assets.pipeline.sources import AreaSources
from pool_assets.project.artefacts import Artefact
from pool_assets.project.folder import Project
from pool_assets.project.settings import Settings
from pool_assets.review.verdicts import VerdictStore
from pool_assets.training.store import NamedModel, production_model

log = logging.getLogger(__name__)
_ATTEMPT = "attempt"


@dataclass(frozen=True)
class Stage:
    """How one asset is made. Calling it brings it, and all that it rests on, up to date."""

    name: str
    parents: tuple["Stage", ...]
    # Everything but the parents that the result depends on, as JSON. It is stored: no secrets.
    inputs: Callable[["AreaRun"], Mapping[str, Any]]
    # Fills a folder and returns JSON metadata, whose "summary" is one line for people.
    make: Callable[["AreaRun", Path], Mapping[str, Any]]
    # Why a stored result needs another try although its inputs are the same; "" if it does not.
    unfinished: Callable[["AreaRun", Artefact], str] = lambda run, artefact: ""

    def __call__(self, project: Project, area: str) -> Artefact:
        with AreaRun(project, area) as run:
            return run.build(self)


class AreaRun:
    """One view of an area: its settings, imagery and model are each read once.

    So a change made during a run cannot give a mix of old and new. Enter it before building.
    """

    def __init__(
        self, project: Project, name: str, run_id: str | None = None, job: str = "python"
    ) -> None:
        # First, as the name becomes part of paths.
        project.settings().area(name)
        self.project = project
        self.name = name
        self.run_id = run_id or str(uuid.uuid4())
        self.job = job
        self.verdicts = VerdictStore(project.verdicts_file)
        self.results: dict[str, Artefact] = {}
        self.failed = False

    def __enter__(self) -> Self:
        with ExitStack() as held:
            lock = area_lock(self.project, self.name)
            try:
                held.enter_context(lock.acquire(timeout=0))
            except Timeout:
                log.info("waiting for another run of this area")
                held.enter_context(lock)
            forget_expired(self.project)
            self._record("started")
            self._held = held.pop_all()
        return self

    def __exit__(self, error_type: object, *_error: object) -> None:
        with self._held:
            self._record("failed" if self.failed or error_type else "succeeded")

    @cached_property
    def settings(self) -> Settings:
        return self.project.settings()

    @cached_property
    def sources(self) -> AreaSources:
        area = self.settings.area(self.name).anchored(self.project.root)
        return AreaSources(self.project, self.name, area)

    @cached_property
    def model(self) -> NamedModel:
        return production_model(self.project)

    @cached_property
    def link_choices(self) -> dict[str, str]:
        """The addresses that reviewers chose for this area's pools."""
        pools = self.results["pool_points"].read("pools")
        choices = self.verdicts.link_choices(pools)
        return {pool_id: choices[pool_id] for pool_id in choices.keys() & set(pools["pool_id"])}

    def build(self, stage: Stage) -> Artefact:
        """The stage's result for today's inputs. Parents that are out of date are rebuilt first."""
        if stage.name not in self.results:
            parents = [self.build(parent) for parent in stage.parents]
            artefact = self.results[stage.name] = self._build(stage, parents)
            lineage.record_artefact(self.project, artefact, self.run_id)
            timing = "unchanged" if artefact.reused else f"{artefact.seconds:.1f} s"
            if not artefact.metadata.get("off"):
                log.info("%-19s %s (%s)", stage.name, artefact.metadata.get("summary", ""), timing)
        return self.results[stage.name]

    def out_of_date(self, stage: Stage) -> str:
        """The first reason why `build` would have work to do; "" if it would have none."""
        if stage.name in self.results:
            return ""
        for parent in stage.parents:
            if reason := self.out_of_date(parent):
                return reason
        current = self.project.artefacts.current(stage.name, self.name)
        if current is None:
            return f"no {stage.name} yet"
        if changed := _changed(current, self._inputs(stage)):
            return f"{', '.join(changed)} changed".replace("_", " ")
        if current.parents != [self.results[parent.name].fingerprint for parent in stage.parents]:
            return f"{stage.name} is older than what it rests on"
        self.results[stage.name] = current
        return stage.unfinished(self, current)

    def _record(self, status: str) -> None:
        lineage.record_run(self.project, self.run_id, job=self.job, area=self.name, status=status)

    def _inputs(self, stage: Stage) -> dict[str, Any]:
        # As they will be read back, so that they can be compared with a stored result's.
        return json.loads(json.dumps({**stage.inputs(self), "release": __version__}, default=str))

    def _build(self, stage: Stage, parents: list[Artefact]) -> Artefact:
        store = self.project.artefacts

        def build(inputs: Mapping[str, Any]) -> Artefact:
            return store.build(
                stage.name,
                self.name,
                lambda folder: stage.make(self, folder),
                parents=parents,
                inputs=inputs,
            )

        inputs = self._inputs(stage)
        current = store.current(stage.name, self.name)
        same_parents = current and current.parents == [parent.fingerprint for parent in parents]
        if current and same_parents and not _changed(current, inputs):
            inputs = current.inputs
        artefact = build(inputs)
        if not (artefact.reused and stage.unfinished(self, artefact)):
            return artefact
        retried = build({**inputs, _ATTEMPT: uuid.uuid4().hex})
        if retried.metadata != artefact.metadata:
            return retried
        # Nothing came of the retry, so what rests on the earlier result is still good.
        earlier = build(inputs)
        shutil.rmtree(retried.folder)
        return replace(earlier, seconds=retried.seconds)


def _changed(artefact: Artefact, inputs: Mapping[str, Any]) -> list[str]:
    names = (inputs.keys() | artefact.inputs.keys()) - {_ATTEMPT}
    return sorted(name for name in names if inputs.get(name) != artefact.inputs.get(name))
