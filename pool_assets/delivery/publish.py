"""Delivers one study area."""

from collections.abc import Mapping
from typing import Any

import geopandas as gpd
import pandas as pd
import shapely

from pool_assets.addresses.tax_roll import TaxRoll
from pool_assets.addresses.text import map_distinct
from pool_assets.delivery import gates
from pool_assets.delivery.accuracy import audited_errors, with_confidence
from pool_assets.delivery.assembly import Draft, assemble, check_size
from pool_assets.delivery.completion import fill_parts
from pool_assets.delivery.households import place_pools, pool_table, rival_records
from pool_assets.delivery.properties import name_properties
from pool_assets.delivery.report.pictures import View
from pool_assets.delivery.roll_comparison import compare_roll
from pool_assets.delivery.safeguards import Safeguards
from pool_assets.delivery.sources import geocoder_terms, public_name
from pool_assets.delivery.store import Delivery, delivering, latest_delivery
from pool_assets.delivery.suppression import Suppression, list_sources
from pool_assets.http.urls import public_url
from pool_assets.imagery import Imagery
from pool_assets.imagery.remote.planetary_computer import NAIP_CREDIT
from pool_assets.project import files
from pool_assets.project.errors import InputError
from pool_assets.project.folder import Project
from pool_assets.project.settings import check_area_name
from pool_assets.seasons.register import Register
from pool_assets.vectors.read import source_signature

_MODEL_FACTS = ("name", "hash", "threshold", "precision", "calibrated")


def delivery_inputs(project: Project, *areas: str) -> dict[str, Any]:
    """What a delivery reads by itself, as JSON that changes when that does."""
    try:
        lists = {
            source: [source_signature(source), columns]
            for source, columns in list_sources(project, *areas).items()
        }
    except (InputError, OSError) as error:
        raise InputError(f"Nothing is delivered without the suppression list. {error}") from None
    settings = project.settings().delivery
    crm_order = list(settings.crm_columns)
    return {"settings": settings.model_dump(mode="json"), "crm": crm_order, "suppress": lists}


def deliver(
    project: Project,
    area: str,
    *,
    links: gpd.GeoDataFrame,
    coverage: gpd.GeoDataFrame,
    gaps: gpd.GeoDataFrame | None,
    boundary: shapely.Geometry,
    imagery: Imagery,
    addresses: gpd.GeoDataFrame | None = None,
    postcodes: gpd.GeoDataFrame | None = None,
    streets: gpd.GeoDataFrame | None = None,
    parcels: pd.DataFrame | None = None,
    rejected: pd.DataFrame | None = None,
    changed: pd.DataFrame | None = None,
    roll: TaxRoll | None = None,
    missed: Mapping[str, Any] | None = None,
    provenance: Mapping[str, Any],
    audit: Mapping[str, Any] | None = None,
    fingerprint: str,
) -> Delivery:
    """Write a dated delivery and make it the latest, or raise and leave the last one in place.

    If the latest one has the same `fingerprint`, settings and suppression lists, it is returned.
    `provenance` may hold `model` (hash, name, threshold, labels, precision, terms), `sources` by
    role, `artefacts` by asset, `address_files` (their signatures),
    `credits`, `coverage_errors` and `run_id`. `rejected` are the
    `lon` and `lat` at which reviewers found no pool, and `changed` are the register's changes.
    With a `roll`, the `parcels` have their shapes. `missed` is the estimate of unlisted pools.
    """
    check_area_name(area)
    check_size(len(links))
    settings = project.settings().delivery
    checks = [
        gates.coverage(coverage, imagery, settings, provenance.get("coverage_errors", ())),
        gates.pool_density(links, coverage, settings),
        gates.no_duplicates(links),
        gates.address_share(links, settings),
    ]
    gates.enforce(checks)

    with delivering(project, area) as folder:
        fingerprint = files.fingerprint(fingerprint, delivery_inputs(project, area))
        previous = latest_delivery(project, area)
        is_same = previous and previous.manifest["fingerprint"] == fingerprint
        if previous and is_same and previous.is_whole and previous.notes:
            return previous

        suppression = Suppression.load(list_sources(project, area)).recognise(addresses)
        pools = fill_parts(pool_table(links), postcodes, addresses)
        rivals = rival_records(pools, addresses, postcodes)
        pools = place_pools(pools, suppression.matches(pools), rivals)
        pools = name_properties(pools, addresses, parcels)
        # A property's own address may be listed where no resident's is.
        shared = pools[pools["destination"] == "shared"]
        pools.loc[shared.index[suppression.matches(shared)], "destination"] = "suppressed"
        pools = suppression.hide_others(pools, addresses)

        pools["address_source"] = map_distinct(pools["address_source"], public_name)
        address_sources = sorted(set(pools["address_source"].unique()) - {""})
        facts = _facts(provenance, imagery, address_sources, settings.credits)
        facts["basis"] = _basis(provenance, imagery, addresses, address_sources)
        facts["audited_errors"] = audited_errors(audit, folder.parent, facts["basis"])
        facts["estimated_missed"] = missed
        pools = with_confidence(pools, facts["models"])
        comparison, flown = None, imagery.date or ""
        if roll:
            comparison = compare_roll(roll, parcels, pools, coverage, addresses, suppression, flown)
        draft = Draft(
            pools=pools,
            suppression=suppression,
            coverage=coverage,
            gaps=gaps,
            boundary=boundary,
            views=[View(imagery, boundary, Register(project.root, area))]
            if settings.pictures
            else [],
            streets=streets,
            checks=checks,
            addresses=_unsuppressed(addresses, pools),
            rejected=rejected,
            changed=changed,
            roll=comparison,
            safeguards=Safeguards(project, area, previous, suppression, pools, addresses),
            facts={**facts, "fingerprint": fingerprint},
            provenance={
                **provenance,
                "sources": {
                    r: public_url(s) for r, s in provenance.get("sources", {}).items() if s
                },
                "imagery": {**imagery.describe(), "signature": imagery.signature},
            },
        )
        return assemble(project, folder, draft, previous)


def _unsuppressed(records: gpd.GeoDataFrame | None, pools: pd.DataFrame) -> gpd.GeoDataFrame | None:
    """The report names streets from these, and a lone opt-out would put its own on the map."""
    hidden = pools["address_id"][pools["destination"] == "suppressed"].unique()
    return None if records is None else records[~records["address_id"].isin(hidden)]


def _facts(
    provenance: Mapping[str, Any],
    imagery: Imagery,
    address_sources: list[str],
    own_credits: tuple[str, ...],
) -> dict[str, Any]:
    """The part of the provenance that a client may see."""
    model, sources = provenance.get("model", {}), provenance.get("sources", {})
    inputs = {role: public_name(source) for role, source in sources.items() if source}
    credits = [
        *own_credits,
        *provenance.get("credits", ()),
        *geocoder_terms(address_sources),
        *(note for note in imagery.notes if note == NAIP_CREDIT),
        *([f"Pool model: {model['terms']}"] if model.get("terms") else []),
    ]
    return {
        "imagery": [
            {
                "source": public_name(imagery.label),
                "date": imagery.date,
                "pixel_size_m": round(imagery.pixel_size_m, 3),
                "identity": imagery.identity,
            }
        ],
        "models": [{key: model.get(key) for key in _MODEL_FACTS}],
        "inputs": inputs,
        "address_sources": address_sources,
        "credits": list(dict.fromkeys(credits)),
        "artefacts": provenance.get("artefacts", {}),
    }


def _basis(
    provenance: Mapping[str, Any],
    imagery: Imagery,
    records: gpd.GeoDataFrame | None,
    address_sources: list[str],
) -> str:
    """What an audit rests on. Verdicts and suppression only improve a list, so it outlasts them."""
    model = provenance.get("model", {})
    ids = None if records is None else records["address_id"].to_numpy()
    return files.fingerprint(
        imagery.identity,
        model.get("hash"),
        model.get("threshold"),
        provenance.get("address_files"),
        None if ids is None else pd.util.hash_array(ids, categorize=False).sum(),
        geocoder_terms(address_sources),
    )
