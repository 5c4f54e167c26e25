"""Where the errors lie: by overlap, by size, by any attribute, and among several models."""

from collections.abc import Mapping, Sequence
from itertools import combinations, pairwise
from typing import Any

import numpy as np
import pandas as pd

from pool_assets.evaluation.comparison import SIZE_COLUMN, Comparison, numbers_in
from pool_assets.project.errors import InputError, LimitError
from pool_assets.vectors.names import find_column, find_columns, listed

SPLIT_IOUS = (0.25, 0.5, 0.75)
CURVE_IOUS = tuple(step / 20 for step in range(20))
SIZE_EDGES = {"m²": (25, 50, 100, 200, 400), "px²": (250, 500, 1000, 2000, 4000)}
LOOK_ANGLE_COLUMNS = ("look_angle", "off_nadir", "off_nadir_angle", "nadir")
LOOK_ANGLE_CLASSES = ("up to 25°", "26–40°", "above 40°")
FEW_NUMBERS = 8
MAX_CLASSES = 2000
UNKNOWN = "unknown"

Edges = Sequence[float] | None


def analyse(comparisons: Sequence[Comparison], by: Mapping[str, Edges] = {}) -> dict[str, Any]:
    """The error analysis of one or more models on the same truth, as JSON.

    `by` names attributes of the truth, each with the edges of its classes if it has any.
    """
    first = comparisons[0]
    strata = {"all": pd.Series("all", first.truth.index, "category")}
    if first.truth[SIZE_COLUMN].any():
        unit = "px²" if first.in_pixels else "m²"
        strata[f"size ({unit})"] = _classes(first.truth[SIZE_COLUMN], SIZE_EDGES[unit])
    for name in find_columns(list(first.truth.columns), LOOK_ANGLE_COLUMNS)[:1]:
        by = {name: None, **by}
    for name, edges in by.items():
        strata[name] = _classes(_attribute(first.truth, name), edges)
    return {
        "rule": first.rule,
        "models": [_analyse_one(comparison, strata) for comparison in comparisons],
        "agreement": _agreement(comparisons) if len(comparisons) > 1 else None,
    }


def _analyse_one(comparison: Comparison, strata: Mapping[str, pd.Series]) -> dict[str, Any]:
    overlaps = comparison.overlaps
    found_at: dict[float | None, np.ndarray] = {None: comparison.score.claimed}
    curve, touched = [], comparison.score.claimed
    if overlaps is not None:
        scores = {iou: overlaps.claim(iou) for iou in CURVE_IOUS}
        curve = [{"iou": iou, "recall": score.recall} for iou, score in scores.items()]
        found_at = {iou: scores[iou].claimed for iou in SPLIT_IOUS}
        touched = overlaps.best_iou() > 0
    return {
        "name": comparison.name,
        **comparison.summary(),
        "recall_by_iou": curve,
        "strata": {
            name: [
                row
                for iou, claimed in found_at.items()
                for row in _split(classes, claimed, touched, iou)
            ]
            for name, classes in strata.items()
        },
    }


def _split(
    classes: pd.Series, claimed: np.ndarray, touched: np.ndarray, iou: float | None
) -> list[dict[str, Any]]:
    outcomes = pd.DataFrame(
        {"found": claimed, "low_overlap": touched & ~claimed, "missed": ~touched}, classes.index
    )
    counts = outcomes.groupby(classes, observed=True).sum()
    return [{"class": name, "iou": iou, **row} for name, row in counts.to_dict("index").items()]


def _attribute(truth: pd.DataFrame, name: str) -> pd.Series:
    columns = list(truth.columns.drop("geometry"))
    if (column := find_column(columns, [name])) is None:
        raise InputError(f"The truth has no '{name}'. Give --by one of {listed(columns)}.")
    return truth[column]


def _classes(values: pd.Series, edges: Edges) -> pd.Series:
    """Ordered classes: the given ones, those of look angle, quartiles, or the values themselves."""
    values = values.mask(values.astype(str).str.strip() == "")
    numbers = pd.Series(numbers_in(values), values.index)
    numeric = numbers.notna().equals(values.notna())
    if edges and not numeric:
        raise InputError(f"'{values.name}' is not all numbers, so give it without class edges.")
    if not edges and numeric and find_column([str(values.name)], LOOK_ANGLE_COLUMNS):
        classes = pd.cut(numbers.abs().round(), [-1, 25, 40, np.inf], labels=LOOK_ANGLE_CLASSES)
    elif edges or (numeric and numbers.nunique() > FEW_NUMBERS):
        cuts = sorted(
            set(edges or (float(f"{q:.3g}") for q in numbers.quantile([0.25, 0.5, 0.75])))
        )
        between = [f"{low:g}–{high:g}" for low, high in pairwise(cuts)]
        labels = [f"up to {cuts[0]:g}", *between, f"above {cuts[-1]:g}"]
        classes = pd.cut(numbers, [-np.inf, *cuts, np.inf], labels=labels)
    elif values.nunique() > MAX_CLASSES:
        raise LimitError(
            f"'{values.name}' has over {MAX_CLASSES} values. Split by an attribute with fewer."
        )
    else:
        classes = values.astype("category").cat.rename_categories(str)
    names = [*classes.cat.categories.drop(UNKNOWN, errors="ignore"), UNKNOWN]
    return classes.cat.set_categories(names).fillna(UNKNOWN)


def _agreement(comparisons: Sequence[Comparison]) -> dict[str, Any]:
    votes = np.sum([comparison.score.claimed for comparison in comparisons], axis=0)
    pairs = []
    for one, other in combinations(comparisons, 2):
        both = int((one.score.claimed & other.score.claimed).sum())
        only_one, only_other = one.score.tp - both, other.score.tp - both
        pairs.append(
            {
                "first": one.name,
                "second": other.name,
                "both": both,
                "only_first": only_one,
                "only_second": only_other,
                "jaccard": both / max(both + only_one + only_other, 1),
            }
        )
    return {"found_by": np.bincount(votes, minlength=len(comparisons) + 1).tolist(), "pairs": pairs}
