"""What every geocoding service looks like from here."""

from dataclasses import dataclass
from typing import Protocol

from pool_assets.project.errors import ServiceError


@dataclass(frozen=True)
class Place:
    """A numbered address. `exact` is false where its position is estimated along the street."""

    number: str
    street: str
    unit: str
    city: str
    region: str
    postcode: str
    lon: float
    lat: float
    exact: bool


class RefusalError(ServiceError):
    """A request that failed. The message holds no URL or key; `passing` ones are retried."""

    def __init__(self, cause: str, *, passing: bool = False, wait_s: float = 0) -> None:
        super().__init__(cause)
        self.passing, self.wait_s = passing, wait_s


class Service(Protocol):
    name: str
    server: str
    """Tells one server's stored answers from another's, and holds no secret."""
    requests_per_second: float
    connections: int
    keep_days: float
    usd_per_request: float

    def check_ready(self) -> None:
        """Refuse if requests could not be made, such as for want of a key."""

    def reverse(self, lon: float, lat: float) -> list[Place]:
        """Make exactly one request."""
