"""Asking a service about many points: estimated first, paced, capped, retried and resumable."""

import logging
import math
import threading
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from filelock import FileLock

from pool_assets.addresses.geocoders.service import Place, RefusalError, Service
from pool_assets.addresses.geocoders.store import (
    CAP_WINDOW_DAYS,
    Answer,
    AnswerStore,
    open_store,
)
from pool_assets.http.client import Client, Policy
from pool_assets.http.replies import Reply, RequestError
from pool_assets.project.folder import Project
from pool_assets.project.ground import Floats
from pool_assets.project.progress import progress_bar
from pool_assets.project.settings.geocoder import GeocoderSettings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    """An answer for each point, or None where it is still to come. `failure` says why."""

    answers: list[Answer | None]
    failure: str = ""


def ask(service: Service, points: Floats, settings: GeocoderSettings, project: Project) -> Outcome:
    path = project.geocoder_file
    # One run at a time, so that the pace and the cap hold, and overlapping areas pay once.
    with FileLock(path.with_suffix(".lock")), open_store(path) as store:
        answers = store.find(service, points)
        questions = np.unique(points[[answer is None for answer in answers]], axis=0)
        if not len(questions):
            return Outcome(answers)
        estimate = _estimate(service, len(questions))
        if settings.max_requests is None and service.name == "google":
            return Outcome(
                answers,
                f"{estimate}. Nothing was spent. To go ahead, set max_requests under [geocoder] "
                f"in {project.settings_file.name}",
            )
        urls = [service.url(*question) for question in questions]
        log.info("%s", estimate)
        cap = math.inf if settings.max_requests is None else settings.max_requests
        session = _Session(service, store, cap, settings)
        session.run(questions, urls)
        answers = store.find(service, points)
    if None in answers and not session.failure:
        log.warning(
            "The cap of %d requests in %d days is reached, and %d pools are pending. "
            "Raise max_requests under [geocoder] to go on.",
            *(cap, CAP_WINDOW_DAYS, answers.count(None)),
        )
    return Outcome(answers, session.failure)


def _estimate(service: Service, requests: int) -> str:
    minutes = math.ceil(requests / service.requests_per_second / 60)
    text = f"{service.name.title()} needs {requests:,} requests: about {minutes:,} min"
    if service.usd_per_request:
        text += f" and ${requests * service.usd_per_request:,.2f} before any free allowance"
    return text


class _Session:
    """The threads of one run. The first lasting failure stops them all."""

    def __init__(
        self, service: Service, store: AnswerStore, cap: float, settings: GeocoderSettings
    ) -> None:
        self.failure = ""
        self._service, self._store, self._stopped = service, store, threading.Event()
        pace = service.requests_per_second
        self._client = Client(
            Policy(pace, service.connections, settings.retries, settings.timeout_s)
        )
        sent, last_sent_at = store.recent_requests(service)
        self._allowance = cap - sent
        # The last request may have been another process's.
        self._first_turn = min(last_sent_at, time.time()) + 1 / pace

    def run(self, questions: Floats, urls: list[str]) -> None:
        with ThreadPoolExecutor(self._service.connections) as pool:
            try:
                done = pool.map(self._ask, urls, *questions.T.tolist())
                for _ in progress_bar(done, "Geocoding", total=len(questions), unit="request"):
                    pass
            finally:
                # After Ctrl-C, answers in flight are still stored and nothing more is sent.
                self._stopped.set()

    def _ask(self, url: str, lon: float, lat: float) -> None:
        try:
            places = self._client.fetch(url, self._read, wait_for_turn=self._take_turn)
            self._store.keep(self._service, lon, lat, places)
        except CancelledError:
            pass
        except RequestError as error:
            cause = error if isinstance(error, RefusalError) else f"{error}. {self._service.advice}"
            name = self._service.name.title()
            self.failure = self.failure or f"{name} stopped answering: {cause}"
            self._stopped.set()

    def _read(self, reply: Reply) -> list[Place]:
        try:
            return self._service.places(reply)
        except AttributeError, KeyError, TypeError, ValueError:
            raise RequestError("its reply is not a geocoding result", reply.status) from None

    def _take_turn(self, wait_s: float) -> None:
        """Every try counts against the cap. The client lets in one thread at a time."""
        wait_s, self._first_turn = max(wait_s, self._first_turn - time.time()), 0
        if self._allowance <= 0 or self._stopped.wait(wait_s):
            raise CancelledError
        self._allowance -= 1
        self._store.note_request(self._service)
