"""Which of the delivery's gates judge which stage's result."""

from pool_assets.delivery import gates
from pool_assets.pipeline.runner import AreaRun
from pool_assets.project.artefacts import Artefact


def judge(run: AreaRun, result: Artefact) -> list[gates.Gate]:
    """The gates that can be judged as soon as `result` exists."""
    limits = run.settings.delivery
    match result.asset:
        case "detections":
            errors = result.metadata["read_errors"]
            return [gates.coverage(result.read("coverage"), run.sources.imagery, limits, errors)]
        case "pool_points":
            pools, coverage = result.read("pools"), run.results["detections"].read("coverage")
            return [gates.pool_density(pools, coverage, limits), gates.no_duplicates(pools)]
        case "geocoded_addresses":
            return [gates.address_share(result.read("links"), limits)]
        case "client_delivery":
            return [gates.Gate(**gate) for gate in result.metadata["gates"]]
    return []
