"""Microsoft's Planetary Computer, which serves NAIP free to those who ask it for a token."""

import os
import threading
import time
from dataclasses import dataclass
from datetime import datetime

from pool_assets.http.client import Client, RequestError

URL_VARIABLE = "POOL_ASSETS_NAIP_URL"
NAIP_CREDIT = "NAIP imagery: USDA, public domain, served by Microsoft's Planetary Computer."
_RENEW_BEFORE_S = 120

_tokens: dict[str, tuple[str, float]] = {}
_tokens_lock = threading.Lock()


def api_url() -> str:
    return (os.environ.get(URL_VARIABLE) or "https://planetarycomputer.microsoft.com/api").rstrip(
        "/"
    )


@dataclass(frozen=True)
class TokenAddress:
    """An unsigned URL. Tokens expire within hours, so one is added only at each request."""

    url: str
    token_url: str

    def signed(self, client: Client) -> str:
        with _tokens_lock:
            token, expires_at = _tokens.get(self.token_url, ("", 0.0))
            if expires_at - time.time() < _RENEW_BEFORE_S:
                token, _ = _tokens[self.token_url] = _fetch_token(self.token_url, client)
        return f"{self.url}?{token}"


def _fetch_token(url: str, client: Client) -> tuple[str, float]:
    reply = client.request(url).json()
    try:
        return reply["token"], datetime.fromisoformat(reply["msft:expiry"]).timestamp()
    except (KeyError, TypeError, ValueError):
        raise RequestError("the token service gave no token") from None
