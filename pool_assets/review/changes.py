"""Reviewers' verdicts on changes. Each is a verdict on a mark, whose reason says what changed."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from pool_assets.project.ground import SAME_POOL_M
from pool_assets.review.edits import Edit, Place
from pool_assets.review.entries import Entry, Mark
from pool_assets.seasons.comparison import BUILT, REMOVED, UNCHANGED, UNCLEAR
from pool_assets.seasons.places import is_near, places_of

Answer = Literal["built", "unchanged", "removed", "not_pool", "unsure"]
_VERDICTS = {BUILT: "pool", UNCHANGED: "pool", REMOVED: "not_pool"}


def edit_for(place: Place, answer: Answer) -> Edit:
    return Edit.model_validate({"place": place, "verdict": _VERDICTS.get(answer, answer)})


def with_change(entries: list[Entry], answer: Answer) -> list[Entry]:
    if answer not in _VERDICTS:
        return entries
    return [replace(each, reason=answer) if isinstance(each, Mark) else each for each in entries]


def change_queue(changes: pd.DataFrame, spots: pd.DataFrame, imagery: str) -> pd.DataFrame:
    """The changes that await a verdict: unclear ones from the likeliest, then the least sure."""
    spots = spots[spots["imagery"] == imagery]
    # That there is a pool now does not say whether there was one before.
    settled = spots[(spots["verdict"] != "pool") | spots["reason"].isin(_VERDICTS)]
    waiting = changes[
        changes["pool_change"].isin([UNCLEAR, BUILT, REMOVED])
        & ~is_near(changes, settled, SAME_POOL_M)
    ]
    chance, is_called = waiting["change_confidence"], waiting["pool_change"] != UNCLEAR
    return waiting.iloc[np.lexsort((chance.where(is_called, -chance), is_called))]


def with_removals(changes: pd.DataFrame, spots: pd.DataFrame) -> pd.DataFrame:
    """The register's changes, with the removals that reviewers confirmed or denied."""
    rejected = spots[spots["verdict"] == "not_pool"]
    where, confirmed = places_of(changes), rejected["reason"] == REMOVED
    filled_in = is_near(where, rejected[confirmed], SAME_POOL_M)
    never_there = is_near(where, rejected[~confirmed], SAME_POOL_M)
    return changes.assign(
        is_removed=(changes["is_removed"] & ~never_there) | filled_in,
        change_confidence=changes["change_confidence"].mask(filled_in, 1.0),
    )
