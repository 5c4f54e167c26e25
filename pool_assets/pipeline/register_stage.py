"""The stage that compares an area's flight with the one before, and enters it in the register."""

from typing import TYPE_CHECKING

from pool_assets.pipeline.graph import SOURCES, Facts, Source, Step, stage
from pool_assets.pipeline.pool_stages import boundary_of, searched_ground
from pool_assets.project.artefacts import Artefact
from pool_assets.project.folder import Project
from pool_assets.project.sqlite import open_sqlite, stored_version
from pool_assets.seasons import REGISTER_NAME, REGISTER_VERSION

if TYPE_CHECKING:
    from pool_assets.imagery import Imagery
    from pool_assets.training.store import NamedModel

SOURCES["earlier_imagery"] = Source(
    "imagery",
    lambda run: run.sources.earlier_imagery,
    lambda run: {"earlier_imagery": getattr(run.sources.earlier_imagery, "signature", None)},
)


def _registered_flights(project: Project, area: str) -> list[str]:
    """As `Register.flights`, without its slow imports, since every `status` asks."""
    if not (path := project.root / REGISTER_NAME).exists():
        return []
    with open_sqlite(path, REGISTER_VERSION, timeout_s=600) as database:
        query = "SELECT imagery FROM flights WHERE area = ? ORDER BY imagery"
        return (
            [row[0] for row in database.execute(query, [area])] if stored_version(database) else []
        )


def _flights_changed(project: Project, result: Artefact) -> str:
    is_same = result.metadata["flights"] == _registered_flights(project, result.area)
    return "" if is_same else "the register's flights changed"


@stage(code_version=3, table="candidates", unfinished=_flights_changed)
def pool_register(
    step: Step,
    study_area: Artefact,
    detections: Artefact,
    imagery: Imagery,
    earlier_imagery: Imagery | None,
    production_model: NamedModel,
) -> Facts:
    """The detections with each pool's history, and the known pools that this scan missed."""
    import geopandas as gpd

    from pool_assets.delivery.changes import covered_ground
    from pool_assets.pipeline.flight_history import FlightHistory
    from pool_assets.project.ground import WGS84
    from pool_assets.seasons.flights import Flight
    from pool_assets.seasons.history import CHANGES_NAME, HISTORY, changed_places

    found, threshold = detections.read("candidates"), detections.metadata["threshold"]
    marks = found.get_coordinates().set_axis(["lon", "lat"], axis=1)
    marks = marks.join(found.drop(columns="geometry")).assign(is_pool=found["score"] >= threshold)
    flight = Flight.of(marks, covered_ground(detections.read("coverage")), imagery)
    grounds = boundary_of(study_area), searched_ground(study_area, detections)
    history = FlightHistory(step.project, step.area, *grounds, production_model.model)
    marks = history.enter(flight, imagery, earlier_imagery).marks
    changed_places(marks).to_parquet(step.folder / CHANGES_NAME)

    # A known pool stays on the lists until it is seen to be gone, if its ground was imaged.
    missed = marks["is_pool"] & ~marks["is_marked"] & (marks["pool_change"] != "")
    marks["score"] = marks["score"].mask(missed, marks["score"].clip(lower=threshold))
    listed = marks[marks["is_marked"] | missed].reset_index(drop=True)
    points = gpd.points_from_xy(listed["lon"], listed["lat"], crs=WGS84)
    columns = [*found.columns.drop("geometry"), *HISTORY, "is_marked"]
    candidates = gpd.GeoDataFrame(listed[columns], geometry=points)
    candidates.to_parquet(step.folder / "candidates.parquet")

    changes = marks["pool_change"]
    counts = {name: int((changes == name).sum()) for name in ("built", "removed", "unclear")}
    summary = "{built:,} built, {removed:,} removed, {unclear:,} unclear".format(**counts)
    return {
        "summary": summary if changes.ne("").any() else "no earlier flight to compare with",
        **counts,
        "missed": int(missed.sum()),
        "imagery": imagery.identity,
        "flights": _registered_flights(step.project, step.area),
        # As for any candidates that can be reviewed.
        "threshold": threshold,
        "label": "Detections",
    }
