"""The delivery from which changes are counted: what the client last got."""

from collections.abc import Iterator, Mapping
from typing import Any

from pool_assets.delivery.sent import last_sent
from pool_assets.delivery.store import Delivery, delivery_folders, open_delivery
from pool_assets.project.folder import Project
from pool_assets.seasons.flights import is_before


def past_deliveries(project: Project, area: str) -> Iterator[Delivery]:
    """The newest first."""
    return map(open_delivery, delivery_folders(project, area))


def baseline(
    project: Project, area: str, facts: Mapping[str, Any], latest: Delivery | None
) -> Delivery | None:
    """The last delivery that was sent, else the last on earlier imagery, else the latest."""
    if latest is None:
        return None
    if sent := last_sent(project, area):
        return sent
    date, other_edition = imagery_date(facts), None
    for delivery in past_deliveries(project, area):
        then = imagery_date(delivery.manifest)
        if identities(delivery.manifest) == identities(facts) or is_before(date, then):
            continue
        if not date or then != date:
            return delivery
        # Imagery of one date is probably one flight, with a file added or repaired.
        other_edition = other_edition or delivery
    return other_edition or latest


def identities(facts: Mapping[str, Any]) -> set[str]:
    return {imagery["identity"] for imagery in facts["imagery"]}


def imagery_date(facts: Mapping[str, Any]) -> str:
    return max(imagery["date"] or "" for imagery in facts["imagery"])
