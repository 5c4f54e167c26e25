"""What Dagster is told of each stage, as plain data that can be sent to another process."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pool_assets.pipeline.graph import SOURCES, Facts, Stage
from pool_assets.pipeline.inputs import OBSERVED_ASSETS
from pool_assets.pipeline.runner import AreaRun
from pool_assets.project.artefacts import Artefact
from pool_assets.project.errors import GateError, PoolAssetsError
from pool_assets.project.folder import Project

if TYPE_CHECKING:
    from pool_assets.training.store import NamedModel

PREVIEW_ROWS = 5
# Google's terms limit how long its addresses are kept, and Dagster's history is for ever.
_NEVER_SHOWN = "google"


@dataclass(frozen=True)
class StageReport:
    """It has no result if one of the stage's own gates stopped it."""

    stage: str
    gates: list[Facts]
    result: Artefact | None = None
    unfinished: str = ""
    preview: Facts = field(default_factory=dict)
    # By parent: each observed asset, and `production_model`.
    sources: dict[str, Facts] = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        return bool(self.result) and all(g["passed"] or not g["blocking"] for g in self.gates)


def stage_reports(run: AreaRun, stages: Iterable[Stage]) -> Iterator[StageReport]:
    """Build each stage. A failed gate is reported, then raised."""
    from pool_assets.delivery.gates import enforce

    for stage in stages:
        try:
            result = run.build(stage)
        except GateError as error:
            own = {check.name for check in stage.checks}
            gates = [asdict(gate) for gate in getattr(error, "gates", ()) if gate.name in own]
            yield StageReport(stage.name, gates)
            raise
        parents = stage.parent_assets
        sources = {name: asset_facts(run, name) for name in parents if name in OBSERVED_ASSETS}
        if "production_model" in parents:
            sources["production_model"] = model_facts(run.project, run.model)
        shown = preview(stage.locate(run.project, result), stage.table)
        gates = list(map(asdict, run.gates(stage)))
        yield StageReport(stage.name, gates, result, run.unfinished(stage, result), shown, sources)
        enforce(run.gates(stage))


def asset_facts(run: AreaRun, asset: str) -> Facts:
    """What is seen of all the sources that one observed asset stands for."""
    facts: Facts = {}
    for name in (name for name, source in SOURCES.items() if source.asset == asset):
        try:
            seen = run.observe(name)
            facts |= {name: seen} if seen.keys() & facts.keys() else seen
        except (PoolAssetsError, OSError) as error:
            facts["error"] = str(error)
    return facts


def model_facts(project: Project, named: "NamedModel") -> Facts:
    from pool_assets.training.store import production_history

    return {
        "summary": named.checkpoint.outcome if named.checkpoint else f"The {named.name} model.",
        "model": named.name,
        "model_hash": named.model.hash,
        "threshold": named.model.threshold,
        "history": " → ".join(production_history(project)),
        "folder": named.model.folder,
    }


def preview(folder: Path, table: str) -> Facts:
    """A result's folder, and the row count, column types and first rows of its table, if any."""
    import pyogrio
    from pyarrow import parquet

    name, _, layer = table.partition(":")
    if not (path := folder / (name if layer else f"{name}.parquet")).exists():
        return {"folder": folder}
    if layer:
        count = pyogrio.read_info(path, layer)["features"]
        head = pyogrio.read_arrow(path, layer, read_geometry=False, max_features=PREVIEW_ROWS)[1]
    else:
        with parquet.ParquetFile(path) as file:
            count = file.metadata.num_rows
            head = next(file.iter_batches(PREVIEW_ROWS), file.schema_arrow.empty_table())
    types = {each.name: str(each.type).removeprefix("large_") for each in head.schema}
    rows = [row for row in head.to_pylist() if row.get("address_source") != _NEVER_SHOWN]
    return {
        "folder": folder,
        "count": count,
        "types": {name: kind.replace("binary", "geometry") for name, kind in types.items()},
        "rows": [{name: _cell(value) for name, value in row.items()} for row in rows],
    }


def _cell(value: Any) -> str:
    import shapely

    if isinstance(value, bytes):
        return shapely.to_wkt(shapely.from_wkb(value), rounding_precision=6)[:60]
    return f"{value:.9g}" if isinstance(value, float) else "" if value is None else str(value)
