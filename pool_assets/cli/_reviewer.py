"""What the commands that import a reviewer's file share."""

from collections.abc import Mapping


def reviewer_or_login(typed: str | None) -> str:
    from pool_assets.review.team import login_name, reviewer_name

    return login_name() if typed is None else reviewer_name(typed)


def import_summary(counts: Mapping[str, int], area: str) -> str:
    """Empty if nothing was new."""
    said = ", ".join(f"{kind}: {count:,}" for kind, count in sorted(counts.items()))
    return said and f"{said.capitalize()}. To deliver with them: pool-assets run {area}"
