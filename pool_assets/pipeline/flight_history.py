"""Enters an area's flights in the register, each compared with the one before it."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd
import shapely

from pool_assets.delivery.baseline import past_deliveries
from pool_assets.delivery.changes import covered_ground
from pool_assets.delivery.store import Delivery
from pool_assets.detector.model import Model
from pool_assets.detector.scan import scan, scan_device
from pool_assets.http.urls import public_url
from pool_assets.imagery import Imagery, open_imagery
from pool_assets.networks.runtime import choose_device
from pool_assets.pipeline.pool_stages import shard_folder
from pool_assets.project.artefacts import RECORD_NAME
from pool_assets.project.errors import PoolAssetsError
from pool_assets.project.files import read_json
from pool_assets.project.folder import Project
from pool_assets.project.settings.area import anchor_source
from pool_assets.project.settings.imagery import ImagerySettings
from pool_assets.seasons.flights import MARK_COLUMNS, Flight, is_before
from pool_assets.seasons.ground import cells_round
from pool_assets.seasons.history import as_reviewed, begin, follow, look_back
from pool_assets.seasons.judge import PairJudge
from pool_assets.seasons.places import places_of
from pool_assets.seasons.register import FlightRecord, Register, flights_until


@dataclass(frozen=True)
class FlightHistory:
    project: Project
    area: str
    boundary: shapely.Geometry
    searched: shapely.Geometry
    model: Model
    _opened: dict[str, Imagery | None] = field(default_factory=dict)
    _opening: Lock = field(default_factory=Lock)

    @property
    def register(self) -> Register:
        return Register(self.project.root, self.area)

    def enter(self, flight: Flight, imagery: Imagery, earlier: Imagery | None) -> Flight:
        """The area's present flight with its pools' history. `earlier` is from its settings."""
        settings, register = self.project.settings(), self.register
        area = settings.area(self.area)
        records = {record.imagery: record for record in register.flights()}
        scans = self._delivered(records)
        last = max((record.position for record in records.values()), default=0)
        present = self._record(records, imagery, area.imagery, area.reading, last + 1)
        scans[imagery.identity] = self._kept(flight, imagery)
        if earlier and (given := area.earlier_flight):
            is_new = earlier.identity not in records
            past = self._record(records, earlier, *given, present.position - 0.5)
            if is_new or past in flights_until(records.values(), imagery.identity)[-2:]:
                options: Any = {"boundary": self.searched, "settings": settings.detector}
                shards = shard_folder(self.project, self.area)
                found = scan(earlier, self.model, shard_dir=shards, **options)
                scans[earlier.identity] = self._kept(Flight.of_scan(found, earlier), earlier)

        # A flight that arrives out of order changes the history of every flight after it.
        flights, is_stale = flights_until(records.values(), imagery.identity), False
        for number, record in enumerate(flights):
            follows = flights[number - 1].imagery if number else ""
            is_stale |= record.imagery in scans or record.follows not in (follows, None)
            if is_stale:
                flight = (
                    scans.pop(record.imagery) if record.imagery in scans else self._load(record)
                )
                flight = self._followed(begin(flight), record, flights[:number])
                register.save(replace(record, follows=follows), flight)
        for identity, later in scans.items():
            register.save(replace(records[identity], follows=""), begin(later))
        return flight

    @cached_property
    def _judge(self) -> PairJudge:
        return PairJudge(self.model, choose_device(scan_device(self.project.settings().detector)))

    def _followed(self, flight: Flight, record: FlightRecord, past: list[FlightRecord]) -> Flight:
        for before in reversed(past):
            earlier, sightings = self._load(before), self.register.read("sightings", before.imagery)
            if len(sightings):
                earlier = as_reviewed(earlier, sightings)
            if before is past[-1]:
                was_listed = bool(len(sightings)) or not before.model_hash
                flight = follow(earlier, flight, record.position, self._judge, was_listed)
            else:
                flight = look_back(earlier, flight, self._judge)
        return flight

    def _kept(self, flight: Flight, imagery: Imagery) -> Flight:
        """Keep the ground round every mark, which is where the next pools will mostly be built."""
        self.register.keep_ground(imagery, np.unique(cells_round(places_of(flight.marks))))
        self._opened[imagery.identity] = imagery
        pictures = partial(self.register.pictures, imagery.identity, lambda: imagery)
        return replace(flight, pictures=pictures)

    def _load(self, record: FlightRecord) -> Flight:
        return self.register.load(record, partial(self._reopen, record))

    def _record(
        self,
        records: dict[str, FlightRecord],
        imagery: Imagery,
        source: str,
        reading: ImagerySettings,
        new_position: float,
    ) -> FlightRecord:
        """Add a flight to `records`. One that is there already keeps its place."""
        if source == "naip" and imagery.date and not reading.year:
            reading = reading.model_copy(update={"year": int(imagery.date[:4])})
        way = {"imagery": source, "reading": reading.model_dump(mode="json", exclude_defaults=True)}
        has_secret = "://" in source and public_url(source) != source
        known = records.values()
        if later := [each.position for each in known if is_before(imagery.date or "", each.date)]:
            sooner = [each.position for each in known if each.position < min(later)]
            new_position = (min(later) + max(sooner, default=min(later) - 1)) / 2
        record = replace(
            records.get(imagery.identity) or FlightRecord(imagery.identity, new_position),
            date=imagery.date or "",
            model_hash=self.model.hash,
            source={} if has_secret else way,
        )
        for other in known:
            if other.imagery != record.imagery and _address(other) == _address(record):
                # A service that has a new edition no longer serves the old one.
                self._opened[other.imagery] = None
        records[record.imagery] = record
        return record

    def _reopen(self, record: FlightRecord) -> Imagery | None:
        """A flight's imagery, if it is still where it was."""
        with self._opening:
            if record.source and record.imagery not in self._opened:
                self._opened[record.imagery] = self._open(record)
        return self._opened.get(record.imagery)

    def _open(self, record: FlightRecord) -> Imagery | None:
        source = anchor_source(record.source["imagery"], self.project.root)
        reading = ImagerySettings(**record.source["reading"])
        # An area with no boundary of its own opens its imagery with none.
        for bounds in (self.boundary.bounds, None):
            with suppress(PoolAssetsError, OSError):
                found = open_imagery(source, reading, bounds=bounds, cache_dir=self.project.cache)
                if found.identity == record.imagery:
                    return found
        return None

    def _delivered(self, records: dict[str, FlightRecord]) -> dict[str, Flight]:
        """The flights that were delivered before the project had a register, added to `records`."""
        by_flight = {
            delivery.manifest["imagery"][0]["identity"]: delivery
            for delivery in [*past_deliveries(self.project, self.area)][::-1]
            if delivery.is_whole and delivery.manifest["imagery"][0]["identity"] not in records
        }
        flights = {}
        for position, (identity, delivery) in enumerate(by_flight.items()):
            date, made_at = delivery.manifest["imagery"][0]["date"], delivery.manifest["created_at"]
            record = FlightRecord(identity, position, date or "", "", self._way(delivery), made_at)
            marks = pd.DataFrame(delivery.read("pools")).reindex(columns=MARK_COLUMNS)
            marks = marks.astype({"type": object, "condition": object})
            marks = marks.fillna({"score": 1.0, "type": "", "condition": ""})
            pictures = partial(self.register.pictures, identity, partial(self._reopen, record))
            ground = covered_ground(delivery.read("coverage"))
            records[identity] = record
            flights[identity] = Flight(
                marks.assign(is_pool=True), ground, pictures, record.date, []
            )
        return flights

    def _way(self, delivery: Delivery) -> dict[str, Any]:
        """A delivery does not say where its imagery is, but the plan of its scan does."""
        plans = self.project.artefacts.root / self.area / "imagery_tiles"
        plan = plans / delivery.manifest["artefacts"].get("imagery_tiles", "") / RECORD_NAME
        if not plan.exists():
            return {}
        source, date = (read_json(plan)["metadata"][name] for name in ("source", "date"))
        year = {"year": int(date[:4])} if source == "naip" and date else {}
        return {"imagery": source, "reading": year}


def _address(record: FlightRecord) -> tuple[Any, ...]:
    reading = record.source.get("reading", {})
    return record.source.get("imagery"), reading.get("year"), reading.get("layer")
