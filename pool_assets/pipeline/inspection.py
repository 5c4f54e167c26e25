"""Checking an area's inputs before it is recorded, and saying what was understood of them."""

import logging
from collections.abc import Iterator, Mapping
from typing import Any

import shapely

from pool_assets.addresses.layers import AddressLayers
from pool_assets.detector.scan import plan_scan
from pool_assets.pipeline.search_limit import SearchLimit
from pool_assets.pipeline.sources import AreaSources
from pool_assets.project.errors import InputError
from pool_assets.project.ground import area_km2
from pool_assets.project.settings.area import anchor_source
from pool_assets.vectors.read import read_layer

log = logging.getLogger(__name__)
_LABELS = {"area_km2": "extent (km²)", "pixel_size_m": "pixel size (m)", "crs": "CRS"}
_SUGGESTED_REACH_M = 150


def inspect_area(sources: AreaSources) -> Iterator[tuple[str, str]]:
    """Open every input, giving (subject, finding) lines. One that cannot be used raises."""
    area, imagery, boundary = sources.area, sources.imagery, sources.boundary
    facts = imagery.describe()
    yield "imagery", facts.pop("source")
    yield from _details(facts)

    if earlier := sources.earlier_imagery:
        yield "earlier", f"{earlier.label}, flown {earlier.date or 'on an unknown date'}"

    km2 = area_km2(boundary)
    imaged = area_km2(shapely.intersection(boundary, imagery.footprint)) / km2
    given = area.boundary or area.bbox
    origin = f"{imaged:.1%} of it within the imagery" if given else "the imagery's footprint"
    yield "boundary", f"{km2:,.2f} km², {origin}"

    layers = sources.read_address_layers()
    for (role, note), line in zip(layers.notes.items(), layers.describe(), strict=True):
        yield role.partition("_")[0], line
        yield from _details({"columns": note["columns"]})
    for place, example in enumerate(layers.examples()):
        yield "" if place else "mailed as", example
    if layers.addresses.empty and layers.parcels is not None:
        yield "addresses", "none, so pools will be listed by their parcel_key"
    elif layers.addresses.empty:
        yield "addresses", "none, so only a geocoder can give these pools an address"

    _warn_of_missing_parts(sources, layers)
    yield from _search(sources, layers)

    if roll := sources.read_roll(layers.notes):
        for place, line in enumerate(roll.describe()):
            yield "" if place else "roll", line

    if area.labels:
        from pool_assets.review.verdicts import VerdictStore
        from pool_assets.training.labels import read_area_labels

        verdicts = VerdictStore(sources.project.verdicts_file)
        marks = read_area_labels(area, imagery, boundary, verdicts).marks
        yield "labels", f"{(marks['label'] == 'pool').sum():,} pools in the area"
    for role in ("checked", "population"):
        if source := getattr(area, role):
            yield role, f"{len(read_layer(source, role=role, within=boundary).frame):,} in the area"
    everywhere = sources.project.settings().delivery.suppress
    if lists := [*(anchor_source(s, sources.project.root) for s in everywhere), *area.suppress]:
        from pool_assets.delivery.safeguards import inspect_lists

        for line in inspect_lists(sources.project, sources.name, lists, area.columns):
            yield "suppress", line
    if area.cron:
        yield "cron", f"{area.cron}, while `pool-assets ui` is running"


def _warn_of_missing_parts(sources: AreaSources, layers: AddressLayers) -> None:
    records, needed = layers.addresses, sources.project.settings().delivery.mailable_parts
    for part in (each for each in ("city", "region", "postcode") if each in needed):
        lacking = int((records[part] == "").sum())
        if layers.postcodes is None and lacking > len(records) / 2:
            log.warning(
                f"{lacking:,} of {len(records):,} addresses lack the {part}, and such homes stay "
                "out of mail.csv. Give a map that has it with --postcodes, or, if your mail house "
                f"adds it, leave the {part} out of mailable_parts under [delivery]."
            )


def _search(sources: AreaSources, layers: AddressLayers) -> Iterator[tuple[str, str]]:
    """How much a limit on the search leaves, if there is one or one would save over half."""
    asked_m = sources.area.search_within_m
    limit = SearchLimit.of(layers, asked_m or _SUGGESTED_REACH_M)
    tiles = plan_scan(sources.imagery, sources.boundary, small=True)
    share = len(limit.split(tiles)[0]) / len(tiles)
    near = f"within {limit.reach_m:g} m of an address, building or street"
    if asked_m and not share:
        raise InputError(f"No imagery lies {near}. Give some, or leave out --search-within.")
    if asked_m:
        yield "search", f"{share:.0%} of the imagery, which is {near}"
    elif 0 < share < 0.5:
        yield "search", f"all of the area, though only {share:.0%} of the imagery is {near}"
        yield "", f"If those are complete, skip the rest with --search-within {limit.reach_m:g}"


def _details(facts: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for name, value in facts.items():
        if value and value != "none":
            yield "", f"{_LABELS.get(name, name.replace('_', ' '))}: {_in_words(value)}"


def _in_words(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{name} = {_in_words(part)}" for name, part in value.items())
    return "; ".join(map(_in_words, value)) if isinstance(value, list | tuple) else str(value)
