"""Enters an area's flights in the register, each compared with the one before it."""

import logging
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from pool_assets.delivery.baseline import past_deliveries
from pool_assets.delivery.changes import covered_ground
from pool_assets.detector.model import Model
from pool_assets.detector.scan import scan, scan_device
from pool_assets.http.urls import public_url
from pool_assets.imagery import Imagery, open_imagery
from pool_assets.networks.runtime import choose_device
from pool_assets.pipeline.pool_stages import shard_folder
from pool_assets.project.errors import PoolAssetsError
from pool_assets.project.folder import Project
from pool_assets.project.settings.area import anchor_source
from pool_assets.project.settings.imagery import ImagerySettings
from pool_assets.seasons.alignment import places
from pool_assets.seasons.comparison import BUILT, UNCHANGED
from pool_assets.seasons.flights import MARK_COLUMNS, Flight
from pool_assets.seasons.history import (
    HISTORY,
    begin,
    follow,
    keep_judgements,
    without_doubtful_misses,
)
from pool_assets.seasons.register import FlightRecord, Register, flight_before

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FlightHistory:
    project: Project
    area: str
    boundary: shapely.Geometry
    model: Model

    @property
    def register(self) -> Register:
        return Register(self.project.root, self.area)

    def enter(self, flight: Flight, imagery: Imagery, earlier: Imagery | None) -> Flight:
        """The area's present flight with its pools' history. `earlier` is from its settings."""
        if not self.register.flights():
            self._enter_deliveries()
        settings = self.project.settings()
        area, known = settings.area(self.area), self.register.flights()
        last = known[-1].position if known else 0
        record = self._record(imagery, area.imagery, area.reading, last + 1)
        if earlier and (given := area.earlier_flight):
            past = self._record(earlier, *given, record.position - 0.5)
            is_new = all(each.imagery != past.imagery for each in known)
            before = flight_before(known, record)
            if is_new or (before and before.imagery == past.imagery):
                shards = shard_folder(self.project, self.area)
                options: Any = {"boundary": self.boundary, "settings": settings.detector}
                found = scan(earlier, self.model, shard_dir=shards, **options)
                self._follow(past, Flight.of_scan(found, earlier, self.model.hash), None)
        return self._follow(record, flight, earlier)

    def _record(
        self, imagery: Imagery, source: str, reading: ImagerySettings, new_position: float
    ) -> FlightRecord:
        if source == "naip" and imagery.date and not reading.year:
            reading = reading.model_copy(update={"year": int(imagery.date[:4])})
        way = {"imagery": source, "reading": reading.model_dump(mode="json", exclude_defaults=True)}
        has_secret = "://" in source and public_url(source) != source
        facts = imagery.date or "", self.model.hash, {} if has_secret else way
        record = FlightRecord(imagery.identity, new_position, *facts)
        for known in self.register.flights():
            if known.imagery == record.imagery:
                return replace(record, position=known.position, recorded_at=known.recorded_at)
        return record

    def _follow(self, record: FlightRecord, flight: Flight, opened: Imagery | None) -> Flight:
        known, flight = self.register.flights(), begin(flight)
        if before := flight_before(known, record):
            if not (opened and opened.identity == before.imagery):
                opened = self._reopen(before, record)
            earlier = self.register.load(before, opened)
            device = choose_device(scan_device(self.project.settings().detector))
            flight = follow(earlier, flight, record.position, self.model, device)
            if before.source and self.register.read("sightings", before.imagery).empty:
                # That flight was never run, so nobody knows its marks as pools.
                flight = without_doubtful_misses(flight)
            if opened is None:
                log.info("the earlier imagery is gone, so changes are judged from the register")
                if any(each.imagery == record.imagery for each in known):
                    flight = keep_judgements(flight, self.register.load(record))
        self.register.save(record, flight)
        return flight

    def _reopen(self, record: FlightRecord, later: FlightRecord) -> Imagery | None:
        """A flight's imagery, if it is still where it was."""
        if not record.source or _address(record) == _address(later):
            # A service that has a new edition no longer serves the old one.
            return None
        source = anchor_source(record.source["imagery"], self.project.root)
        reading = ImagerySettings(**record.source["reading"])
        # An area with no boundary of its own opens its imagery with none.
        for bounds in (self.boundary.bounds, None):
            with suppress(PoolAssetsError, OSError):
                imagery = open_imagery(source, reading, bounds=bounds, cache_dir=self.project.cache)
                if imagery.identity == record.imagery:
                    return imagery
        return None

    def _enter_deliveries(self) -> None:
        """The flights that were delivered before the project had a register. None has pictures."""
        by_flight = {
            delivery.manifest["imagery"][0]["identity"]: delivery
            for delivery in [*past_deliveries(self.project, self.area)][::-1]
            if delivery.is_whole
        }
        earlier = None
        for position, (identity, delivery) in enumerate(by_flight.items()):
            facts, pools = delivery.manifest, delivery.read("pools")
            date, model_hash = facts["imagery"][0]["date"] or "", facts["models"][0]["hash"] or ""
            blanks = {"score": 1.0, "type": "", "condition": ""}
            marks = pd.DataFrame(pools).reindex(columns=MARK_COLUMNS).astype(object).fillna(blanks)
            marks = marks.astype(dict.fromkeys(MARK_COLUMNS[:4], float)).assign(is_pool=True)
            ground = covered_ground(delivery.read("coverage"))
            flight = begin(Flight(marks, ground, None, model_hash, date))
            if earlier:
                flight = follow(earlier, flight, position, self.model, "cpu")
            record = FlightRecord(identity, position, date, model_hash, {}, facts["created_at"])
            self.register.save(record, earlier := flight)


def _address(record: FlightRecord) -> tuple[Any, ...]:
    reading = record.source.get("reading", {})
    return record.source.get("imagery"), reading.get("year"), reading.get("layer")


def dated_pools(
    pools: gpd.GeoDataFrame, register: Register, imagery: Imagery, spots: pd.DataFrame
) -> gpd.GeoDataFrame:
    """Pools with their IDs, each with its history as reviewers left it, which the register keeps.

    `spots` are the verdicts that were given on this flight.
    """
    here = Flight(pools, shapely.Polygon(), imagery, "", imagery.date or "")
    dates = pd.Series(here.dates_at(places(pools.geometry.x, pools.geometry.y)), pools.index)
    pools = pools.assign(imagery_date=dates, is_marked=pools["is_marked"].eq(True))
    pools["first_seen"] = pools["first_seen"].astype(object).fillna(dates)
    pools = pools.fillna(HISTORY)

    flights = register.flights()
    now = next((flight for flight in flights if flight.imagery == imagery.identity), None)
    if before := now and flight_before(flights, now):
        listed = register.read("sightings", before.imagery).set_index("pool_id")
        was_listed = pools["pool_id"].isin(listed.index)
        for name in ("first_seen", "built_after"):
            pools.loc[was_listed, name] = listed[name][pools["pool_id"][was_listed]].to_numpy()
        if before.date != imagery.date or not before.date:
            # A reviewer added it on that flight, where the model saw nothing.
            was_added = was_listed & (pools["pool_change"] == BUILT)
            pools.loc[was_added, ["pool_change", "change_confidence"]] = UNCHANGED, np.nan
        said = pools["verdict_id"].map(spots.set_index("verdict_id")["reason"])
        built, unchanged = said == BUILT, said == UNCHANGED
        pools.loc[built, "built_after"] = before.date
        pools.loc[built, "first_seen"] = dates[built]
        pools.loc[unchanged & ~was_listed, ["first_seen", "built_after"]] = before.date, ""
        pools["pool_change"] = pools["pool_change"].mask(built | unchanged, said)
        pools.loc[built | unchanged, "change_confidence"] = 1.0
    texts = ["imagery_date", *(name for name, blank in HISTORY.items() if blank == "")]
    pools = pools.astype(dict.fromkeys(texts, str))
    register.save_sightings(
        imagery.identity, pools.assign(lon=pools.geometry.x, lat=pools.geometry.y)
    )
    return pools
