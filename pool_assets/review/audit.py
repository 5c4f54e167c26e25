"""A seeded random sample of a delivery, for measuring how many of its rows are right."""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pool_assets.delivery.store import latest_delivery, open_delivery
from pool_assets.project.errors import InputError
from pool_assets.project.files import fingerprint
from pool_assets.project.folder import Project
from pool_assets.review.entries import AuditSample
from pool_assets.review.rates import audit_rates
from pool_assets.review.verdicts import VerdictStore

_SAMPLED = ["pool_id", "number", "street", "unit", "lon", "lat", "address_lon", "address_lat"]


def draw_audit(
    project: Project, area: str, reviewer: str, *, size: int, seed: int, **details: Any
) -> None:
    """Start an audit of the latest delivery, or extend the one that has this seed.

    The rows come in random order, so an audit that stops early is still a random sample, and
    a larger one with the same seed keeps the answers given so far. That holds through later
    deliveries, until their imagery, model or address data change.
    """
    store, delivery = VerdictStore(project.verdicts_file), latest_delivery(project, area)
    if delivery is None:
        raise InputError(f"Area '{area}' has no delivery to audit. Run: pool-assets run {area}")
    basis = delivery.manifest["basis"]
    for name in store.standing("audits", "area = ? AND seed = ?", area, seed)["delivery"].unique():
        folder = project.deliveries / area / name
        if folder.exists() and (audited := open_delivery(folder)).manifest["basis"] == basis:
            delivery = audited
    pool_ids = sorted(_homes(delivery.folder).index)
    if not pool_ids:
        raise InputError(f"The latest delivery of '{area}' has no rows, so none can be audited.")
    audit_id = fingerprint(area, delivery.name, seed)
    # The seed alone could draw, from the next delivery, the very rows that this audit got mended.
    sample = np.random.default_rng(int(audit_id, 16)).permutation(pool_ids)[:size].tolist()
    entry = AuditSample(
        audit_id, area, delivery.name, len(pool_ids), seed, json.dumps(sample), basis
    )
    store.record(reviewer, [entry], source="audit", **details)


def current_audit(store: VerdictStore, area: str) -> dict[str, Any] | None:
    """The audit drawn last."""
    audits = store.standing("audits", "area = ?", area).to_dict("records")
    return audits[-1] if audits else None


def sampled_rows(project: Project, audit: dict[str, Any]) -> pd.DataFrame:
    """An audit's rows as they were delivered, indexed by their position in the sample."""
    folder = project.deliveries / audit["area"] / audit["delivery"]
    if not folder.exists():
        raise InputError(
            f"The audited delivery, {folder}, is gone. "
            f"Run: pool-assets audit {audit['area']} --draw 100"
        )
    return _homes(folder).loc[json.loads(audit["sample"])].reset_index()


@lru_cache(maxsize=2)
def _homes(folder: Path) -> pd.DataFrame:
    return open_delivery(folder).read("homes", _SAMPLED)[_SAMPLED].set_index("pool_id")


def result_so_far(store: VerdictStore, area: str) -> dict[str, Any] | None:
    """The rates of the audit drawn last, although it may have no answers yet."""
    drawn = current_audit(store, area)
    return drawn and audit_rates(drawn, store.audited_pools())
