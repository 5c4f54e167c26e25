"""One training cycle: from a label set to a checkpoint, promoted if it earns it."""

import logging
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path
from time import perf_counter
from typing import Any

from filelock import FileLock, Timeout

from pool_assets.detector.model import INFO_NAME, OPEN, STARTER, Model
from pool_assets.imagery import Imagery
from pool_assets.networks.runtime import choose_device
from pool_assets.project.artefacts import Artefact
from pool_assets.project.errors import InputError, require_extra
from pool_assets.project.files import fingerprint, sync_to_disk
from pool_assets.project.folder import Project
from pool_assets.project.settings.training import TrainingSettings
from pool_assets.training import recipes, store
from pool_assets.training.label_set import PARTS, TABLES, cut_label_set, read_chip_folders
from pool_assets.training.scenes import Scene
from pool_assets.training.store import Checkpoint
from pool_assets.training.validation import Validation, validate

log = logging.getLogger(__name__)
IMAGENET = "imagenet"
_UNFINISHED = ".unfinished-"
_RECIPES = {"small": recipes.SMALL, "cpu": recipes.CYCLE, "gpu": recipes.GPU_CYCLE}
_HOW_TO_CHECK = (
    "Mark cells as checked in `pool-assets review`, or give the ground on which every pool is "
    "labelled with `pool-assets area add --checked FILE`"
)


def train_cycle(
    project: Project,
    cycle: int,
    labels: Artefact,
    open_imagery: Callable[[str], Imagery],
    settings: TrainingSettings,
    *,
    start: str | None = None,
    run_id: str | None = None,
) -> Checkpoint:
    """Train the next cycle from the model named `start`, by default the last cycle's.

    After a kill, the same call carries on from the last finished round.
    """
    require_extra("train", "Training", "torch", "timm", "onnx", "matplotlib")
    with _only_trainer(project, cycle):
        started_s = perf_counter()
        earlier = store.checkpoints(project)
        start = start or (earlier[-1].name if earlier else settings.start)
        start = start or store.production_history(project)[-1]
        parent = None if start == IMAGENET else store.load_model(project, start)
        scenes = _scenes(project, labels, open_imagery, settings, cycle)
        device = choose_device(project.settings().detector.device)
        recipe, seed = _recipe(settings, device), settings.seed + cycle
        ancestor = parent and parent.shipped_ancestor
        parent_hash = parent.model.hash if parent else None
        plan = fingerprint(cycle, labels.metadata["content"], parent_hash, recipe, seed)
        folder = _work_folder(project, plan)
        if not (folder / INFO_NAME).exists():
            from pool_assets.training.fit import train_model

            log.info("training %s from %s, on %s", store.cycle_name(cycle), start, device)
            train_model(
                scenes["training"],
                scenes["validation"],
                folder,
                start=parent.model if parent else None,
                recipe=recipe,
                origin=store.origin_of(project, parent) if parent else None,
                seed=seed,
                device=device,
            )
        model = Model.load(folder)
        result = validate(model, scenes["validation"], device)
        with store.production_lock(project):
            rival = store.production_model(project)
            rival_result = validate(rival.model, scenes["validation"], device)
            checkpoint = Checkpoint(
                cycle=cycle,
                folder=project.checkpoints / store.cycle_name(cycle),
                model_hash=model.hash,
                started_from=start,
                parent_hash=parent_hash,
                from_starter=ancestor == STARTER,
                from_open=ancestor == OPEN,
                labels={**labels.metadata, "fingerprint": labels.fingerprint},
                validation=_figures(result),
                rival=rival.name,
                rival_validation=_figures(rival_result),
                promoted=result.f1 > rival_result.f1,
                recipe=asdict(recipe),
                seed=seed,
                seconds=round(perf_counter() - started_s, 1),
                created_at=datetime.now(UTC).isoformat(timespec="seconds"),
                run_id=run_id,
            )
            _draw(folder, [*earlier, checkpoint], result, rival_result)
            _publish(folder, checkpoint, labels)
    return checkpoint


@contextmanager
def _only_trainer(project: Project, cycle: int) -> Iterator[None]:
    project.checkpoints.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(project.checkpoints / ".training.lock").acquire(timeout=0)
    except Timeout:
        raise InputError("Another run is training this project. Wait for it to finish.") from None
    with lock:
        folder = project.checkpoints / store.cycle_name(cycle)
        if folder.exists():
            raise InputError(f"{folder} exists. Train again for the next cycle, or move it away.")
        yield


def _scenes(
    project: Project,
    labels: Artefact,
    open_imagery: Callable[[str], Imagery],
    settings: TrainingSettings,
    cycle: int,
) -> dict[str, list[Scene]]:
    """Refuses labels from which a worse model could be trained and then pass for a better one."""
    chips = read_chip_folders(settings.folders, project.root)
    if not (chips["training"] or labels.metadata["training_km2"]):
        earlier = labels.metadata["left_out"].get("cells checked on other imagery")
        raise InputError(
            f"{earlier} cells were checked on imagery that has changed since. Check them again, "
            "or if it shows the same day, set training.trust_earlier_checks = true."
            if earlier
            else f"No ground is checked, so nothing shows what is not a pool. {_HOW_TO_CHECK}."
        )
    ground = cut_label_set(labels, open_imagery, settings.most_ground_km2, settings.seed + cycle)
    scenes = {part: ground[part] + chips[part] for part in PARTS}
    pools = sum(int(s.is_checked(*s.pools[:, :2].T).sum()) for s in scenes["validation"])
    if pools < settings.least_validation_pools:
        raise InputError(
            f"The validation ground, about a fifth of all checked ground, has {pools} labelled "
            f"pools, and judging a model takes {settings.least_validation_pools}. {_HOW_TO_CHECK}"
            + (", or give a folder `validation = true`." if settings.folders else ".")
        )
    return scenes


def _recipe(settings: TrainingSettings, device: str) -> recipes.Recipe:
    fitting = "gpu" if device == "cuda" else "cpu"
    recipe = _RECIPES[fitting if settings.recipe == "auto" else settings.recipe]
    steps: dict[str, Any] = {
        name: max(round(count * settings.effort), 1)
        for name, count in asdict(recipe).items()
        if name.endswith("_steps")
    }
    return replace(recipe, **steps)


def _work_folder(project: Project, plan: str) -> Path:
    """Where this plan's progress is kept. That of any other plan is of no more use."""
    folder = project.checkpoints / f"{_UNFINISHED}{plan}"
    for other in set(project.checkpoints.glob(f"{_UNFINISHED}*")) - {folder}:
        shutil.rmtree(other)
    if folder.exists():
        log.info("carrying on from an interrupted run")
    folder.mkdir(exist_ok=True)
    return folder


def _figures(result: Validation) -> dict[str, Any]:
    scores = {name: float(getattr(result, name)) for name in ("f1", "precision", "recall")}
    return {**scores, "threshold": result.threshold, "pools": result.curve.pools}


def _draw(folder: Path, cycles: list[Checkpoint], result: Validation, rival: Validation) -> None:
    from pool_assets.training import plots

    curves = {cycles[-1].rival: rival, cycles[-1].name: result}
    plots.draw_curves(curves, folder / "precision_recall.jpg")
    plots.draw_trend(cycles, folder / "trend.jpg")
    plots.draw_mistakes(result.false_marks, folder / "worst_false_marks.jpg")
    plots.draw_mistakes(result.misses, folder / "worst_misses.jpg")


def _publish(folder: Path, checkpoint: Checkpoint, labels: Artefact) -> None:
    for table in TABLES:
        shutil.copy(labels.folder / f"{table}.parquet", folder)
    checkpoint.save_record(folder)
    for written in (*folder.rglob("*"), folder):
        sync_to_disk(written)
    folder.rename(checkpoint.folder)
    sync_to_disk(checkpoint.folder.parent)
