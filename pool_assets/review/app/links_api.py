"""Endpoints for settling whose pool each is."""

from typing import Any

from pydantic import Field

from pool_assets.review.app.calls import (
    Arguments,
    Key,
    QueueRequest,
    SaveRequest,
    area_route,
    features,
    records,
)
from pool_assets.review.area import ReviewArea
from pool_assets.review.edits import Latitude, Longitude
from pool_assets.review.entries import Entry, LinkChoice, Property, PropertyType
from pool_assets.review.links import links_to_settle, surroundings, typed_choice

BATCH = 8
_LINK_COLUMNS = [
    *("key", "pool_id", "lon", "lat", "review_reason", "property_type"),
    *("address_id", "number", "street", "unit", "city", "region", "postcode", "address_source"),
    *("address_lon", "address_lat", "link_confidence"),
    *("link_distance_m", "runner_up_id", "runner_up_confidence"),
]


class _Next(QueueRequest):
    skipped: list[Key] = Field(default_factory=list)
    reopened: Key = ""


class _Place(Arguments):
    lon: Longitude
    lat: Latitude


class _AddressChoice(SaveRequest, _Place):
    pool_id: Key
    address_id: Key = ""
    typed: dict[str, Key] | None = None
    property_type: PropertyType | None = None


def next_links(area: ReviewArea, arguments: _Next) -> dict[str, Any]:
    revision = area.store.revision()
    waiting = links_to_settle(area.project, area.name, arguments.reopened)
    waiting = waiting[~waiting["pool_id"].isin(arguments.skipped)]
    keys = zip("link:" + waiting["pool_id"], waiting.index, strict=True)
    batch = arguments.lease(area, waiting, keys, BATCH)
    return {"revision": revision, "items": records(batch[_LINK_COLUMNS]), "waiting": len(waiting)}


def around(area: ReviewArea, arguments: _Place) -> dict[str, Any]:
    near = surroundings(area.layers, arguments.lon, arguments.lat) if area.layers else {}
    return {role: features(layer) for role, layer in near.items()}


def choose(area: ReviewArea, arguments: _AddressChoice) -> None:
    pool_id, place = arguments.pool_id, (arguments.lon, arguments.lat)
    entries: list[Entry] = [
        LinkChoice(pool_id, arguments.address_id, *place)
        if arguments.typed is None
        else typed_choice(area.layers, pool_id, *place, arguments.typed)
    ]
    if arguments.property_type:
        entries.append(Property(pool_id, arguments.property_type, *place))
    arguments.save(area, entries)


routes = [
    area_route("POST", "next-links", next_links),
    area_route("GET", "around", around),
    area_route("POST", "choose", choose),
]
