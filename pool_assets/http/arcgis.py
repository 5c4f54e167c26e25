"""What ArcGIS REST services share, whether they serve pictures or features."""

import re
from dataclasses import dataclass, field
from typing import Any, Self

from pyproj import CRS
from pyproj.exceptions import CRSError

from pool_assets.http.replies import Reply, RequestError
from pool_assets.http.urls import with_parameters, without_tokens
from pool_assets.project.ground import WEB_MERCATOR

_SERVICE = re.compile(r"(https?://[^?]+/(Image|Map|Feature)Server)(?:/(\d+))?(?=[/?]|$)", re.I)
# 498 and 499 are ArcGIS's codes for a token that is bad or missing.
_STATUSES = {498: 401, 499: 401}
_FIRST_ESRI_WKID = 32768


@dataclass(frozen=True)
class ServiceUrl:
    """`kind` is image, map or feature. `query` holds the user's token and choices."""

    root: str = field(repr=False)
    kind: str
    layer: str | None
    query: str = field(repr=False)

    @classmethod
    def parse(cls, url: str) -> Self | None:
        found = _SERVICE.match(url)
        return cls(found[1], found[2].lower(), found[3], url.partition("?")[2]) if found else None

    def at(self, path: str = "", **parameters: object) -> str:
        given = {name: str(value) for name, value in parameters.items()}
        return with_parameters(f"{self.root}{path}?{self.query}", given)


def read_answer(reply: Reply) -> dict[str, Any]:
    """ArcGIS sends its errors as HTTP 200, with the real status in the JSON."""
    answer = reply.json()
    if isinstance(error := answer.get("error"), dict):
        code = error.get("code")
        said = without_tokens(
            " ".join(map(str, [error.get("message"), *(error.get("details") or ())]))
        )
        status = _STATUSES.get(code, code) if isinstance(code, int) else 500
        raise RequestError(f"the server reported error {code} ({said[:200]})", status)
    return answer


def crs_of(reference: dict[str, Any]) -> str:
    """The CRS that a `spatialReference` means."""
    wkid = reference.get("latestWkid") or reference.get("wkid")
    if wkid in (102100, 102113):
        return WEB_MERCATOR
    name = f"{'EPSG' if wkid < _FIRST_ESRI_WKID else 'ESRI'}:{wkid}" if wkid else reference["wkt"]
    try:
        return CRS(name).srs
    except CRSError:
        raise RequestError(f"its CRS, {name[:60]}, is not known here", 200) from None
