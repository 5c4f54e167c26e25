"""What an audit's answers say about the whole delivery."""

import json
from collections.abc import Mapping
from statistics import NormalDist
from typing import Any

import pandas as pd

CONFIDENCE = 0.95


def wilson_interval(right: int, judged: int) -> tuple[float, float]:
    """Unlike the normal interval, this stays honest when nearly every answer is right."""
    z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
    centre = right + z**2 / 2
    spread = z * (right * (judged - right) / judged + z**2 / 4) ** 0.5
    return max((centre - spread) / (judged + z**2), 0), min((centre + spread) / (judged + z**2), 1)


def audit_rates(audit: Mapping[str, Any], answers: pd.DataFrame) -> dict[str, Any]:
    """Rates for "a pool?", then "the right house?" and "a single home?" among real pools.

    `both` is the first two at once. Of all the `answers`, those count that were given on any of
    the area's deliveries with this audit's basis, each pool once.
    """
    sample_size = len(json.loads(audit["sample"]))
    own = answers["audit_id"] == audit["audit_id"]
    answered = int((own & (answers["position"] < sample_size)).sum())
    alike = answers["basis"].isin([audit["basis"], audit["delivery"]])
    answers = answers[own | (alike & (answers["area"] == audit["area"]))]
    answers = answers.drop_duplicates("pool_id", keep="last")
    is_pool = answers["is_pool"]
    house = answers["right_house"][is_pool == "yes"]
    return {
        "audit_id": audit["audit_id"],
        "delivery": audit["delivery"],
        "delivery_rows": audit["delivery_rows"],
        "seed": audit["seed"],
        "sample_size": sample_size,
        "answered": answered,
        "pooled": len(answers),
        "audited_at": max(answers["created_at"], default=None),
        "confidence": CONFIDENCE,
        "pool": _rate(is_pool),
        "house": _rate(house),
        "home": _rate(answers["single_home"][is_pool == "yes"]),
        "both": _rate(answers["right_house"].where(is_pool == "yes", is_pool)),
    }


def _rate(answers: pd.Series) -> dict[str, Any]:
    right, wrong = int((answers == "yes").sum()), int((answers == "no").sum())
    counts = {"right": right, "judged": right + wrong, "unsure": len(answers) - right - wrong}
    if not right + wrong:
        return counts | {"rate": None, "low": None, "high": None}
    low, high = wilson_interval(right, right + wrong)
    return counts | {"rate": right / (right + wrong), "low": low, "high": high}
