"""Verdicts given on other flights, moved to where the present flight shows their ground."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pool_assets.review.verdicts import VerdictStore
from pool_assets.seasons.alignment import ALIGNED_M, Alignment
from pool_assets.seasons.places import is_near, places_of
from pool_assets.seasons.register import FlightRecord, Register

_PLACED = ("marks", "links", "properties")


@dataclass(frozen=True)
class AlignedVerdicts(VerdictStore):
    """The journal as one flight sees it. What is stored never moves."""

    register: Register
    imagery: str

    def standing(self, table: str, where: str = "TRUE", *parameters: Any) -> pd.DataFrame:
        rows = super().standing(table, where, *parameters)
        if table not in _PLACED or rows.empty or not self._others:
            return rows
        flights, kept = self._flights_of(rows), np.ones(len(rows), bool)
        for flight in (each for each in self._others if (flights == each.imagery).any()):
            on_it = (flights == flight.imagery).to_numpy()
            here = self._alignment(flight.imagery).carry(places_of(rows[on_it]))
            rows.loc[on_it, ["lon", "lat"]] = here
            if table == "marks":
                # That a pool was there says nothing of it once it has been filled in.
                removed = self._removed[self._removed["removed_at"] > flight.position]
                is_pool = (rows["verdict"][on_it] == "pool").to_numpy()
                kept[on_it] = ~(is_pool & is_near(here, removed, ALIGNED_M))
        return rows[kept].reset_index(drop=True)

    def _flights_of(self, rows: pd.DataFrame) -> pd.Series:
        """A verdict that names no imagery was given on the flight of its day."""
        flights = sorted(self._flights, key=lambda flight: flight.recorded_at)
        starts = [flight.recorded_at for flight in flights[1:]]
        of_day = np.searchsorted(starts, rows["created_at"].to_numpy(str))
        names = np.array([flight.imagery for flight in flights])
        return rows["imagery"].mask(rows["imagery"] == "", names[of_day])

    def _alignment(self, imagery: str) -> Alignment:
        if imagery not in self._alignments:
            pools = map(self.register.marked_pools, (imagery, self.imagery))
            self._alignments[imagery] = Alignment.between(*pools)
        return self._alignments[imagery]

    @cached_property
    def _alignments(self) -> dict[str, Alignment]:
        return {}

    @cached_property
    def _flights(self) -> list[FlightRecord]:
        return self.register.flights()

    @cached_property
    def _others(self) -> list[FlightRecord]:
        return [flight for flight in self._flights if flight.imagery != self.imagery]

    @cached_property
    def _removed(self) -> pd.DataFrame:
        columns = ["lon", "lat", "removed_at"]
        return self.register.read("marks", self.imagery, "removed_at IS NOT NULL", columns)
