"""The work of a training cycle's stages, over all of a project's areas."""

import logging
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import shapely

from pool_assets import lineage
from pool_assets.imagery import Imagery
from pool_assets.imagery.areas import open_area
from pool_assets.pipeline.graph import Facts, Step
from pool_assets.pipeline.pool_stages import record_model
from pool_assets.pipeline.runner import AreaRun
from pool_assets.pipeline.stages import STAGES
from pool_assets.project.artefacts import Artefact
from pool_assets.project.errors import USER_ERRORS, InputError, PoolAssetsError
from pool_assets.project.files import fingerprint
from pool_assets.project.folder import Project
from pool_assets.review.aligned_verdicts import AlignedVerdicts
from pool_assets.review.verdicts import VerdictStore
from pool_assets.seasons.register import Register
from pool_assets.training import store
from pool_assets.training.cycles import train_cycle
from pool_assets.training.label_set import chip_folder_signature, save_label_set
from pool_assets.training.labels import read_area_labels
from pool_assets.vectors.read import source_signature

if TYPE_CHECKING:
    from pool_assets.pipeline.cycle_stages import Cycle

log = logging.getLogger(__name__)
ALL_AREAS = "_training"  # No area's name can start with an underscore.


def checkpoint_of(project: Project, cycle: int) -> store.Checkpoint | None:
    return next((each for each in store.checkpoints(project) if each.cycle == cycle), None)


def labels_used(checkpoint: store.Checkpoint) -> Artefact:
    """The labels that a checkpoint was trained on, of which its folder keeps a copy."""
    facts = dict(checkpoint.labels)
    name, folder = facts.pop("fingerprint"), checkpoint.folder
    return Artefact("labels", ALL_AREAS, name, folder, checkpoint.created_at, 0, metadata=facts)


def gather_labels(project: Project, run_id: str, code_version: int) -> Artefact:
    """The project's labels as they are now."""
    settings, verdicts = project.settings().training, VerdictStore(project.verdicts_file)
    names = [name for name in project.settings().areas if _has_labels(project, name, verdicts)]
    opened = {name: _open(project, name) for name in names}
    signatures = {
        chips.path: chip_folder_signature(chips, project.root) for chips in settings.folders
    }
    trust = settings.trust_earlier_checks
    inputs: Facts = {"trust": trust, "folders": signatures, "code_version": code_version}
    for name, (imagery, boundary) in opened.items():
        area = project.area(name)
        inputs[f"area {name}"] = {
            "files": [file and source_signature(file) for file in (area.labels, area.checked)],
            "verdicts": verdicts.signature(boundary),
            "imagery": imagery.identity,
            "flights": [flight.imagery for flight in Register(project.root, name).flights()],
            "boundary": fingerprint(boundary.wkb_hex),
        }

    def make(folder: Path) -> Facts:
        areas = {}
        for name, (imagery, boundary) in opened.items():
            aligned = AlignedVerdicts(verdicts.path, Register(project.root, name), imagery.identity)
            areas[name] = read_area_labels(
                project.area(name), imagery, boundary, aligned, trust_earlier_checks=trust
            )
        # Deliveries quote this, so it names folders without saying where they are.
        named = {f"{Path(path).name} ({each[:6]})": each for path, each in signatures.items()}
        return save_label_set(areas, named, folder)

    labels = project.artefacts.build("labels", ALL_AREAS, make, inputs=inputs)
    lineage.record_artefact(project, labels, run_id)
    return labels


def train(cycle: Cycle, labels: Artefact) -> store.Checkpoint | None:
    """Train the next cycle, unless no label is new and `again` is not set."""
    project, facts, earlier = cycle.project, labels.metadata, store.checkpoints(cycle.project)
    for reason, count in facts["left_out"].items():
        log.info("left out: %s (%s)", f"{count:,}", reason)
    if not (facts["pools"] or facts["folders"]):
        raise InputError(
            "Nothing can be trained: no pool is labelled yet. Check some cells in `pool-assets "
            "review`, or give `pool-assets area add` --labels and --checked."
        )
    if earlier and earlier[-1].labels["content"] == facts["content"] and not cycle.again:
        log.info("No new labels since %s, so nothing was trained.", earlier[-1].name)
        return None
    log.info("labels: %s", facts["summary"])
    imagery_of, status = cache(lambda area: _open(project, area)[0]), "failed"
    settings, run_id = project.settings().training, cycle.run_id
    lineage.record_run(project, run_id, job=cycle.job, status="started")
    try:
        checkpoint = train_cycle(
            project, cycle.number, labels, imagery_of, settings, start=cycle.start, run_id=run_id
        )
        status = "succeeded"
    finally:
        lineage.record_run(project, run_id, job=cycle.job, status=status)
    log.info(checkpoint.outcome)
    return checkpoint


def mark_areas(
    project: Project, checkpoint: store.Checkpoint, run_id: str | None = None
) -> tuple[dict[str, Artefact], dict[str, str]]:
    """Mark every area with a checkpoint, for review. Also gives each failed area's cause."""
    model, results, problems = store.load_model(project, checkpoint.name), {}, {}

    def make(step: Step, *inputs: Any) -> Facts:
        return STAGES["detections"].make(step, *inputs) | {"cycle": checkpoint.cycle}

    stage = replace(STAGES["detections"], name="pseudo_labels", make=make)
    for name in project.settings().areas:
        # Not entered: runs that each hold their own area's lock would wait for one another.
        run = AreaRun(project, name, run_id)
        run.model = model
        log.info("marking %s with %s", name, checkpoint.name)
        try:
            with lineage.batch(project):
                results[name] = run.build(stage)
        except USER_ERRORS as error:
            problems[name] = str(error)
            log.warning("%s has no pseudo-labels. %s", name, error)
    return results, problems


def record_checkpoint(project: Project, checkpoint: store.Checkpoint, run_id: str) -> Artefact:
    """A checkpoint as a result of this run, which the lineage ties to its labels."""
    result = Artefact(
        "checkpoint",
        ALL_AREAS,
        checkpoint.model_hash,
        checkpoint.folder,
        checkpoint.created_at,
        checkpoint.seconds,
        parents=[checkpoint.labels["fingerprint"]],
        inputs={"recipe": checkpoint.recipe, "seed": checkpoint.seed},
        metadata={
            "summary": checkpoint.outcome,
            "trained": True,
            "model_hash": checkpoint.model_hash,
            "promoted": checkpoint.promoted,
            **checkpoint.validation,
            "production_f1": checkpoint.rival_validation["f1"],
            "started_from": checkpoint.started_from,
        },
        reused=checkpoint.run_id != run_id,
    )
    record_model(project, store.load_model(project, checkpoint.name))
    lineage.record_artefact(project, result, run_id)
    return result


def _has_labels(project: Project, name: str, verdicts: VerdictStore) -> bool:
    """Told without its imagery where possible, so that a broken area with none stops nothing."""
    area = project.area(name)
    if area.labels or area.checked:
        return True
    if not project.verdicts_file.exists():
        return False
    known = project.artefacts.current("study_area", name)
    try:
        boundary = known.read("boundary").union_all() if known else open_area(project, area)[1]
    except PoolAssetsError as error:
        log.warning("%s has never run and cannot be opened, so it gives no labels. %s", name, error)
        return False
    return bool(len(verdicts.spots(boundary)) or len(verdicts.checked_ground(boundary)))


def _open(project: Project, name: str) -> tuple[Imagery, shapely.Geometry]:
    try:
        return open_area(project, project.area(name))
    except InputError as error:
        raise InputError(f"Area '{name}' has labels, but cannot be opened. {error}") from None
