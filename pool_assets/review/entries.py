"""The things that a reviewer can say. Each record is one row of the journal table it names."""

from dataclasses import dataclass
from typing import ClassVar, Literal, Self

import shapely

from pool_assets.detector.marks import CONDITIONS, POOL_TYPES

# `removed` takes a mark away without calling its ground background: a second mark on one pool,
# or the place that a mark was moved from.
Verdict = Literal["pool", "not_pool", "unsure", "removed"]
Answer = Literal["yes", "no", "unsure"]
PropertyType = Literal["home", "shared", "non_residential"]

TRAITS = {"type": POOL_TYPES, "condition": CONDITIONS}
DUPLICATE, MOVED = "duplicate", "moved"
REASONS = ("blue_roof", "vehicle", "shadow", "other")
DEFAULT_REACH_M = 3.5
MAX_REACH_M = 8.0


@dataclass(frozen=True)
class Mark:
    """A verdict on a spot of ground. It speaks for one model mark within `reach_m`.

    `was_found` is whether the model of the day took the spot for a pool, where that is known.
    `type` and `condition` are a reviewer's corrections. `move` names the drags that brought the
    mark here, as `first/second/`; on the spot that a drag left, it ends with that drag.
    """

    table: ClassVar = "marks"
    lon: float
    lat: float
    verdict: Verdict
    reason: str = ""
    size_m: float | None = None
    reach_m: float = DEFAULT_REACH_M
    was_found: bool | None = None
    type: str = ""
    condition: str = ""
    move: str = ""


@dataclass(frozen=True)
class Check:
    """Every pool on this ground has a verdict; or, with `checked` false, that no longer holds."""

    table: ClassVar = "checks"
    cell: str
    wkb: bytes
    checked: bool = True

    @classmethod
    def of(cls, cell: str, ground: shapely.Geometry, *, checked: bool = True) -> Self:
        return cls(cell, ground.wkb, checked)


@dataclass(frozen=True)
class LinkChoice:
    """The address of the pool at this place.

    With an empty `address_id` it has none, or else the `typed_address`: its parts, as JSON.
    """

    table: ClassVar = "links"
    pool_id: str
    address_id: str
    lon: float
    lat: float
    typed_address: str = ""


@dataclass(frozen=True)
class Property:
    """What kind of property the pool at this place belongs to."""

    table: ClassVar = "properties"
    pool_id: str
    property_type: PropertyType
    lon: float
    lat: float


@dataclass(frozen=True)
class Assignment:
    table: ClassVar = "assignments"
    area: str
    cell: str
    assignee: str


@dataclass(frozen=True)
class AuditSample:
    """`sample` is a JSON list of pool IDs. Addresses stay out of a file that never forgets.

    Deliveries with one `basis` have the same imagery, model and address data.
    """

    table: ClassVar = "audits"
    audit_id: str
    area: str
    delivery: str
    delivery_rows: int
    seed: int
    sample: str
    basis: str = ""


@dataclass(frozen=True)
class AuditAnswer:
    table: ClassVar = "audit_answers"
    audit_id: str
    position: int
    is_pool: Answer
    right_house: Answer
    single_home: Answer = "unsure"


Entry = Mark | Check | LinkChoice | Property | Assignment | AuditSample | AuditAnswer
