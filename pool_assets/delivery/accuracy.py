"""How often a row of the list is wrong: measured by an audit, or else estimated."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from pool_assets.delivery.store import MANIFEST_NAME, open_delivery

# A rate from fewer answers says nothing.
LEAST_JUDGED = 15


def estimate_errors(homes: pd.DataFrame, precision: float | None) -> dict[str, float | None]:
    """From the links' confidences, and the model's precision on its own validation ground."""
    if homes.empty:
        return {"wrong_house": None, "not_a_pool": None, "wrong_row": None}
    right = homes["link_confidence"]
    real = homes["confirmed"].astype(float).clip(lower=precision or 1.0)
    return {
        "wrong_house": round(1 - right.mean(), 4),
        "not_a_pool": round(1 - real.mean(), 4) if precision else None,
        "wrong_row": round(1 - (right * real).mean(), 4),
    }


def estimate_change_errors(pools: pd.DataFrame, dropped: pd.DataFrame) -> float | None:
    """The share of the pools called built or removed that are not, by the judge's own chances."""
    rows = pd.concat([table[["pool_change", "change_confidence"]] for table in (pools, dropped)])
    right = rows["change_confidence"][rows["pool_change"].isin(["built", "removed"])].dropna()
    return round(1 - float(right.mean()), 4) if len(right) else None


def audited_errors(
    audit: Mapping[str, Any] | None, deliveries: Path, basis: str
) -> dict[str, Any] | None:
    """An audit's result, if the list that it sampled had the same `basis` as this one."""
    if not audit or audit["both"]["judged"] < LEAST_JUDGED:
        return None
    folder = deliveries / audit["delivery"]
    if not (folder / MANIFEST_NAME).exists() or open_delivery(folder).manifest["basis"] != basis:
        return None

    def wrong(question: str) -> dict[str, Any] | None:
        right = audit.get(question)
        if not right or right["judged"] < LEAST_JUDGED:
            return None
        shares = {"rate": 1 - right["rate"], "low": 1 - right["high"], "high": 1 - right["low"]}
        return {"judged": right["judged"]} | {k: round(v, 4) for k, v in shares.items()}

    return {
        **{name: audit[name] for name in ("delivery", "audited_at", "sample_size", "confidence")},
        "wrong_house": wrong("house"),
        "not_a_pool": wrong("pool"),
        "not_a_home": wrong("home"),
        "wrong_row": wrong("both"),
    }
