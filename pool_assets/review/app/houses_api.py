"""Endpoints for doubtful links and for audits."""

from typing import Annotated, Any

from pydantic import Field

from pool_assets.delivery.store import latest_delivery
from pool_assets.project.errors import InputError
from pool_assets.review.app.calls import (
    Arguments,
    Count,
    Key,
    Reviewer,
    Saving,
    area_route,
    features,
    records,
)
from pool_assets.review.app.leases import leases
from pool_assets.review.area import ReviewArea
from pool_assets.review.audit import current_audit, draw_audit, result_so_far, sampled_rows
from pool_assets.review.edits import Edit, Latitude, Longitude
from pool_assets.review.entries import Answer, AuditAnswer, Entry, LinkChoice
from pool_assets.review.links import links_to_settle, surroundings

BATCH = 8
_LINK_COLUMNS = [
    *("pool_id", "lon", "lat", "review_reason"),
    *("address_id", "number", "street", "unit", "address_lon", "address_lat", "link_confidence"),
    *("link_distance_m", "runner_up_id", "runner_up_confidence"),
]


class _Asking(Arguments):
    reviewer: Reviewer
    skipped: list[Key] = Field(default_factory=list)


class _Place(Arguments):
    lon: Longitude
    lat: Latitude


class _Choosing(Saving, _Place):
    pool_id: Key
    address_id: Key


class _Drawing(Saving):
    size: Annotated[int, Field(ge=1, le=5000)]
    seed: Count


class _Answering(Saving):
    audit_id: Key
    position: Count
    is_pool: Answer
    right_house: Answer


def next_links(area: ReviewArea, arguments: _Asking) -> dict[str, Any]:
    project = area.project
    revision = area.store.revision()
    waiting = links_to_settle(project, area.name)
    waiting = waiting[~waiting["pool_id"].isin(arguments.skipped)]
    held = leases.take((project, "links"), arguments.reviewer, waiting["pool_id"], BATCH)
    batch = waiting[waiting["pool_id"].isin(held)]
    return {"revision": revision, "items": records(batch[_LINK_COLUMNS]), "waiting": len(waiting)}


def around(area: ReviewArea, arguments: _Place) -> dict[str, Any]:
    near = surroundings(area.layers, arguments.lon, arguments.lat) if area.layers else {}
    return {role: features(layer) for role, layer in near.items()}


def choose(area: ReviewArea, arguments: _Choosing) -> None:
    choice = LinkChoice(arguments.pool_id, arguments.address_id, arguments.lon, arguments.lat)
    arguments.save(area, [choice])


def audit(area: ReviewArea, arguments: Arguments) -> dict[str, Any]:
    """The delivery that can be audited, and the state of the audit in hand."""
    project = area.project
    delivery = latest_delivery(project, area.name)
    return {
        "latest": delivery.name if delivery else None,
        "size": project.settings().review.audit_size,
        "result": result_so_far(area.store, area.name),
    }


def draw(area: ReviewArea, arguments: _Drawing) -> None:
    project = area.project
    draw_audit(project, area.name, arguments.reviewer, size=arguments.size, seed=arguments.seed)


def next_rows(area: ReviewArea, arguments: _Asking) -> dict[str, Any]:
    revision, drawn = area.store.revision(), _require_audit(area)
    audit_id, rows = drawn["audit_id"], sampled_rows(area.project, drawn)
    waiting = rows.index.difference(area.store.audit_answers(audit_id)["position"].tolist())
    held = leases.take((area.project, audit_id), arguments.reviewer, waiting, BATCH)
    items = records(rows.loc[held].assign(position=held, audit_id=audit_id))
    return {"revision": revision, "items": items, "waiting": len(waiting)}


def answer(area: ReviewArea, arguments: _Answering) -> None:
    """A row that is no pool also gets that verdict, so that it is not delivered again."""
    drawn, position = _require_audit(area), arguments.position
    rows = sampled_rows(area.project, drawn)
    if arguments.audit_id != drawn["audit_id"] or position not in rows.index:
        raise InputError("Another sample has been drawn. Reload the page to audit that one.")
    entries: list[Entry] = [
        AuditAnswer(arguments.audit_id, position, arguments.is_pool, arguments.right_house)
    ]
    if arguments.is_pool == "no":
        place = rows.at[position, "lon"], rows.at[position, "lat"]
        entries += area.entries_for(Edit(place=place, verdict="not_pool"))
    arguments.save(area, entries)


def _require_audit(area: ReviewArea) -> dict[str, Any]:
    drawn = current_audit(area.store, area.name)
    if drawn is None:
        raise InputError("No sample has been drawn yet.")
    return drawn


routes = [
    area_route("POST", "next-links", next_links),
    area_route("GET", "around", around),
    area_route("POST", "choose", choose),
    area_route("GET", "audit", audit),
    area_route("POST", "draw", draw),
    area_route("POST", "next-rows", next_rows),
    area_route("POST", "answer", answer),
]
