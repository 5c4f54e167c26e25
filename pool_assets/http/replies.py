"""What a request gives: a reply, or an error that names the cause and quotes no URL."""

import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import requests

from pool_assets.project.errors import ServiceError

MAX_REPLY_MB = 64
_PASSING_STATUSES = (0, 408, 429, 500, 502, 503, 504)
_TALKATIVE_LOGGERS = {
    "urllib3": ("connection", "connectionpool", "poolmanager", "response", "util.retry"),
    "botocore": ("auth", "endpoint", "parsers"),
}
_is_muted = ContextVar("is_muted", default=False)

for _library, _modules in _TALKATIVE_LOGGERS.items():
    for _module in _modules:
        logging.getLogger(f"{_library}.{_module}").addFilter(lambda _record: not _is_muted.get())


@contextmanager
def muted_logs() -> Iterator[None]:
    """Keep the HTTP libraries from logging this thread's URLs."""
    token = _is_muted.set(True)
    try:
        yield
    finally:
        _is_muted.reset(token)


class RequestError(ServiceError):
    """`status` is the HTTP status, or what it amounts to; 0 if the server never answered."""

    def __init__(self, reason: str, status: int = 0, retry_after_s: float = 0) -> None:
        super().__init__(reason)
        self.status, self.retry_after_s = status, retry_after_s

    @property
    def is_passing(self) -> bool:
        """Whether the same request may succeed later."""
        return self.status in _PASSING_STATUSES

    def about(self, label: str) -> ServiceError:
        fix = "Check the URL, then try again."
        if self.status in (401, 403):
            fix = "Check the token or credentials, and that they have not expired."
        return ServiceError(f"{label} cannot be read: {self}. {fix}")


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    content: bytes

    def json(self) -> dict[str, Any]:
        with suppress(ValueError):
            if isinstance(content := json.loads(self.content), dict):
                return content
        raise RequestError("the reply is not a JSON object", self.status)


def read_reply(response: requests.Response, wants_range: bool) -> Reply:
    status = response.status_code
    if status >= 300:
        asked = response.headers.get("Retry-After", "")
        pause_s = int(asked) if asked.isdecimal() else 0
        raise RequestError(f"the server answered HTTP {status}", status, pause_s)
    if wants_range and status != 206:
        raise RequestError(
            "the server did not answer with part of a file, so it either lacks range requests "
            "or this is not a file",
            status,
        )
    pieces, size = [], 0
    for piece in response.iter_content(2**22):
        pieces.append(piece)
        if (size := size + len(piece)) > MAX_REPLY_MB * 2**20:
            raise RequestError(f"a reply is over the limit of {MAX_REPLY_MB} MB", status)
    return Reply(status, response.headers, b"".join(pieces))


def reason_for(error: requests.RequestException, timeout_s: float) -> str:
    if isinstance(error, requests.Timeout):
        return f"the server was silent for {timeout_s:g} s"
    if isinstance(error, requests.exceptions.SSLError):
        return "the server's certificate was not accepted"
    if isinstance(error, requests.ConnectionError):
        return "the connection failed"
    return f"the request failed ({type(error).__name__})"
