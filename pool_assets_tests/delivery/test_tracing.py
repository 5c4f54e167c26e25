"""`pool-assets lineage`, and the example queries of the manual, on real deliveries."""

import json
import re
from pathlib import Path

import duckdb

from pool_assets import lineage
from pool_assets.review.entries import Mark
from pool_assets.review.verdicts import VerdictStore

MANUAL = Path(__file__).parents[2] / "docs" / "lineage.md"


def test_a_row_traces_to_its_source_verdict_checkpoints_labels_and_imagery(strip, cli):
    pool, spa = strip.pool(10, 7), strip.pool(20, 7, score=float("nan"), origin="reviewer")
    verdicts = VerdictStore(strip.project.verdicts_file)
    verdicts.record("reviewer-1", [Mark(pool["lon"], pool["lat"], "pool")])
    pool |= {"verdict": "pool", "verdict_id": str(verdicts.pool_verdicts()["verdict_id"].iloc[0])}
    lineage.record_model(strip.project, "c0ffee", name="cycle_2", parent_hash="5eed")
    lineage.record_model(strip.project, "5eed", name="starter", labels=["Cannes", "Redlands"])
    first = strip.deliver(pool, spa, strip.pool(50, 9), strip.pool(90, 3, address_source="google"))
    second = strip.deliver(pool, spa)

    text = cli("lineage", pool["pool_id"]).output
    for fact in (
        f"east/{second.name}, also in 1 earlier",
        "7 Main Street Redlands CA 92373",
        "record a7 of town.csv",
        "by reviewer-1",
        "score 0.900",
        "cycle_2 (c0ffee), threshold 0.5",
        "pools 200",
        "starter (5eed)",
        "Cannes; Redlands",
        "strip.tif",
    ):
        assert fact in text
    household = json.loads(cli("lineage", " A7", "--json").output)
    assert [origin["detection"]["score"] for origin in household] == [0.9, None]
    assert household[0]["imagery"]["signature"] == strip.imagery.signature
    assert f"{first.name}, no longer in the latest" in cli("lineage", "a9").output
    assert "3 Main" not in cli("lineage", "a3", "--json").output
    for unknown in ("", "' OR 1=1 --"):
        assert "has a pool or household with the ID" in cli("lineage", unknown).output


def test_a_row_is_found_by_its_address_however_that_is_typed(strip, cli):
    strip.deliver(
        strip.pool(10, 7, street="North Fifth Street"),
        strip.pool(100, 70, street="North Fifth Street"),
        strip.pool(200, 7, street="North Fifth Street", city="Yucaipa", address_id="b"),
        strip.pool(300, 9, unit="Apt 2"),
        strip.pool(400, 9, unit="Apt 3", address_id="c"),
    )

    def found(*words):
        return [origin["pool_id"] for origin in json.loads(cli("lineage", *words, "--json").output)]

    assert found("7", "n", "5th", "st") == ["p10-100", "p200-100"]
    assert found("7 N. 5th St, Yucaipa, CA") == ["p200-100"]
    assert found("9 MAIN ST #3") == ["p400-100"]
    assert "ID or address '7 Main St'" in cli("lineage", "7 Main St").output


def test_the_manual_names_every_column_and_its_queries_answer(strip):
    project = strip.project
    tiles = project.artefacts.build("imagery_tiles", "east", lambda _: {})
    found = project.artefacts.build("detections", "east", lambda _: {"pools": 1}, parents=[tiles])
    lineage.record_run(project, "r", job="deliver_area", area="east", status="succeeded")
    trained = project.artefacts.build("checkpoint", "_training", lambda _: {"f1": 0.9})
    lineage.record_model(project, trained.fingerprint, name="cycle_2")
    for artefact in (tiles, found, trained):
        lineage.record_artefact(project, artefact, "r")
    strip.deliver(strip.pool(10, 7))

    manual = MANUAL.read_text(encoding="utf-8")
    queries = re.findall(r"```sql\n(.*?)```", manual, re.DOTALL)
    assert len(queries) >= 4
    with duckdb.connect(project.lineage_file, read_only=True) as connection:
        for query in queries:
            assert connection.execute(query).fetchall(), query
        columns = "SELECT table_name, column_name FROM duckdb_columns() WHERE NOT internal"
        for table, column in connection.execute(columns).fetchall():
            assert re.search(rf"^\| `{table}` .*`{column}`", manual, re.MULTILINE), (table, column)
