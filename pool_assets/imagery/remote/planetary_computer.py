"""Microsoft's Planetary Computer, which serves NAIP free to those who ask it for a token."""

import os
import threading
import time
from dataclasses import dataclass
from datetime import datetime

from cachetools import TLRUCache, cached

from pool_assets.http.client import Client
from pool_assets.http.replies import RequestError

URL_VARIABLE = "POOL_ASSETS_NAIP_URL"
NAIP_CREDIT = "NAIP imagery: USDA, public domain, served by Microsoft's Planetary Computer."
_PUBLIC_URL = "https://planetarycomputer.microsoft.com/api"
_RENEW_BEFORE_S = 120
_tokens: TLRUCache = TLRUCache(64, lambda _, token, _now: token[1] - _RENEW_BEFORE_S, time.time)


def api_url() -> str:
    return (os.environ.get(URL_VARIABLE) or _PUBLIC_URL).rstrip("/")


@dataclass(frozen=True)
class TokenAddress:
    """An unsigned URL. Tokens expire within hours, so one is added only at each request."""

    url: str
    token_url: str

    def signed(self, client: Client) -> str:
        return f"{self.url}?{_fetch_token(self.token_url, client)[0]}"


@cached(_tokens, condition=threading.Condition())
def _fetch_token(url: str, client: Client) -> tuple[str, float]:
    reply = client.request(url).json()
    try:
        return reply["token"], datetime.fromisoformat(reply["msft:expiry"]).timestamp()
    except (KeyError, TypeError, ValueError):
        raise RequestError("the token service gave no token") from None
