"""The delivery from which changes are counted: what the client last got."""

from collections.abc import Iterator, Mapping
from typing import Any

from pool_assets.delivery.store import (
    FORMAT_VERSION,
    Delivery,
    analyst_folder,
    delivery_folders,
    latest_delivery,
    open_delivery,
)
from pool_assets.project.errors import InputError
from pool_assets.project.files import read_versioned, write_json
from pool_assets.project.folder import Project
from pool_assets.project.settings import check_area_name
from pool_assets.seasons.flights import is_before

_SENT_NAME = "sent.json"


def mark_sent(project: Project, area: str) -> Delivery:
    """Note that the client has the latest delivery of an area or a merge."""
    check_area_name(area)
    delivery = latest_delivery(project, area)
    if delivery is None:
        raise InputError(f"'{area}' has no delivery yet. Run: pool-assets run {area}")
    sent = {"format_version": FORMAT_VERSION, "delivery": delivery.name}
    write_json(analyst_folder(project, area) / _SENT_NAME, sent)
    return delivery


def any_was_sent(project: Project, area: str) -> bool:
    return (analyst_folder(project, area) / _SENT_NAME).exists()


def past_deliveries(project: Project, area: str) -> Iterator[Delivery]:
    """The newest first."""
    return map(open_delivery, delivery_folders(project, area))


def baseline(
    project: Project, area: str, facts: Mapping[str, Any], latest: Delivery | None
) -> Delivery | None:
    """The last delivery that was sent, else the last on earlier imagery, else the latest."""
    if latest is None:
        return None
    marker = analyst_folder(project, area) / _SENT_NAME
    if marker.exists():
        folder = project.deliveries / area / read_versioned(marker, FORMAT_VERSION)["delivery"]
        if not folder.exists():
            raise InputError(
                f"Changes are counted from {folder}, which was marked as sent and is missing. "
                f"Restore it, run `pool-assets sent {area}` to count from the latest delivery, or "
                f"delete {marker}."
            )
        return open_delivery(folder)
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
