"""HTTP for imagery: paced, retried, and with errors and logs that hold no URL."""

import json
import logging
import random
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter

from pool_assets import __version__
from pool_assets.http.cache import ByteCache
from pool_assets.project.errors import ServiceError
from pool_assets.project.settings.imagery import ImagerySettings

MAX_REPLY_MB = 64
FIRST_PAUSE_S = 0.5
_LONGEST_PAUSE_S = 60
PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
# After this many requests in a row are given up, the rest fail at once for a while.
_FAILURES_TO_STOP = 12
_STOP_S = 30
_TALKATIVE_LOGGERS = (
    "urllib3.connection",
    "urllib3.connectionpool",
    "urllib3.poolmanager",
    "urllib3.response",
    "urllib3.util.retry",
    "botocore.auth",
)
_is_muted = ContextVar("is_muted", default=False)
Item = TypeVar("Item")
Result = TypeVar("Result")

for _name in _TALKATIVE_LOGGERS:
    logging.getLogger(_name).addFilter(lambda _record: not _is_muted.get())


@contextmanager
def muted_logs() -> Iterator[None]:
    """Keep the HTTP libraries from logging this thread's URLs."""
    token = _is_muted.set(True)
    try:
        yield
    finally:
        _is_muted.reset(token)


class RequestError(ServiceError):
    """A request that failed for good. `status` is 0 if the server never answered."""

    def __init__(
        self, reason: str, status: int = 0, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(reason)
        self.status, self.headers = status, headers or {}

    @property
    def is_passing(self) -> bool:
        """Whether the same request may succeed later."""
        return self.status in (0, *PASSING_STATUSES)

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
        try:
            content = json.loads(self.content)
        except ValueError:
            content = None
        if not isinstance(content, dict):
            raise RequestError("the reply is not a JSON object", self.status)
        return content


@dataclass(frozen=True)
class Client:
    """Picklable. Clients in one process share each host's connections and pace."""

    reading: ImagerySettings
    cache: ByteCache

    def request(self, url: str, headers: Mapping[str, str] | None = None) -> Reply:
        """GET. Anything but success raises `RequestError`."""
        reading = self.reading
        host = _host(urlsplit(url).netloc, reading.requests_per_second, reading.connections)
        attempt = 0
        while True:
            host.refuse_if_down()
            try:
                reply = host.send(url, headers or {}, reading.timeout_s)
            except RequestError as error:
                if not error.is_passing or attempt == reading.retries:
                    host.note_outcome(error if error.is_passing else None)
                    raise
                host.pause(attempt, error)
                attempt += 1
            else:
                host.note_outcome(None)
                return reply

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Call a function that makes requests on many items at once."""
        with ThreadPoolExecutor(self.reading.connections) as pool:
            return list(pool.map(function, items))


class _Host:
    def __init__(self, requests_per_second: float, connections: int) -> None:
        self._interval_s = 1 / requests_per_second
        self._slots = threading.Semaphore(connections)
        self._lock = threading.Lock()
        self._next_turn = 0.0
        self._failures = 0
        self._last_failure = ("", 0.0)
        self._session = requests.Session()
        self._session.headers["User-Agent"] = f"pool-assets/{__version__}"
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, HTTPAdapter(pool_maxsize=connections))

    def send(self, url: str, headers: Mapping[str, str], timeout_s: float) -> Reply:
        with self._slots, muted_logs():
            self._wait_for_turn()
            try:
                with self._session.get(
                    url, headers=headers, timeout=timeout_s, stream=True
                ) as response:
                    return _read_reply(response, wants_range="Range" in headers)
            except requests.RequestException as error:
                reason = _reason_for(error, timeout_s)
        # Raised out here so that it is not chained to an error that quotes the URL.
        raise RequestError(reason)

    def pause(self, attempt: int, error: RequestError) -> None:
        """Back off. If the server asked for a pause, every thread keeps it."""
        pause_s = FIRST_PAUSE_S * 2**attempt * random.uniform(0.75, 1.25)
        if (asked := error.headers.get("Retry-After", "")).isdigit():
            with self._lock:
                resume_at = time.monotonic() + min(int(asked), _LONGEST_PAUSE_S)
                self._next_turn = max(self._next_turn, resume_at)
        time.sleep(min(pause_s, _LONGEST_PAUSE_S))

    def note_outcome(self, failure: RequestError | None) -> None:
        with self._lock:
            self._failures = self._failures + 1 if failure else 0
            self._last_failure = (str(failure), time.monotonic())

    def refuse_if_down(self) -> None:
        reason, when = self._last_failure
        if self._failures >= _FAILURES_TO_STOP and time.monotonic() - when < _STOP_S:
            raise RequestError(reason)

    def _wait_for_turn(self) -> None:
        with self._lock:
            now = time.monotonic()
            turn = max(now, self._next_turn)
            self._next_turn = turn + self._interval_s
        time.sleep(turn - now)


_host_lock = threading.Lock()


def _host(netloc: str, requests_per_second: float, connections: int) -> _Host:
    with _host_lock:
        return _shared_host(netloc, requests_per_second, connections)


@cache
def _shared_host(_netloc: str, requests_per_second: float, connections: int) -> _Host:
    return _Host(requests_per_second, connections)


def _read_reply(response: requests.Response, wants_range: bool) -> Reply:
    status = response.status_code
    if status >= 300:
        raise RequestError(f"the server answered HTTP {status}", status, response.headers)
    if wants_range and status != 206:
        raise RequestError(
            "the server did not answer with part of a file, so it either lacks range requests "
            "or this is not a file",
            status,
        )
    content = bytearray()
    for piece in response.iter_content(2**18):
        content += piece
        if len(content) > MAX_REPLY_MB * 2**20:
            raise RequestError(f"a reply is over the limit of {MAX_REPLY_MB} MB", status)
    return Reply(status, response.headers, bytes(content))


def _reason_for(error: requests.RequestException, timeout_s: float) -> str:
    if isinstance(error, requests.Timeout):
        return f"the server was silent for {timeout_s:g} s"
    if isinstance(error, requests.exceptions.SSLError):
        return "the server's certificate was not accepted"
    if isinstance(error, requests.ConnectionError):
        return "the connection failed"
    return f"the request failed ({type(error).__name__})"
