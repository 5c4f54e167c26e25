import itertools
import logging
import socket
import sqlite3
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from pydantic import ValidationError

from pool_assets.addresses.geocoders import GeocoderStoppedError, forget_expired, google
from pool_assets.addresses.geocoders.nominatim import Nominatim
from pool_assets.addresses.geocoders.store import DAY_S
from pool_assets.http import client
from pool_assets.project.errors import FormatVersionError, InputError
from pool_assets.project.settings.geocoder import GeocoderSettings
from pool_assets_tests.addresses.geocoders.services import (
    GOOGLE_PATH,
    KEY,
    Gazetteer,
    google_status,
)
from pool_assets_tests.addresses.geocoders.streets import TWENTY_POOLS, degrees, geocode
from pool_assets_tests.imagery.servers import json_reply

TOWN = Gazetteer(degrees(TWENTY_POOLS))
DAILY = "You have exceeded your daily request quota for this API."
RATE = "You have exceeded your rate-limit for this API."


@pytest.fixture
def town_server(server):
    server.routes |= {GOOGLE_PATH: TOWN.google, "/reverse": TOWN.nominatim}
    return server


def answering(count, answer, then):
    turns = itertools.count()
    return lambda request: answer(request) if next(turns) < count else then(request)


def statuses(links):
    return links["link_status"].value_counts().to_dict()


def assert_key_is_nowhere(project, error, caplog):
    assert KEY not in "".join(traceback.format_exception(error)) + caplog.text
    assert error.__context__ is None
    files = (file for file in project.root.rglob("*") if file.is_file())
    assert not any(KEY.encode() in file.read_bytes() for file in files)


def move_clock(monkeypatch, days):
    later = time.time() + days * DAY_S
    monkeypatch.setattr(time, "time", lambda: later)


@pytest.mark.parametrize(
    ("provider", "refusal", "cause"),
    [
        ("google", google_status("OVER_QUERY_LIMIT", DAILY), "quota is spent"),
        ("google", google_status("OVER_QUERY_LIMIT", RATE), "quota is spent"),
        ("google", google_status("OVER_DAILY_LIMIT"), "quota is spent"),
        ("google", google_status("REQUEST_DENIED", f"The key {KEY} expired."), "refused the key"),
        ("google", (429, {}, b""), "HTTP 429"),
        ("google", (503, {}, b""), "HTTP 503"),
        ("google", (200, {}, b"<html>Sign in</html>"), "not a geocoding result"),
        ("nominatim", (429, {}, b""), "HTTP 429"),
        ("nominatim", (403, {}, b"Access blocked"), "HTTP 403"),
        ("nominatim", (200, {}, b"<html>Sign in</html>"), "not a JSON object"),
        ("nominatim", json_reply({"error": {"code": 500, "message": "x"}}), "reported an error"),
    ],
)
def test_a_spent_quota_leaves_the_rest_pending_and_a_rerun_pays_for_those_only(
    project, server, caplog, provider, refusal, cause
):
    caplog.set_level(logging.DEBUG)
    server.routes[".*"] = answering(5, getattr(TOWN, provider), lambda _request: refusal)
    with pytest.raises(GeocoderStoppedError, match=f"{cause}.*15 of 20 pools are pending") as stop:
        geocode(project, server.url, TWENTY_POOLS, provider=provider)
    assert statuses(stop.value.links) == {"linked": 5, "pending": 15}
    assert_key_is_nowhere(project, stop.value, caplog)

    server.routes[".*"] = getattr(TOWN, provider)
    server.requests.clear()
    # As in a new process: the HTTP client shuns a failing host for half a minute.
    client._shared_host.cache_clear()
    links = geocode(project, server.url, TWENTY_POOLS, provider=provider)
    assert links["number"].tolist() == [str(number) for number in range(1, 21)]
    assert len(server.requests) == 15


@pytest.mark.parametrize("provider", ["google", "nominatim"])
def test_a_refused_connection_names_the_cause_and_not_the_key(project, caplog, provider):
    caplog.set_level(logging.DEBUG)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}" + f"?key={KEY}" * (provider != "google")
        with pytest.raises(GeocoderStoppedError, match="connection failed") as stop:
            geocode(project, url, TWENTY_POOLS, provider=provider)
    assert statuses(stop.value.links) == {"pending": 20}
    assert_key_is_nowhere(project, stop.value, caplog)


def test_a_silent_server_times_out(project, server):
    released = threading.Event()
    server.routes[".*"] = lambda _request: (released.wait(30), (500, {}, b""))[1]
    with pytest.raises(GeocoderStoppedError, match=r"silent for 0.05 s"):
        geocode(project, server.url, [(0, 0)], timeout_s=0.05, retries=1)
    released.set()


@pytest.mark.parametrize("hiccup", [google_status("UNKNOWN_ERROR"), (502, {}, b""), (500, {}, b"")])
def test_passing_failures_are_retried_and_count_against_the_cap(project, server, hiccup):
    server.routes[".*"] = answering(2, lambda _request: hiccup, TOWN.google)
    assert statuses(geocode(project, server.url, [(0, 0)], max_requests=3)) == {"linked": 1}
    assert statuses(geocode(project, server.url, [(100, 0)], max_requests=3)) == {"pending": 1}
    assert len(server.requests) == 3


def test_google_gets_no_request_until_a_cap_is_set(project, town_server):
    with pytest.raises(GeocoderStoppedError, match=r"20 requests.*\$0\.10.*set max_requests"):
        geocode(project, town_server.url, TWENTY_POOLS, max_requests=None)
    assert town_server.requests == []


def test_the_cap_holds_across_runs_for_thirty_days(project, town_server, caplog, monkeypatch):
    caplog.set_level(logging.INFO, "pool_assets")
    for _ in range(2):
        links = geocode(project, town_server.url, TWENTY_POOLS, max_requests=7)
        assert statuses(links) == {"linked": 7, "pending": 13}
    assert len(town_server.requests) == 7
    assert "20 requests" in caplog.messages[0]
    assert "13 pools are pending" in caplog.messages[1]
    move_clock(monkeypatch, 31)
    geocode(project, town_server.url, TWENTY_POOLS, max_requests=7)
    assert len(town_server.requests) == 14


def test_runs_at_once_keep_one_pace_and_pay_once(project, town_server):
    def run(_):
        return statuses(geocode(project, town_server.url, TWENTY_POOLS, requests_per_second=50))

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(run, range(3))) == [{"linked": 20}] * 3
    assert len(town_server.requests) == 20
    with closing(sqlite3.connect(project.geocoder_file)) as store:
        sent_at = [row[0] for row in store.execute("SELECT sent_at FROM requests")]
    # A floor that a slow machine cannot break.
    assert np.diff(sent_at).min() >= 0.019


def test_a_mark_that_moves_a_metre_is_not_paid_for_again(project, town_server):
    first = geocode(project, town_server.url, [(0, 8)])
    again = geocode(project, town_server.url, [(0.7, 8.7)])
    assert len(town_server.requests) == 1
    assert again["address_id"][0] == first["address_id"][0]


@pytest.mark.parametrize(("provider", "requests"), [("google", 2), ("nominatim", 1)])
def test_googles_answers_expire_whatever_the_setting(
    project, town_server, monkeypatch, provider, requests
):
    geocode(project, town_server.url, [(0, 8)], provider=provider, keep_days=365)
    move_clock(monkeypatch, 29.1)
    forget_expired(project)
    assert (b"Elm Street" in project.geocoder_file.read_bytes()) == (provider != "google")
    geocode(project, town_server.url, [(0, 8)], provider=provider, keep_days=365)
    assert len(town_server.requests) == requests


def test_a_missing_key_names_its_variable(project, town_server, monkeypatch):
    monkeypatch.delenv(google.KEY_VARIABLE)
    with pytest.raises(InputError, match=google.KEY_VARIABLE):
        geocode(project, town_server.url, [(0, 0)])


def test_a_store_from_a_later_release_is_refused(project, town_server):
    geocode(project, town_server.url, [(0, 0)])
    with closing(sqlite3.connect(project.geocoder_file)) as store:
        store.execute("PRAGMA user_version = 99")
    with pytest.raises(FormatVersionError):
        geocode(project, town_server.url, [(0, 0)])


def test_nominatim_has_no_default_server_and_the_public_one_is_spared():
    with pytest.raises(ValidationError, match="nominatim_url"):
        GeocoderSettings(provider="nominatim")
    # Only the settings are read here: nothing is sent.
    public = GeocoderSettings(
        nominatim_url="https://nominatim.openstreetmap.org", requests_per_second=50
    )
    assert Nominatim(public).requests_per_second * 60 == pytest.approx(4)
