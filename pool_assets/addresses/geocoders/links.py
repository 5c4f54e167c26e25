"""Putting a geocoder's answers into the table of links."""

from collections.abc import Mapping

import geopandas as gpd
import numpy as np
import pandas as pd

from pool_assets.addresses.geocoders.batch import ask
from pool_assets.addresses.geocoders.confidence import choose_places, judge_places
from pool_assets.addresses.geocoders.expiry import EXPIRY_COLUMN, mark_pending
from pool_assets.addresses.geocoders.google import Google
from pool_assets.addresses.geocoders.houses import find_houses, link_to_houses
from pool_assets.addresses.geocoders.nominatim import Nominatim
from pool_assets.addresses.identity import record_ids
from pool_assets.addresses.layers import AddressLayers
from pool_assets.addresses.records import no_records
from pool_assets.addresses.text import PARTS
from pool_assets.project.errors import ServiceError
from pool_assets.project.folder import Project
from pool_assets.project.ground import ELLIPSOID
from pool_assets.project.settings.geocoder import GeocoderSettings
from pool_assets.project.settings.linking import LinkingSettings

_DEFAULT_LINKING = LinkingSettings()


class GeocoderStoppedError(ServiceError):
    """`links` has the answers so far, with the other pools marked pending."""

    links: gpd.GeoDataFrame


def geocode_links(
    links: gpd.GeoDataFrame,
    layers: AddressLayers,
    settings: GeocoderSettings,
    project: Project,
    *,
    linking: LinkingSettings = _DEFAULT_LINKING,
    choices: Mapping[str, str] | None = None,
) -> gpd.GeoDataFrame:
    """The links, with the chosen service's addresses where it was asked and knows one.

    Pools beyond the cap on requests come back pending. A reviewer's choice is never overruled.
    """
    wanted = (links["link_method"] != "reviewer").to_numpy(copy=True)
    if settings.ask_about == "gaps":
        wanted &= (links["link_status"] == "no_address").to_numpy()
    if settings.provider == "local" or not wanted.any():
        return links

    result = links.reset_index(drop=True)
    houses = find_houses(layers)
    to_houses = link_to_houses(result, houses, layers, linking)[wanted]
    points = np.where(
        to_houses[["house"]] >= 0,
        to_houses[["address_lon", "address_lat"]],
        to_houses[["lon", "lat"]],
    )
    service = Google(settings) if settings.provider == "google" else Nominatim(settings)
    outcome = ask(service, points, settings, project)

    answered = np.array([answer is not None for answer in outcome.answers])
    answers = list(filter(None, outcome.answers))
    places = choose_places(answers, points[answered], settings.max_distance_m)
    expiry = np.array([answer.expires_at for answer in answers])[places.index]
    places.index = to_houses.index[answered][places.index]
    passed_over = layers.addresses if settings.ask_about == "gaps" else no_records()
    theirs = to_houses.loc[places.index]
    confidence, reason = judge_places(places, theirs, houses, passed_over, linking)
    _put_places(result, places, theirs, service.name, confidence, reason)
    if service.name == "google":
        result[EXPIRY_COLUMN] = pd.Series(expiry, places.index, dtype=float)
    _apply_choices(result, places.index, choices or {})
    mark_pending(result, to_houses.index[~answered])
    result.index = links.index

    if outcome.failure:
        error = GeocoderStoppedError(
            f"{outcome.failure}. {(~answered).sum():,} of {len(answered):,} pools are pending; "
            "answers already given are kept for the next run."
        )
        error.links = result
        raise error
    return result


def _put_places(
    links: gpd.GeoDataFrame,
    places: gpd.GeoDataFrame,
    to_houses: pd.DataFrame,
    source: str,
    confidence: np.ndarray,
    reason: np.ndarray,
) -> None:
    if places.empty:
        return
    rows, lon, lat = places.index, places["lon"].to_numpy(), places["lat"].to_numpy()
    distance_m = ELLIPSOID.inv(to_houses["lon"].values, to_houses["lat"].values, lon, lat)[2]
    has_house = to_houses["house"] >= 0
    kind = links["property_type"][rows]
    kind = kind.mask(kind == "unknown", to_houses["property_type"].where(has_house, "unknown"))
    columns = {
        **{part: places[part] for part in PARTS},
        "address_id": record_ids(places[list(PARTS[:3])], lon, lat),
        "address_source": source,
        "address_lon": lon,
        "address_lat": lat,
        "link_method": np.where(has_house, "geocoded_house", "geocoded_pool"),
        "link_confidence": confidence,
        "link_distance_m": np.round(distance_m, 1),
        "runner_up_id": "",
        "runner_up_address": "",
        "runner_up_confidence": 0.0,
        "property_type": kind,
        "link_status": np.where(reason == "", "linked", "doubtful"),
        "review_reason": reason,
    }
    for name, values in columns.items():
        links.loc[rows, name] = values


def _apply_choices(links: gpd.GeoDataFrame, rows: pd.Index, choices: Mapping[str, str]) -> None:
    """Linking cannot honour a reviewer's choice of an address that only the geocoder knows."""
    if choices and "pool_id" in links:
        chosen = links["pool_id"][rows].map(dict(choices))
        agreed = chosen == links["address_id"][rows]
        names = ["link_method", "link_status", "review_reason", "link_confidence"]
        links.loc[rows[agreed], names] = ("reviewer", "linked", "", 1.0)
        changed = (
            "outdated_choice",
            "doubtful",
            "The geocoder no longer gives the chosen address.",
        )
        links.loc[rows[chosen.notna() & ~agreed], names[:3]] = changed
