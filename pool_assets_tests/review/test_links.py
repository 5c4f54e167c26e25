import pandas as pd

from pool_assets.delivery.store import latest_delivery
from pool_assets.pipeline.stages import run_area
from pool_assets.review.entries import LinkChoice, Mark
from pool_assets.review.links import links_to_settle


def addresses_of(project):
    return pd.read_csv(project.root / "addresses.csv", dtype=str)


def use_addresses(project, addresses):
    addresses.to_csv(project.root / "addresses.csv", index=False)
    run_area(project, "town")


def test_held_back_and_lapsed_links_wait_until_they_are_settled(delivered, store):
    homes = latest_delivery(delivered, "town").read("homes").sort_values("lon")
    twin, far, lapsing = (homes.iloc[row] for row in (0, -1, len(homes) // 2))
    store.record("ana", [LinkChoice(lapsing.pool_id, "no longer there", lapsing.lon, lapsing.lat)])
    addresses = addresses_of(delivered)
    renamed = (addresses["NUMBER"] == far.number) & (addresses["STREET"] == far.street)
    addresses.loc[renamed, ["NUMBER", "STREET", "POSTCODE"]] = twin[
        ["number", "street", "postcode"]
    ].tolist()
    use_addresses(delivered, addresses)

    waiting = links_to_settle(delivered, "town").set_index("pool_id")
    assert waiting.loc[twin.pool_id, "link_status"] == "linked"
    assert "no longer" in waiting.loc[lapsing.pool_id, "review_reason"]
    assert (waiting["review_reason"] != "").all() and waiting["urgency"].is_monotonic_increasing

    choices = [LinkChoice(h.pool_id, h.household_id, h.lon, h.lat) for h in (twin, lapsing)]
    store.record("ana", [*choices, Mark(far.lon, far.lat, "not_pool")])
    settled = set(waiting.index) - set(links_to_settle(delivered, "town")["pool_id"])
    assert settled == {twin.pool_id, far.pool_id, lapsing.pool_id}
