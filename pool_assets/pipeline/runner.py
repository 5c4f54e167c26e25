"""Bringing an area's results up to date, and telling which are not."""

import json
import logging
import shutil
import uuid
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from filelock import Timeout

from pool_assets import lineage
from pool_assets.pipeline.graph import SOURCES, Facts, Stage, Step, arguments_of
from pool_assets.pipeline.locks import area_lock
from pool_assets.pipeline.stamps import SourceStamp
from pool_assets.project.artefacts import Artefact
from pool_assets.project.errors import USER_ERRORS
from pool_assets.project.files import write_json
from pool_assets.project.folder import Project
from pool_assets.project.settings import Settings

if TYPE_CHECKING:
    from pool_assets.delivery.gates import Gate
    from pool_assets.pipeline.sources import AreaSources
    from pool_assets.review.verdicts import VerdictStore
    from pool_assets.training.store import NamedModel

log = logging.getLogger(__name__)
_ATTEMPT = "attempt"
_OVERTAKEN = "changed_while_it_was_made"


def failure_file(project: Project, area: str) -> Path:
    """Says why the area's last run failed. It is absent after a run that did not."""
    return project.artefacts.root / area / "failure.json"


def log_result(result: Artefact) -> None:
    if not result.metadata.get("off"):
        timing = "unchanged" if result.reused else f"{result.seconds:.1f} s"
        log.info("%-19s %s (%s)", result.asset, result.metadata["summary"], timing)


class AreaRun:
    """One view of an area: its settings, imagery and model are each read once.

    So a change made during a run cannot give a mix of old and new. Enter it before building.
    """

    def __init__(
        self, project: Project, name: str, run_id: str | None = None, job: str = "python"
    ) -> None:
        self.project, self.name, self.job = project, name, job
        self.run_id = run_id or str(uuid.uuid4())
        # First, as the name becomes part of paths.
        project.settings().area(name)
        self.results: dict[str, Artefact] = {}
        self.may_download = True
        self.observed: dict[str, Facts] = {}
        self._unreadable: dict[str, Exception] = {}
        self._gates: dict[str, list[Gate]] = {}
        self._reasons: dict[str, str] = {}

    def __enter__(self) -> Self:
        from pool_assets.addresses.geocoders import forget_expired

        with ExitStack() as held:
            lock = area_lock(self.project, self.name)
            try:
                held.enter_context(lock.acquire(timeout=0))
            except Timeout:
                log.info("waiting for another run of this area")
                held.enter_context(lock)
            held.enter_context(lineage.batch(self.project))
            forget_expired(self.project)
            write_json(failure_file(self.project, self.name), "The run was killed. Run it again.")
            self._record("started")
            self._stamp = SourceStamp(self.project, self.name)
            self._held = held.pop_all()
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        with self._held:
            if failure := error and (str(error) or "The run was stopped."):
                write_json(failure_file(self.project, self.name), failure)
            else:
                failure_file(self.project, self.name).unlink(missing_ok=True)
                self._stamp.remember(self.observed)
            self._record("failed" if failure else "succeeded")

    @cached_property
    def settings(self) -> Settings:
        return self.project.settings()

    @cached_property
    def sources(self) -> AreaSources:
        from pool_assets.pipeline.sources import AreaSources

        area = self.settings.area(self.name).anchored(self.project.root)
        return AreaSources(self.project, self.name, area)

    @cached_property
    def model(self) -> NamedModel:
        from pool_assets.training.store import production_model

        return production_model(self.project)

    @cached_property
    def verdicts(self) -> VerdictStore:
        from pool_assets.review.verdicts import VerdictStore

        return VerdictStore(self.project.verdicts_file)

    def observe(self, source: str) -> Facts:
        """A source as this run first saw it. One that cannot be read is tried only once."""
        if source in self._unreadable:
            raise self._unreadable[source]
        if source not in self.observed:
            try:
                self.observed[source] = self._look_at(source)
            except USER_ERRORS as error:
                self._unreadable[source] = error
                raise
        return self.observed[source]

    def observe_asset(self, asset: str) -> Facts:
        """What is seen of all the sources that one observed asset stands for."""
        facts: Facts = {}
        for name in (name for name, source in SOURCES.items() if source.asset == asset):
            try:
                seen = self.observe(name)
                facts |= {name: seen} if seen.keys() & facts.keys() else seen
            except USER_ERRORS as error:
                facts["error"] = str(error)
        return facts

    def build(self, stage: Stage) -> Artefact:
        """The stage's result for today's inputs. Parents that are out of date are rebuilt first."""
        if stage.name not in self.results:
            parents = [self.build(parent) for parent in stage.parents]
            result = self.results[stage.name] = self._build(stage, parents)
            lineage.record_artefact(self.project, result, self.run_id)
            log_result(result)
        return self.results[stage.name]

    def gates(self, stage: Stage) -> list[Gate]:
        """What the stage's checks say of its result. Those that only warn are logged."""
        from pool_assets.delivery.gates import Gate

        if stage.name not in self._gates:
            stored = {gate["name"]: gate for gate in self.build(stage).metadata.get("gates", ())}
            self._gates[stage.name] = [
                check.judge(*map(self._argument, arguments_of(check.judge)))
                if check.judge
                else Gate(**stored[check.name])
                for check in stage.checks
            ]
            for gate in self._gates[stage.name]:
                if not (gate.passed or gate.blocking):
                    log.warning(gate.message)
        return self._gates[stage.name]

    def out_of_date(self, stage: Stage) -> str:
        """The first reason why `build` would have work to do; "" if it would have none."""
        if stage.name not in self._reasons:
            inherited = filter(None, map(self.out_of_date, stage.parents))
            self._reasons[stage.name] = next(inherited, "") or self._own_reason(stage)
        return self._reasons[stage.name]

    def unfinished(self, stage: Stage, result: Artefact) -> str:
        """Why a result needs another try although its inputs are today's; "" if it does not."""
        return result.metadata.get(_OVERTAKEN) or stage.unfinished(self.project, result)

    def _own_reason(self, stage: Stage) -> str:
        store = self.project.artefacts
        if (current := store.current(stage.name, self.name)) is None:
            return f"no {stage.name} yet"
        if current.inputs.get("code_version") != stage.code_version:
            return f"the code of {stage.name} changed"
        if changed := _changes(current.inputs, self._inputs(stage)):
            return changed
        parents = [store.require(parent.name, self.name).fingerprint for parent in stage.parents]
        if current.parents != parents:
            return f"{stage.name} is older than what it rests on"
        return self.unfinished(stage, current)

    def _record(self, status: str) -> None:
        lineage.record_run(self.project, self.run_id, job=self.job, area=self.name, status=status)

    def _look_at(self, source: str) -> Facts:
        # As it will be read back, so that it can be compared with a stored result's inputs.
        return json.loads(json.dumps(SOURCES[source].observe(self), default=str))

    def _inputs(self, stage: Stage, *, afresh: bool = False) -> Facts:
        seen = map(self._look_at if afresh else self.observe, stage.sources)
        inputs = {name: value for facts in seen for name, value in facts.items()}
        return inputs | {"code_version": stage.code_version}

    def _argument(self, name: str) -> Any:
        return SOURCES[name].load(self) if name in SOURCES else self.results[name]

    def _make(self, stage: Stage, inputs: Facts, folder: Path) -> Facts:
        ancestors = {each.name: self.results[each.name].fingerprint for each in stage.ancestors}

        def upstream_gates() -> list[Gate]:
            return [gate for ancestor in stage.ancestors for gate in self.gates(ancestor)]

        step = Step(self.project, self.name, self.run_id, folder, inputs, ancestors, upstream_gates)
        metadata = stage.make(step, *map(self._argument, stage.inputs))
        # If a reviewer, say, was at work meanwhile, the result is not what its inputs say.
        changed = _changes(inputs, self._inputs(stage, afresh=True))
        return metadata | ({_OVERTAKEN: changed} if changed else {})

    def _build(self, stage: Stage, parents: list[Artefact]) -> Artefact:
        store, inputs = self.project.artefacts, self._inputs(stage)

        def build(stored_inputs: Facts) -> Artefact:
            return store.build(
                stage.name,
                self.name,
                lambda folder: self._make(stage, inputs, folder),
                parents=parents,
                inputs=stored_inputs,
            )

        current = store.current(stage.name, self.name)
        same_parents = current and current.parents == [parent.fingerprint for parent in parents]
        # The current result may be a retry, whose stored inputs also name the attempt.
        same = current and same_parents and not _changes(current.inputs, inputs)
        earlier_inputs = current.inputs if current and same else inputs
        result = build(earlier_inputs)
        if not (result.reused and self.unfinished(stage, result)):
            return result
        retried = build({**inputs, _ATTEMPT: uuid.uuid4().hex})
        if retried.metadata != result.metadata:
            return retried
        # Nothing came of the retry, so what rests on the earlier result is still good.
        earlier = build(earlier_inputs)
        shutil.rmtree(retried.folder)
        return replace(earlier, seconds=retried.seconds)


def _changes(before: Facts, now: Facts) -> str:
    """Such as "addresses, parcels changed"; "" if nothing did."""
    names = sorted((before.keys() | now.keys()) - {_ATTEMPT})
    changed = ", ".join(name for name in names if before.get(name) != now.get(name))
    return changed and f"{changed} changed".replace("_", " ")
