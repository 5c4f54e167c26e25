"""What every geocoding service looks like from here."""

from dataclasses import dataclass
from typing import Protocol

from pool_assets.http.replies import Reply, RequestError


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


class RefusalError(RequestError):
    """A failure that the service put into words, so the message already says what to do."""


class Service(Protocol):
    name: str
    server: str
    """Tells one server's stored answers from another's, and holds no secret."""
    requests_per_second: float
    connections: int
    keep_days: float
    usd_per_request: float
    advice: str
    """What to check when the service cannot be reached or understood."""

    def url(self, lon: float, lat: float) -> str:
        """The request for a point. Refuses if none can be made, such as for want of a key."""

    def places(self, reply: Reply) -> list[Place]:
        """The addresses in a reply. Raises `RefusalError` if it reports a failure."""
