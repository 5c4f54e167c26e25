"""The gates that compare an area's delivery with its last, and what they keep for the next."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import geopandas as gpd
import pandas as pd

from pool_assets.addresses.address_lists import read_entries
from pool_assets.delivery.acceptance import apply_acceptance, clear_acceptance
from pool_assets.delivery.collapse import collapse
from pool_assets.delivery.gates import Gate
from pool_assets.delivery.store import (
    FORMAT_VERSION,
    NOTES_NAME,
    Delivery,
    analyst_folder,
    read_notes,
)
from pool_assets.delivery.suppression import Suppression
from pool_assets.delivery.suppression_report import (
    REPORT_NAME,
    emptied_lists,
    emptied_message,
    list_sizes,
    report_rows,
    suppression_gate,
)
from pool_assets.project.errors import InputError
from pool_assets.project.files import atomic_file, write_json
from pool_assets.project.folder import Project
from pool_assets.vectors.write import write_csv

# These name the analyst's files, so they stay out of the manifest and the report.
PRIVATE_CHECKS = ("suppression",)
_POINTS_NAME = "address_points.parquet"


def inspect_lists(
    project: Project, area: str, sources: Sequence[str], columns: Mapping[str, str]
) -> list[str]:
    """A line for each suppression list. One that would stop the delivery is refused."""
    entries = {source: read_entries(source, columns) for source in sources}
    sizes = {source: len(rows) for source, rows in entries.items()}
    if emptied := emptied_lists(sizes, read_notes(project, area).get("list_sizes", {})):
        raise InputError(
            f"{emptied_message(emptied)} If it is rightly empty, take it out of `suppress`."
        )
    return [
        f"{(rows['sure'] & (rows['number'] != '')).sum():,} addresses in {source}"
        for source, rows in entries.items()
    ]


class Safeguards:
    def __init__(
        self,
        project: Project,
        area: str,
        previous: Delivery | None,
        suppression: Suppression,
        pools: pd.DataFrame,
        addresses: gpd.GeoDataFrame | None,
    ) -> None:
        self.project, self.area, self.previous, self.pools = project, area, previous, pools
        self.folder = analyst_folder(project, area)
        points = gpd.GeoSeries() if addresses is None else addresses.geometry
        self.address_points = pd.DataFrame({"lon": points.x, "lat": points.y}, dtype=float)
        hidden = pools[pools["destination"] == "suppressed"]
        self.report = report_rows(suppression, hidden, suppression.pairs(hidden))
        self.list_sizes = list_sizes(suppression, self.report)

    def judge(
        self,
        homes: pd.DataFrame,
        ground: gpd.GeoDataFrame,
        rejected: pd.DataFrame | None,
        facts: Mapping[str, Any],
    ) -> list[Gate]:
        previous, points = self.previous, self.folder / _POINTS_NAME
        earlier = (
            pd.read_parquet(points) if previous and previous.notes and points.exists() else None
        )
        # With no notes, pools that were suppressed show that some list had addresses.
        unnamed = {"": previous.counts["suppressed"] if previous else 0}
        sizes_before = read_notes(self.project, self.area).get("list_sizes", unnamed)
        gates = [
            collapse(
                self.pools,
                homes,
                ground,
                previous,
                address_points=(earlier, self.address_points),
                rejected=rejected,
                facts=facts,
                max_fall_share=self.project.settings().delivery.max_fall_share,
            ),
            suppression_gate(self.list_sizes, self.report, sizes_before, self.folder / REPORT_NAME),
        ]
        return apply_acceptance(self.project, self.area, previous.name if previous else None, gates)

    def remember(self, delivery: str, gates: Sequence[Gate]) -> dict[str, Any]:
        """Write the analyst's files for a finished delivery, and return its notes."""
        if self.list_sizes:
            write_csv(self.report.drop(columns="source"), self.folder / REPORT_NAME)
        else:
            (self.folder / REPORT_NAME).unlink(missing_ok=True)
        with atomic_file(self.folder / _POINTS_NAME) as scratch:
            self.address_points.to_parquet(scratch, index=False)
        notes = {
            "delivery": delivery,
            "list_sizes": self.list_sizes,
            "checks": [asdict(gate) for gate in gates if gate.name in PRIVATE_CHECKS],
        }
        write_json(self.folder / NOTES_NAME, {"format_version": FORMAT_VERSION, **notes})
        clear_acceptance(self.project, self.area)
        return notes
