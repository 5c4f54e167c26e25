"""Asking a service about many points: estimated first, paced, capped, retried and resumable."""

import logging
import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from filelock import FileLock

from pool_assets.addresses.geocoders.service import RefusalError, Service
from pool_assets.addresses.geocoders.store import (
    CAP_WINDOW_DAYS,
    Answer,
    AnswerStore,
    open_store,
    store_file,
)
from pool_assets.project.folder import Project
from pool_assets.project.ground import Floats
from pool_assets.project.progress import progress_bar
from pool_assets.project.settings.geocoder import GeocoderSettings

log = logging.getLogger(__name__)
FIRST_PAUSE_S = 0.5
_LONGEST_PAUSE_S = 60


@dataclass(frozen=True)
class Outcome:
    """An answer for each point, or None where it is still to come. `failure` says why."""

    answers: list[Answer | None]
    failure: str = ""


def ask(service: Service, points: Floats, settings: GeocoderSettings, project: Project) -> Outcome:
    path = store_file(project)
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
        service.check_ready()
        log.info("%s", estimate)
        cap = math.inf if settings.max_requests is None else settings.max_requests
        session = _Session(service, store, cap, settings.retries)
        session.run(questions)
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

    def __init__(self, service: Service, store: AnswerStore, cap: float, retries: int) -> None:
        self.failure = ""
        self._service, self._store, self._retries = service, store, retries
        self._interval_s = 1 / service.requests_per_second
        sent, last_sent_at = store.recent_requests(service)
        self._allowance = cap - sent
        since_last_s = max(time.time() - last_sent_at, 0)
        self._next_turn = time.monotonic() + self._interval_s - since_last_s
        self._turn = threading.Lock()
        self._stopped = threading.Event()

    def run(self, questions: Floats) -> None:
        with ThreadPoolExecutor(self._service.connections) as pool:
            try:
                done = pool.map(self._ask, *questions.T.tolist())
                for _ in progress_bar(done, "Geocoding", total=len(questions), unit="request"):
                    pass
            finally:
                # After Ctrl-C, answers in flight are still stored and nothing more is sent.
                self._stopped.set()

    def _ask(self, lon: float, lat: float) -> None:
        for attempt in range(self._retries + 1):
            if not self._take_turn():
                return
            try:
                self._store.keep(self._service, lon, lat, self._service.reverse(lon, lat))
                return
            except RefusalError as refusal:
                if not refusal.passing or attempt == self._retries:
                    name = self._service.name.title()
                    self.failure = self.failure or f"{name} stopped answering: {refusal}"
                    self._stopped.set()
                    return
                pause_s = min(max(FIRST_PAUSE_S * 2**attempt, refusal.wait_s), _LONGEST_PAUSE_S)
                with self._turn:
                    self._next_turn = max(self._next_turn, time.monotonic() + pause_s)

    def _take_turn(self) -> bool:
        """Wait while holding the lock, so that late threads cannot bunch their requests."""
        with self._turn:
            if self._allowance <= 0 or self._stopped.wait(self._next_turn - time.monotonic()):
                return False
            self._allowance -= 1
            self._store.note_request(self._service)
            self._next_turn = time.monotonic() + self._interval_s
            return True
