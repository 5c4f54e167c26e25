import pandas as pd

from pool_assets.delivery.store import latest_delivery
from pool_assets.pipeline.stages import run_area
from pool_assets.review.entries import LinkChoice


def to_review(project):
    path = latest_delivery(project, "town").folder / "needs_review.csv"
    return pd.read_csv(path, dtype=str, keep_default_na=False).assign(decision="")


def test_a_completed_file_reaches_the_next_delivery_once(delivered, cli, store, tmp_path):
    home = latest_delivery(delivered, "town").read("homes").iloc[0]
    store.record("ana", [LinkChoice(home.pool_id, "no longer there", home.lon, home.lat)])
    run_area(delivered, "town")
    rows = to_review(delivered).sort_values("street", ascending=False, ignore_index=True)
    path = tmp_path / "done.csv"
    rows.to_csv(path)
    assert "No new answers" in cli("links", "import", "town", path).output
    rows.loc[:3, "decision"] = ["OK", "Runner-up", "not a pool", "no address"]
    rows.loc[4, ["number", "street"]] = "12B", "Peñón Way"
    rows.loc[5, "property_type"] = "Non-residential"
    rows.rename(columns=str.upper).to_csv(path, sep=";", encoding="cp1252", index=False)
    assert "typed: 1" in cli("links", "import", "town", path, "--reviewer", "Ana").output

    run_area(delivered, "town")
    pools = latest_delivery(delivered, "town").read("pools").set_index("pool_id")
    pools = pools.reindex(rows["pool_id"][:6]).fillna({"destination": ""})
    assert pools["destination"].tolist() == [
        "homes",
        "homes",
        "",
        "needs_review",
        "homes",
        "shared",
    ]
    assert (pools["number"] + " " + pools["street"]).iloc[[0, 1, 4]].tolist() == [
        f"{rows['number'][0]} {rows['street'][0]}",
        rows["runner_up_address"][1],
        "12B Peñón Way",
    ]
    revision = store.revision()
    assert "No new answers" in cli("links", "import", "town", path).output
    assert store.revision() == revision


def test_an_unclear_file_is_refused_whole(delivered, cli, store, tmp_path):
    rows = to_review(delivered).assign(street="Oak Street", decision="ok")
    rows["number"] = rows.index.astype(str)
    for column, value, cause in [
        ("decision", "no", "decision 'no'"),
        ("property_type", "castle", "property_type 'castle'"),
        ("number", "3-Dec", "has a date"),
        ("street", "", "has no street"),
        ("pool_id", "p0", "in no needs_review.csv"),
        ("pool_id", rows["pool_id"][0], "two different rows"),
    ]:
        edited = rows.copy()
        edited.loc[1, column] = value
        edited.to_csv(tmp_path / "done.csv", index=False)
        assert cause in cli("links", "import", "town", tmp_path / "done.csv").output
    assert store.revision() == 0
