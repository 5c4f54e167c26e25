"""What an area's deliveries say from season to season."""

from pathlib import Path

from pool_assets.review.area import open_review
from pool_assets.review.entries import LinkChoice, Mark
from pool_assets_tests.seasons.flights import YARDS_M, place, yards_of


def test_case_41_changes_outlast_reruns_until_a_delivery_is_sent(suburb, cli):
    first = suburb.run(imagery=suburb.flight(2024, lawn=[1]), **suburb.addresses())
    suburb.say(Mark(*place(*YARDS_M[5]), "pool", was_found=True))
    second = suburb.run(imagery=suburb.flight(2025, (3, 0), lawn=[5]))
    season = {1: ("new", "built"), 5: ("gone", "removed")}
    assert suburb.changes() == season
    dates = suburb.pools().loc[[0, 1], ["imagery_date", "first_seen", "built_after"]]
    assert dates.to_numpy().tolist() == [["2025", "2024", ""], ["2025", "2025", "2024"]]

    suburb.say(Mark(*suburb.pools().loc[0, ["lon", "lat"]], "pool"))
    (suburb.folder / "opt_outs.csv").write_text("number,street\n16,Main St\n")
    (suburb.folder / "flight-2024.tif").unlink()
    third = suburb.run(suppress=["opt_outs.csv"])
    assert (suburb.changes(), third.manifest["previous"]) == (season, first.name)
    assert list(suburb.table("new_addresses.csv")["first_listed"]) == [second.name]
    assert list(suburb.table("mail_new.csv")["Address1"]) == ["2 MAIN ST"]

    assert third.name in cli("sent", "town").output
    assert suburb.run().name == third.name
    suburb.say(Mark(*suburb.pools().loc[2, ["lon", "lat"]], "not_pool"))
    suburb.run()
    assert suburb.changes() == {2: ("gone", "")}


def test_case_43_ids_verdicts_and_choices_hold_when_imagery_and_addresses_move(suburb):
    suburb.run(imagery=suburb.flight(2024), **suburb.addresses())
    pools = suburb.pools()
    suburb.say(Mark(*pools.loc[3, ["lon", "lat"]], "not_pool"))
    suburb.say(Mark(*place(42, 85), "pool"))
    chosen = pools.loc[8, "pool_id"], pools.loc[9, "address_id"], *pools.loc[8, ["lon", "lat"]]
    suburb.say(LinkChoice(*chosen))
    kept = ["pool_id", "household_id", "number", "confirmed"]
    before = suburb.run().read("pools", kept).sort_values("pool_id", ignore_index=True)

    moved = suburb.addresses("MAINE ST", nudge_m=0.5)
    after = suburb.run(imagery=suburb.flight(2025, (-4.2, 4.2)), **moved).read("pools", kept)
    after = after.sort_values("pool_id")
    assert after[kept].to_numpy().tolist() == before[kept].to_numpy().tolist()
    assert suburb.pools().loc[8, "number"] == "10"
    assert suburb.changes() == {8: ("unlisted", "")}
    assert suburb.table("id_changes.csv").empty
    assert (open_review(suburb.project, "town").marks()["verdict"] == "not_pool").sum() == 1


def test_case_44_more_addresses_or_another_model_build_nothing(suburb, cli):
    flights = {"imagery": suburb.flight(2025), "earlier": suburb.flight(2023, (2, 2), lawn=[0])}
    first = suburb.run(**flights, **suburb.addresses(yards=range(12)))
    assert (first.counts["built"], suburb.pools().loc[0, "built_after"]) == (1, "2023")
    assert set(suburb.pools()["first_seen"][1:]) == {"2023"}

    Path(flights["earlier"]).unlink()
    assert cli("model", "use", "open").exit_code == 0
    suburb.run(**suburb.addresses())
    assert suburb.changes() == dict.fromkeys(range(12, 16), ("new", "unchanged"))
    assert list(suburb.pools().query("pool_change == 'built'").index) == [0]


def test_pools_removed_before_a_first_delivery_are_told_until_it_is_sent(suburb, cli):
    def removed(**changes):
        rows = suburb.run(**changes).read("removed")
        return sorted(yards_of(rows["lon"], rows["lat"]))

    flights = {"imagery": suburb.flight(2025, lawn=[0, 15]), "earlier": suburb.flight(2023)}
    assert removed(**flights, **suburb.addresses()) == [0, 15]
    (suburb.folder / "opt_outs.csv").write_text("number,street\n16,Main St\n")
    assert removed(suppress=["opt_outs.csv"]) == [0]
    cli("sent", "town")
    (suburb.folder / "opt_outs.csv").write_text("number,street\n16,Main St\n9,Elm St\n")
    assert removed() == []


def test_a_project_that_has_only_its_deliveries_gets_a_history_and_a_map_of_ids(suburb):
    suburb.run(imagery=suburb.flight(2024, lawn=[1]), **suburb.addresses())
    old, root = suburb.pools()["household_id"].drop(5), suburb.project.root
    for stored in ("register.sqlite", "address_ids/town.parquet"):
        (root / stored).unlink()
    (suburb.project.artefacts.root / "town" / "address_layers" / "current.json").unlink()

    suburb.run(imagery=suburb.flight(2025, (0, 5), lawn=[5]), **suburb.addresses("Main St"))
    assert suburb.changes() == {1: ("new", "built"), 5: ("gone", "removed")}
    assert suburb.pools()["first_seen"].value_counts().to_dict() == {"2024": 14, "2025": 1}
    mapped = suburb.table("id_changes.csv").set_index("old_id")["new_id"]
    assert old.map(mapped).equals(suburb.pools()["household_id"].drop(1))


def test_sent_needs_a_delivery(cli):
    assert "has no delivery yet" in cli("sent", "town").output
