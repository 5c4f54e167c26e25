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
    """Rates for "a pool?", for "the right house?" among real pools, and for both at once."""
    sample_size = len(json.loads(audit["sample"]))
    answers = answers[answers["position"] < sample_size]
    is_pool = answers["is_pool"]
    house = answers["right_house"][is_pool == "yes"]
    return {
        "audit_id": audit["audit_id"],
        "delivery": audit["delivery"],
        "delivery_rows": audit["delivery_rows"],
        "seed": audit["seed"],
        "sample_size": sample_size,
        "answered": len(answers),
        "audited_at": max(answers["created_at"], default=None),
        "confidence": CONFIDENCE,
        "pool": _rate(is_pool),
        "house": _rate(house),
        "both": _rate(answers["right_house"].where(is_pool == "yes", is_pool)),
    }


def _rate(answers: pd.Series) -> dict[str, Any]:
    right, wrong = int((answers == "yes").sum()), int((answers == "no").sum())
    counts = {"right": right, "judged": right + wrong, "unsure": len(answers) - right - wrong}
    if not right + wrong:
        return counts | {"rate": None, "low": None, "high": None}
    low, high = wilson_interval(right, right + wrong)
    return counts | {"rate": right / (right + wrong), "low": low, "high": high}
