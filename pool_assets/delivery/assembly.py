"""Turns placed pools into a finished delivery. One area and a merge of several both end here."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import geopandas as gpd
import pandas as pd
import shapely

from pool_assets import __version__, lineage
from pool_assets.delivery import gates
from pool_assets.delivery.accuracy import estimate_change_errors, estimate_errors
from pool_assets.delivery.baseline import baseline, identities, imagery_date
from pool_assets.delivery.changes import CHANGES, compare, keep_first_listed
from pool_assets.delivery.columns import one_line, rounded, select
from pool_assets.delivery.households import gather_homes, in_street_order
from pool_assets.delivery.id_changes import ID_CHANGES_NAME, id_changes
from pool_assets.delivery.mailing import mail_tables
from pool_assets.delivery.properties import gather_properties
from pool_assets.delivery.removed_pools import removed_pools
from pool_assets.delivery.report.page import write_report
from pool_assets.delivery.report.pictures import Artwork, View
from pool_assets.delivery.roll_comparison import RollComparison
from pool_assets.delivery.safeguards import PRIVATE_CHECKS, Safeguards
from pool_assets.delivery.sent import last_sent
from pool_assets.delivery.store import FORMAT_VERSION, MANIFEST_NAME, Delivery, make_latest
from pool_assets.delivery.suppression import Suppression
from pool_assets.delivery.tables import write_tables
from pool_assets.project.errors import InputError, LimitError, PoolAssetsError
from pool_assets.project.files import atomic_folder, file_sha256, write_json
from pool_assets.project.folder import Project
from pool_assets.project.ground import WGS84
from pool_assets.vectors.write import write_csv

# A worksheet holds a little over a million rows.
MOST_POOLS = 1_000_000


@dataclass(frozen=True)
class Draft:
    """What goes into a delivery. `facts` join the manifest; `provenance` stays in the lineage."""

    pools: pd.DataFrame
    suppression: Suppression
    coverage: gpd.GeoDataFrame
    gaps: gpd.GeoDataFrame | None
    boundary: shapely.Geometry
    views: Sequence[View]
    streets: gpd.GeoDataFrame | None
    checks: Sequence[gates.Gate]
    facts: Mapping[str, Any]
    provenance: Mapping[str, Any]
    addresses: gpd.GeoDataFrame | None = None
    rejected: pd.DataFrame | None = None
    # The places at which the register saw a change, each with its `picture_before`.
    changed: pd.DataFrame | None = None
    roll: RollComparison | None = None
    # The gates that rest on the last delivery. A merge's parts have passed them already.
    safeguards: Safeguards | None = None


def check_size(pool_count: int) -> None:
    if pool_count > MOST_POOLS:
        raise LimitError(
            f"A delivery holds up to {MOST_POOLS:,} pools, and this one has {pool_count:,}. "
            "Deliver it as several areas."
        )


def assemble(project: Project, folder: Path, draft: Draft, latest: Delivery | None) -> Delivery:
    """Check, write, record and publish, in that order. The caller holds the area's turn."""
    previous = baseline(project, folder.parent.name, draft.facts, latest)
    pools = _built_since(draft.pools, previous)
    if draft.roll:
        pools["roll_status"] = pools["pool_id"].map(draft.roll.of_pools).astype("str").fillna("")
    draft = replace(draft, pools=pools)
    shown = in_street_order(draft.pools[draft.pools["destination"] != "suppressed"])
    most_rows = max(len(shown), previous.counts["homes"] if previous else 0)
    most_rows += draft.roll.facts["not_seen"] if draft.roll else 0
    with closing(Artwork(draft.views, shown, most_rows)) as artwork:
        return _publish(project, folder, draft, shown, artwork, previous, latest)


def _publish(
    project: Project,
    folder: Path,
    draft: Draft,
    shown: pd.DataFrame,
    artwork: Artwork,
    previous: Delivery | None,
    latest: Delivery | None,
) -> Delivery:
    settings = project.settings().delivery
    homes, changed = gather_homes(draft.pools, settings), draft.changed
    seen_gone = None if changed is None else changed[changed["is_removed"]]
    same_imagery = bool(previous and identities(previous.manifest) == identities(draft.facts))
    homes, dropped = compare(
        homes,
        draft.pools,
        draft.coverage,
        previous,
        draft.suppression,
        folder.name,
        rejected=draft.rejected,
        same_imagery=same_imagery,
        removed=seen_gone,
    )
    if latest and previous and latest.name != previous.name:
        homes = keep_first_listed(homes, latest)
    dropped = dropped.assign(imagery_date=imagery_date(draft.facts))
    mail = mail_tables(rounded(homes), settings.country, settings.crm_columns)
    hidden = draft.pools["destination"] == "suppressed"
    if same_imagery and last_sent(project, folder.parent.name):
        seen_gone = None  # the client has this flight's news already
    removed = removed_pools(dropped, seen_gone, draft.pools, draft.addresses, draft.suppression)
    tables = _tables(shown, homes, dropped) | {"removed": rounded(removed)}
    checks = [
        *draft.checks,
        gates.schema(tables),
        gates.mailable(homes),
        gates.accounting(draft.pools["pool_id"], tables, draft.pools["pool_id"][hidden]),
    ]
    if draft.safeguards:
        checks += draft.safeguards.judge(homes, draft.coverage, draft.rejected, draft.facts)
    gates.enforce(checks)

    manifest = {
        "format_version": FORMAT_VERSION,
        "area": folder.parent.name,
        "delivery": folder.name,
        "previous": previous.name if previous else None,
        "created_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "software": f"pool-assets {__version__}",
        "counts": _counts(tables, mail, int(hidden.sum())),
        "ground_km2": {k: round(v, 4) for k, v in gates.ground_km2(draft.coverage).items()},
        "nearby_m": settings.nearby_m,
        "estimated_errors": estimate_errors(homes, tables["pools"]),
        "estimated_missed": None,
        "roll": draft.roll and draft.roll.facts,
        "estimated_change_error": estimate_change_errors(tables["pools"], removed),
        **draft.facts,
        "checks": [asdict(gate) for gate in checks if gate.name not in PRIVATE_CHECKS],
    }
    try:
        with atomic_folder(folder) as scratch:
            for name, table in mail.items():
                write_csv(table, scratch / name)
            write_csv(id_changes(homes, tables["pools"], previous), scratch / ID_CHANGES_NAME)
            _write(scratch, tables, draft, artwork, manifest)
        # Google's terms limit how long its addresses are kept, and lineage is for ever.
        from_google = draft.pools["address_source"] == "google"
        rows = draft.pools.assign(address=one_line(draft.pools).mask(from_google, ""))
        lineage.record_delivery(project, folder.parent.name, folder.name, rows, draft.provenance)
        # First, or a kill would leave a latest delivery with no notes, which a run makes again.
        notes = draft.safeguards.remember(folder.name, checks) if draft.safeguards else {}
        make_latest(folder)
    except (OSError, InputError) as error:
        raise PoolAssetsError(
            f"The delivery could not be written to {folder.parent}: {error}. Any earlier one "
            "stays. Check the free space and permissions, and run again."
        ) from None
    return Delivery(folder, manifest, reused=False, notes=notes)


def _built_since(pools: pd.DataFrame, previous: Delivery | None) -> pd.DataFrame:
    """A pool built a flight ago is still news to a client who was not sent that flight."""
    then = imagery_date(previous.manifest) if previous else ""
    is_news = (pools["pool_change"] == "unchanged") & (pools["built_after"] >= then) & bool(then)
    return pools.assign(
        pool_change=pools["pool_change"].mask(is_news, "built"),
        change_confidence=pools["change_confidence"].mask(is_news),
    )


def _tables(
    pools: pd.DataFrame, homes: pd.DataFrame, dropped: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    changed = [select(rows, "changes") for rows in (dropped, homes)]
    return {
        "homes": select(homes, "homes"),
        "needs_review": select(pools[pools["destination"] == "needs_review"], "needs_review"),
        "shared": select(gather_properties(pools), "shared"),
        "changes": pd.concat(changed, ignore_index=True),
        "pools": select(pools, "pools"),
    }


def _counts(
    tables: Mapping[str, pd.DataFrame], mail: Mapping[str, pd.DataFrame], suppressed: int
) -> dict[str, int]:
    homes, changes = tables["homes"], tables["changes"]["change"]
    return {
        "pools": len(tables["pools"]) + suppressed,
        "homes": len(homes),
        "mailable": int(homes["mailable"].sum()),
        "pools_at_homes": int(homes["pool_count"].sum()),
        "parcels": tables["pools"]["parcel_key"].replace("", None).nunique(),
        "needs_review": len(tables["needs_review"]),
        "shared": int(tables["shared"]["pool_count"].sum()),
        "shared_properties": len(tables["shared"]),
        "mail": len(mail["mail.csv"]),
        "mail_new": len(mail["mail_new.csv"]),
        "suppressed": suppressed,
        "built": int((tables["pools"]["pool_change"] == "built").sum()),
        "removed": len(tables["removed"]),
        **{change: int((changes == change).sum()) for change in CHANGES},
    }


def _write(
    folder: Path,
    tables: Mapping[str, pd.DataFrame],
    draft: Draft,
    artwork: Artwork,
    manifest: dict[str, Any],
) -> None:
    gaps = [] if draft.gaps is None else draft.gaps.geometry.to_numpy()
    shapes = {
        "boundary": gpd.GeoDataFrame(geometry=[draft.boundary], crs=WGS84),
        "coverage": draft.coverage[["state", "geometry"]],
        "address_gaps": gpd.GeoDataFrame(geometry=gaps, crs=WGS84),
    }
    tables = {**tables, "roll": draft.roll.rows} if draft.roll else tables
    with ThreadPoolExecutor(1) as beside:
        written = beside.submit(write_tables, folder, tables, shapes)
        write_report(
            folder / "report.html",
            tables,
            shapes,
            artwork,
            draft.streets,
            manifest,
            draft.addresses,
            draft.changed if draft.views else None,
        )
        written.result()
    manifest["files"] = {
        file.name: {"bytes": file.stat().st_size, "sha256": file_sha256(file)}
        for file in sorted(folder.iterdir())
    }
    write_json(folder / MANIFEST_NAME, manifest)
    for file in folder.iterdir():
        file.chmod(file.stat().st_mode & ~0o222)
