import json

import pytest
from scipy.stats import binomtest

from pool_assets.delivery.store import latest_delivery
from pool_assets.review.audit import current_audit, sampled_rows
from pool_assets.review.entries import AuditAnswer
from pool_assets.review.rates import wilson_interval


@pytest.mark.parametrize(("right", "judged"), [(0, 5), (1, 1), (96, 100), (100, 100)])
def test_the_interval_is_wilsons(right, judged):
    expected = binomtest(right, judged).proportion_ci(method="wilson")
    assert wilson_interval(right, judged) == pytest.approx(tuple(expected))


def test_a_seed_fixes_the_sample_and_a_larger_one_extends_it(delivered, cli, store):
    def draw(size, seed):
        cli("audit", "town", "--draw", size, "--seed", seed)
        return sampled_rows(delivered, current_audit(store, "town"))["pool_id"].tolist()

    assert draw(5, seed=1) == draw(8, seed=1)[:5] != draw(5, seed=2)
    homes = latest_delivery(delivered, "town").read("homes")
    assert sorted(draw(5000, seed=1)) == sorted(homes["pool_id"])


def test_the_command_reports_both_rates(delivered, cli, store):
    assert "has not been audited" in cli("audit", "town").output
    assert "0 of 8" in cli("audit", "town", "--draw", 8).output
    assert store.audit_result("town") is None
    audit_id = current_audit(store, "town")["audit_id"]
    answers = [("yes", "yes")] * 3 + [("yes", "no"), ("no", "unsure"), ("unsure", "unsure")]
    store.record("ana", [AuditAnswer(audit_id, n, *answer) for n, answer in enumerate(answers)])
    output = cli("audit", "town").output
    assert "80.0%  95% interval 37.6% to 96.4%  (4 of 5; 1 could not be told)" in output
    result = json.loads(cli("audit", "town", "--json").output)
    assert [result[key]["rate"] for key in ("pool", "house", "both")] == [0.8, 0.75, 0.6]
    assert "quotes no rate" in output and store.audit_result("town") is None


def test_without_a_delivery_it_says_what_to_run(area, cli):
    assert "pool-assets run town" in cli("audit", "town", "--draw", 8).output
