"""The check that says which areas are behind. Dagster's own staleness reaches only one level."""

from collections.abc import Iterator, Mapping

import dagster as dg

from pool_assets.defs.resources import ProjectResource
from pool_assets.pipeline.graph import Facts
from pool_assets.pipeline.stages import area_stages
from pool_assets.pipeline.surveys import Survey, survey_areas

_MOST_NAMED = 10


@dg.multi_asset_check(
    specs=[
        dg.AssetCheckSpec(
            "up_to_date",
            asset=stage.name,
            description="Names the areas for which it is behind, and why. It only warns.",
        )
        for stage in area_stages()
    ],
    can_subset=True,
)
def up_to_date(
    context: dg.AssetCheckExecutionContext, project: ProjectResource
) -> Iterator[dg.AssetCheckResult]:
    surveys = survey_areas(project.locate())
    for key in context.selected_asset_check_keys:
        outcome = freshness(key.asset_key.path[0], surveys)
        yield dg.AssetCheckResult(asset_key=key.asset_key, **outcome)


def freshness(stage: str, surveys: Mapping[str, Survey]) -> Facts:
    """One outcome for all areas, as Dagster stores only one report a partition from a sensor."""
    reasons = {area: survey.reasons.get(stage) for area, survey in sorted(surveys.items())}
    behind = {area: reason for area, reason in reasons.items() if reason}
    named = "; ".join(f"{area} ({reason})" for area, reason in list(behind.items())[:_MOST_NAMED])
    others = f", and {len(behind) - _MOST_NAMED} more" if len(behind) > _MOST_NAMED else ""
    return {
        "check_name": "up_to_date",
        "passed": not behind,
        "severity": dg.AssetCheckSeverity.WARN,
        "description": f"Behind: {named}{others}." if behind else "No area is behind.",
        "metadata": behind,
    }
