"""Every request of the product: paced, retried, and with errors and logs that hold no URL."""

import logging
import random
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any
from urllib.parse import urlsplit

import requests
import tenacity
from requests.adapters import HTTPAdapter

from pool_assets import __version__
from pool_assets.http.cache import ByteCache
from pool_assets.http.replies import Reply, RequestError, muted_logs, read_reply, reason_for

log = logging.getLogger(__name__)
FIRST_PAUSE_S = 0.5
_LONGEST_PAUSE_S = 60
_ANNOUNCED_PAUSE_S = 10
# After this many requests in a row are given up, the rest fail at once for a while.
_FAILURES_TO_STOP = 12
_STOP_S = 30


@dataclass(frozen=True)
class Policy:
    """How one host is treated. Pauses between tries double, and are at least `least_pause_s`."""

    requests_per_second: float
    connections: int
    retries: int
    timeout_s: float
    least_pause_s: float = 0


@dataclass(frozen=True)
class Client:
    """Picklable. Clients of one policy in one process share each host's connections and pace."""

    policy: Policy
    cache: ByteCache = field(default_factory=ByteCache)

    def request(self, url: str, headers: Mapping[str, str] | None = None) -> Reply:
        """GET. Anything but success raises `RequestError`."""
        return self.fetch(url, lambda reply: reply, headers)

    def fetch[Result](
        self,
        url: str,
        read: Callable[[Reply], Result],
        headers: Mapping[str, str] | None = None,
        wait_for_turn: Callable[[float], None] = time.sleep,
    ) -> Result:
        """GET, and read the reply. `read` raises `RequestError` for a failure sent as HTTP 200.

        `wait_for_turn` gets the seconds left before each try, and may raise to call it off.
        """
        with _hosts_lock:
            host = _shared_host(urlsplit(url).netloc.rpartition("@")[2], self.policy)
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_is_passing),
            stop=lambda state: state.attempt_number > self.policy.retries or host.is_down(),
            wait=host.pause_s,
            before_sleep=host.announce_pause,
            reraise=True,
        )
        if host.is_down():
            raise RequestError(host.last_failure)
        try:
            result = retrying(lambda: read(host.send(url, headers or {}, wait_for_turn)))
        except RequestError as error:
            host.note_outcome(error if error.is_passing else None)
            raise
        host.note_outcome(None)
        return result

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> list[Result]:
        """Call a function that makes requests on many items at once."""
        with ThreadPoolExecutor(self.policy.connections) as pool:
            return list(pool.map(function, items))


class _Host:
    def __init__(self, name: str, policy: Policy) -> None:
        self._name, self._policy = name, policy
        self._slots, self._turn = threading.Semaphore(policy.connections), threading.Lock()
        self._next_turn = self._resume_at = 0.0
        self._failures, self._failed_at, self.last_failure = 0, 0.0, ""
        self._session = requests.Session()
        self._session.headers["User-Agent"] = f"pool-assets/{__version__}"
        self._get = partial(self._session.get, timeout=policy.timeout_s, stream=True)
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, HTTPAdapter(pool_maxsize=policy.connections))

    def send(self, url: str, headers: Mapping[str, str], wait: Callable[[float], None]) -> Reply:
        with self._slots, muted_logs():
            # Waiting with the lock held keeps late threads from bunching their requests.
            with self._turn:
                wait(max(max(self._next_turn, self._resume_at) - time.monotonic(), 0))
                self._next_turn = time.monotonic() + 1 / self._policy.requests_per_second
            try:
                with self._get(url, headers=headers) as response:
                    return read_reply(response, wants_range="Range" in headers)
            except requests.RequestException as error:
                reason = reason_for(error, self._policy.timeout_s)
        # Raised out here so that it is not chained to an error that quotes the URL.
        raise RequestError(reason)

    def pause_s(self, state: Any) -> float:
        doubled_s = FIRST_PAUSE_S * 2 ** (state.attempt_number - 1) * random.uniform(0.75, 1.25)
        asked_s = state.outcome.exception().retry_after_s
        return max(min(max(doubled_s, asked_s), _LONGEST_PAUSE_S), self._policy.least_pause_s)

    def announce_pause(self, state: Any) -> None:
        """A server that asks for fewer requests is heard by every thread."""
        error, pause_s = state.outcome.exception(), state.upcoming_sleep
        if pause_s >= _ANNOUNCED_PAUSE_S or self._policy.least_pause_s:
            log.info("waiting %.0f s before asking %s again: %s", pause_s, self._name, error)
        if error.status == 429 or error.retry_after_s:
            self._resume_at = max(self._resume_at, time.monotonic() + pause_s)

    def note_outcome(self, failure: RequestError | None) -> None:
        self._failures = self._failures + 1 if failure else 0
        self._failed_at, self.last_failure = time.monotonic(), str(failure)

    def is_down(self) -> bool:
        return self._failures >= _FAILURES_TO_STOP and time.monotonic() - self._failed_at < _STOP_S


_shared_host, _hosts_lock = cache(_Host), threading.Lock()


def _is_passing(error: BaseException) -> bool:
    return isinstance(error, RequestError) and error.is_passing
