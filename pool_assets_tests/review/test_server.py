import subprocess
import sys
import threading
import uuid
from contextlib import suppress

import requests
import shapely


def verdict_on(point, verdict="pool", **changes):
    edit = {"place": [point.x, point.y], "verdict": verdict}
    return {"reviewer": "ana", "action_id": uuid.uuid4().hex, "edit": edit} | changes


def test_other_sites_and_oversized_requests_are_refused(area, url, http, store):
    body, edit = verdict_on(area.candidates.geometry[0]), f"{url}/api/areas/town/edit"
    for headers in (
        {"Host": "rebound.example"},
        {"Host": "localhost.example"},
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"},
    ):
        assert http.post(edit, json=body, headers=headers).status_code == 403
        assert http.get(f"{url}/api/overview", headers=headers).status_code == 403
    assert http.post(edit, json=body, headers={"Content-Type": "text/plain"}).status_code == 415
    assert http.post(edit, json=body | {"reviewer": "a" * 300_000}).status_code == 413
    unsized = http.post(edit, data=iter([b"{}"]), headers={"Content-Type": "application/json"})
    assert unsized.status_code == 411
    assert store.revision() == 0
    assert http.post(edit, json=body, headers={"Origin": url}).ok
    assert "default-src 'self'" in http.get(url).headers["Content-Security-Policy"]


def test_bad_requests_get_their_cause_and_save_nothing(area, url, http, store):
    point, api = area.candidates.geometry[0], f"{url}/api/areas"
    for cause, response in {
        "edit.verdict": http.post(f"{api}/town/edit", json=verdict_on(point, "maybe")),
        "reviewer's name": http.post(f"{api}/town/edit", json=verdict_on(point, reviewer=" ")),
        "outside area": http.post(f"{api}/town/edit", json=verdict_on(shapely.Point(0, 0))),
        "no area named": http.get(f"{api}/elsewhere/summary"),
        "no cell": http.get(f"{api}/town/cell?cell=x"),
        "no such tile": http.get(f"{api}/town/tile?z=9&x=-1&y=0"),
        "lon": http.get(f"{api}/town/crop?lon=nan&lat=0"),
    }.items():
        assert response.status_code == 400 and cause in response.json()["error"]
    assert store.revision() == 0


def test_two_tabs_get_different_marks(area, url, http):
    def batch(tab):
        answer = http.post(f"{url}/api/areas/town/next-marks", json={"reviewer": "ana", "tab": tab})
        return [item["score"] for item in answer.json()["items"]]

    ana, ben = batch("ana"), batch("ben")
    assert ana == sorted(ana) and max(ana) < min(ben) and batch("ana") == ana


def test_the_newest_candidates_are_shown_and_an_unseen_model_is_not_checked(
    area, propose, url, http, store
):
    api, cell = f"{url}/api/areas/town", area.cells["cell"][0]
    seen = http.get(f"{api}/cell", params={"cell": cell}).json()["candidates"]
    propose(area.candidates, "pseudo_labels", cycle=2)
    assert http.get(f"{api}/summary").json()["label"] == "Pseudo-labels of cycle 2"
    check = {"reviewer": "ana", "action_id": "0" * 8, "cell": cell, "checked": True}
    assert "new model" in http.post(f"{api}/check", json=check | {"candidates": seen}).text
    assert store.revision() == 0
    propose(area.candidates)
    assert http.get(f"{api}/summary").json()["label"] == "Detections"


def test_a_port_in_use_is_named(url, cli):
    assert "in use" in cli("review", "--port", url.rpartition(":")[2]).output


def test_a_kill_loses_no_acknowledged_verdict(area, store):
    command = [sys.executable, "-m", "pool_assets", "review", "--port", "0"]
    acknowledged, enough = [], threading.Event()

    def review(points):
        with requests.Session() as http, suppress(requests.RequestException):
            http.trust_env = False
            for point in points:
                body = verdict_on(point)
                http.post(f"{url}api/areas/town/edit", json=body).raise_for_status()
                acknowledged.append(body["action_id"])
                if len(acknowledged) >= 10:
                    enough.set()

    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[2]
            points = area.candidates.geometry
            reviewers = [threading.Thread(target=review, args=(points[n::2],)) for n in range(2)]
            for reviewer in reviewers:
                reviewer.start()
            assert enough.wait(120)
        finally:
            server.kill()
    for reviewer in reviewers:
        reviewer.join()
    assert url.startswith("http://127.0.0.1:") and len(acknowledged) < len(points)
    assert set(acknowledged) <= set(store.standing("marks")["action_id"])


def test_a_write_torn_by_a_kill_is_rolled_back(area, url, http, store):
    http.post(f"{url}/api/areas/town/edit", json=verdict_on(area.candidates.geometry[0]))
    torn = (
        "import os, sqlite3, sys; database = sqlite3.connect(sys.argv[1]);"
        "database.execute('PRAGMA cache_size = 1');"
        "database.execute(\"INSERT INTO checks VALUES (1, 1, 'c', zeroblob(999999), 1)\");"
        "os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", torn, store.path], check=True)
    assert store.path.with_name("verdicts.sqlite-journal").exists()
    assert len(store.pool_verdicts()) == 1 and store.checked_ground().empty
