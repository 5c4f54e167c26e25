"""Endpoints for drawing an audit's sample and answering it."""

from typing import Annotated, Any, Literal

from pydantic import Field

from pool_assets.delivery.accuracy import LEAST_JUDGED
from pool_assets.delivery.store import latest_delivery
from pool_assets.project.errors import InputError
from pool_assets.review.app.calls import (
    Arguments,
    Count,
    Key,
    QueueRequest,
    SaveRequest,
    area_route,
    records,
)
from pool_assets.review.area import ReviewArea
from pool_assets.review.audit import current_audit, draw_audit, result_so_far, sampled_rows
from pool_assets.review.edits import Edit
from pool_assets.review.entries import Answer, AuditAnswer, Entry, Property, PropertyType

BATCH = 8
_SINGLE_HOME: dict[str, Answer] = {"home": "yes", "unsure": "unsure"}


class _Sample(SaveRequest):
    size: Annotated[int, Field(ge=1, le=5000)]
    seed: Count


class _RowAnswer(SaveRequest):
    audit_id: Key
    position: Count
    is_pool: Answer
    right_house: Answer = "unsure"
    property_type: PropertyType | Literal["unsure"] = "unsure"


def audit(area: ReviewArea, arguments: Arguments) -> dict[str, Any]:
    """The delivery that can be audited, and the state of the audit in hand."""
    delivery, drawn = latest_delivery(area.project, area.name), current_audit(area.store, area.name)
    bases = (delivery.name, delivery.manifest["basis"]) if delivery else ()
    return {
        "latest": delivery.name if delivery else None,
        "lapsed": bool(drawn and bases and {drawn["delivery"], drawn["basis"]}.isdisjoint(bases)),
        "size": area.project.settings().review.audit_size,
        "least_judged": LEAST_JUDGED,
        "result": result_so_far(area.store, area.name),
    }


def draw(area: ReviewArea, arguments: _Sample) -> None:
    sample = arguments.model_dump(include={"size", "seed", "action_id"})
    draw_audit(area.project, area.name, arguments.reviewer, **sample)


def next_rows(area: ReviewArea, arguments: QueueRequest) -> dict[str, Any]:
    revision, drawn = area.store.revision(), current_audit(area.store, area.name)
    if drawn is None:
        raise InputError("No sample has been drawn yet.")
    audit_id, rows = drawn["audit_id"], sampled_rows(area.project, drawn)
    waiting = rows.drop(area.store.audit_answers(audit_id)["position"], errors="ignore")
    keys = ((f"row:{audit_id}/{position}", position) for position in waiting.index)
    batch = arguments.lease(area, waiting, keys, BATCH)
    items = records(batch.assign(position=batch.index, audit_id=audit_id))
    return {"revision": revision, "items": items, "waiting": len(waiting)}


def answer(area: ReviewArea, arguments: _RowAnswer) -> None:
    """A row that is no pool, or no home, also gets that verdict, so it is not delivered again."""
    position, kind = arguments.position, arguments.property_type
    drawn = area.store.standing(
        "audits", "audit_id = ? AND json_array_length(sample) > ?", arguments.audit_id, position
    )
    if drawn.empty:
        raise InputError("That row is in no audit's sample.")
    row = sampled_rows(area.project, drawn.iloc[-1].to_dict()).loc[position]
    answers = arguments.is_pool, arguments.right_house, _SINGLE_HOME.get(kind, "no")
    entries: list[Entry] = [AuditAnswer(arguments.audit_id, position, *answers)]
    if arguments.is_pool == "no":
        entries += area.entries_for(Edit(place=(row["lon"], row["lat"]), verdict="not_pool"))
    elif kind != "unsure" and kind != "home":
        entries.append(Property(row["pool_id"], kind, row["lon"], row["lat"]))
    arguments.save(area, entries)


routes = [
    area_route("GET", "audit", audit),
    area_route("POST", "draw", draw),
    area_route("POST", "next-rows", next_rows),
    area_route("POST", "answer", answer),
]
