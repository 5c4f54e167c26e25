"""How often a row of the list is wrong: measured by an audit, or else estimated."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pool_assets.delivery.store import MANIFEST_NAME, open_delivery

# With fewer, even a faultless sample leaves room for one row in five to be wrong.
LEAST_JUDGED = 15


def with_confidence(pools: pd.DataFrame, models: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """Add `pool_confidence` where it is missing, and `confidence`, which covers the house too.

    Scores that are not calibrated are no chances, so the model's validation precision stands in.
    """
    precisions = [model.get("precision") or np.nan for model in models]
    is_calibrated = all(model.get("calibrated") for model in models)
    chance = pools["score"] if is_calibrated else np.min(precisions)
    real = pools["pool_confidence"].fillna(chance).mask(pools["confirmed"], 1.0)
    right = pools["link_confidence"].where(pools["address_id"] != "")
    return pools.assign(pool_confidence=real, confidence=real.fillna(1) * right)


def estimate_errors(homes: pd.DataFrame, pools: pd.DataFrame) -> dict[str, float | None]:
    """The share of the homes that is expected to be wrong, from each row's own chances.

    A delivery with no homes, such as one by parcel, still says how many of its pools are none.
    """
    chances = {
        "wrong_house": homes["link_confidence"],
        "not_a_pool": (homes if len(homes) else pools)["pool_confidence"],
        "wrong_row": homes["confidence"],
    }
    means = {name: chance.mean(skipna=name != "not_a_pool") for name, chance in chances.items()}
    return {name: None if pd.isna(mean) else round(1 - mean, 4) for name, mean in means.items()}


def estimate_change_errors(pools: pd.DataFrame, removed: pd.DataFrame) -> float | None:
    """The share of the pools called built or removed that are not, by the judge's own chances."""
    built = pools[pools["pool_change"] == "built"]
    right = pd.concat([built["change_confidence"], removed["change_confidence"]]).dropna()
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
