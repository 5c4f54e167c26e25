"""The mark on the delivery that the client has."""

from pathlib import Path

from pool_assets.delivery.store import (
    FORMAT_VERSION,
    Delivery,
    analyst_folder,
    latest_delivery,
    open_delivery,
)
from pool_assets.project.errors import InputError
from pool_assets.project.files import read_versioned, write_json
from pool_assets.project.folder import Project
from pool_assets.project.settings import check_area_name


def mark_sent(project: Project, area: str) -> Delivery:
    """Note that the client has the latest delivery of an area or a merge."""
    check_area_name(area)
    delivery = latest_delivery(project, area)
    if delivery is None:
        raise InputError(f"'{area}' has no delivery yet. Run: pool-assets run {area}")
    write_json(
        _marker(project, area), {"format_version": FORMAT_VERSION, "delivery": delivery.name}
    )
    return delivery


def last_sent(project: Project, area: str) -> Delivery | None:
    if not (marker := _marker(project, area)).exists():
        return None
    folder = project.deliveries / area / read_versioned(marker, FORMAT_VERSION)["delivery"]
    if not folder.exists():
        raise InputError(
            f"Changes are counted from {folder}, which was marked as sent and is missing. "
            f"Restore it, run `pool-assets sent {area}` to count from the latest delivery, or "
            f"delete {marker}."
        )
    return open_delivery(folder)


def _marker(project: Project, area: str) -> Path:
    return analyst_folder(project, area) / "sent.json"
