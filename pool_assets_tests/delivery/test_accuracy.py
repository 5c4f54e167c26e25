"""What a delivery says of its own errors."""

import pytest

from pool_assets.review.entries import Check
from pool_assets.review.missed_pools import estimate_missed
from pool_assets.review.verdicts import VerdictStore


def test_the_error_rate_comes_from_this_lists_scores_and_confirmed_pools_are_certain(strip):
    pools = [
        strip.pool(100, 1, score=0.8, link_confidence=0.9),
        strip.pool(200, 2, score=0.6, link_confidence=1.0, verdict="pool"),
        strip.pool(300, 3, score=0.7, link_confidence=1.0),
        strip.pool(310, 3, score=0.9, link_confidence=0.99),
    ]
    model = {"precision": 0.5, "calibrated": True}
    errors = strip.deliver(*pools, provenance={"model": model}).manifest["estimated_errors"]
    assert strip.latest()["confidence"].tolist() == ["0.72", "1.0", "0.891"]
    assert errors["not_a_pool"] == pytest.approx(0.1)
    assert errors["wrong_row"] == pytest.approx(1 - (0.72 + 1 + 0.891) / 3, abs=1e-4)

    uncalibrated = strip.deliver(*pools, provenance={"model": {"precision": 0.85}})
    assert uncalibrated.manifest["estimated_errors"]["not_a_pool"] == pytest.approx(0.1)
    assert strip.latest()["pool_confidence"].tolist() == ["0.85", "1.0", "0.85"]


def test_missed_pools_are_estimated_from_ground_checked_in_this_imagery(strip):
    origins = ["reviewer" if n in (1, 2, 3, 4, 70) else "model" for n in range(71)]
    pools = [strip.pool(5 + 10 * n, n + 1, origin=origin) for n, origin in enumerate(origins)]
    links, verdicts = strip.links(pools), VerdictStore(strip.project.verdicts_file)
    assert estimate_missed(links, verdicts, strip.box(), "spring") is None

    verdicts.record("reviewer-1", [Check.of("cell", strip.box(0, 200))], imagery="spring")
    assert estimate_missed(links, verdicts, strip.box(), "autumn") is None
    missed = estimate_missed(links, verdicts, strip.box(), "spring")
    # 4 missed to 16 found there, so 12.5 to the 50 found elsewhere, of which one was added.
    assert missed["low"] < missed["pools"] == 11 < missed["high"]
    report = strip.deliver(*pools, missed=missed).folder / "report.html"
    assert f"about 11 ({missed['low']} to {missed['high']})" in report.read_text(encoding="utf-8")
