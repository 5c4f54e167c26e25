"""Which of a service's answers to take, and how far to trust it."""

from collections.abc import Sequence
from dataclasses import asdict, fields

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from pool_assets.addresses.geocoders.service import Place
from pool_assets.addresses.geocoders.store import Answer
from pool_assets.addresses.records import repeats_nearby
from pool_assets.addresses.text import PARTS, map_distinct, tidy
from pool_assets.project.ground import ELLIPSOID, WGS84, Floats
from pool_assets.project.settings.linking import LinkingSettings

# How often the address nearest to the point asked about is the right one, given the right house.
# Set between the results for points on roofs and at gates in `python -m benchmarks.geocoding`.
_CHANCE_BY_POOL, _CHANCE_BY_BUILDING, _CHANCE_BY_PARCEL = 0.8, 0.94, 0.99
_RIVAL_DISTANCE_RATIO = 1.5
_UNSURE = 0.5
_SLACK_DEGREES = 2e-5


def choose_places(answers: Sequence[Answer], points: Floats, reach_m: float) -> gpd.GeoDataFrame:
    """The best place within reach of each point that has one, indexed by the point's row."""
    offered = [(row, place) for row, answer in enumerate(answers) for place in answer.places]
    types = {field.name: field.type for field in fields(Place)}
    places = pd.DataFrame(
        [asdict(place) for _, place in offered],
        index=np.array([row for row, _ in offered], int),
        columns=list(types),
    ).astype(types)
    lon, lat = places["lon"].to_numpy(), places["lat"].to_numpy()
    asked_lon, asked_lat = points[places.index].T
    places["distance_m"] = ELLIPSOID.inv(asked_lon, asked_lat, lon, lat)[2]
    places = places[places["distance_m"] <= reach_m]
    places = places.sort_values(["exact", "distance_m"], ascending=[False, True])
    places = _first_with_rival(places)
    places = places.assign(**{part: map_distinct(places[part], tidy) for part in PARTS})
    return gpd.GeoDataFrame(places, geometry=gpd.points_from_xy(places.lon, places.lat), crs=WGS84)


def _first_with_rival(places: pd.DataFrame) -> pd.DataFrame:
    """Google's reply can hold two rooftop numbers for one point."""
    first = places[~places.index.duplicated()].sort_index()
    best = first.loc[places.index]
    rival = (
        places["exact"].to_numpy()
        & (places[["number", "street"]].to_numpy() != best[["number", "street"]].to_numpy()).any(1)
        & (places["distance_m"].to_numpy() < best["distance_m"].to_numpy() * _RIVAL_DISTANCE_RATIO)
    )
    return first.assign(has_rival=first.index.isin(places.index[rival]))


def judge_places(
    places: gpd.GeoDataFrame,
    to_houses: pd.DataFrame,
    houses: gpd.GeoDataFrame,
    passed_over: gpd.GeoDataFrame,
    settings: LinkingSettings,
) -> tuple[Floats, np.ndarray]:
    """Each place's confidence, and the reason to review it or "".

    `to_houses` has the same rows. `passed_over` holds local records that linking turned down.
    """
    house = to_houses["house"].to_numpy()
    has_house = house >= 0
    on_parcel = to_houses["link_method"].str.startswith("parcel")
    by_house = to_houses["link_confidence"] * np.where(
        on_parcel, _CHANCE_BY_PARCEL, _CHANCE_BY_BUILDING
    )
    contested = ~has_house & (places["has_rival"].to_numpy() | _claimed_by_nearer(places))
    confidence = np.where(has_house, by_house, np.where(contested, _UNSURE, _CHANCE_BY_POOL))
    suspect = {
        "The geocoder only estimated this number along the street.": ~places["exact"].to_numpy(),
        "The geocoder's answer lies nearer to another house.": _at_other_house(
            places.geometry.to_numpy(), house, houses
        ),
        "The geocoder gave an address that the address files place at another home.": (
            repeats_nearby(passed_over, places)
        ),
    }
    unsure = np.where(
        has_house,
        (to_houses["link_status"] != "linked") | (confidence < settings.min_confidence),
        confidence < settings.min_confidence_points_alone,
    )
    reasons = suspect | {"The pool may belong to a neighbour.": unsure}
    confidence = confidence * np.where(np.any(list(suspect.values()), axis=0), _UNSURE, 1)
    return confidence.round(3), np.select(list(reasons.values()), list(reasons), "")


def _claimed_by_nearer(places: pd.DataFrame) -> np.ndarray:
    """A house rarely has two pools."""
    nearest_m = places.groupby(["lon", "lat"])["distance_m"].transform("min")
    return (places["distance_m"] > nearest_m).to_numpy()


def _at_other_house(points: np.ndarray, house: np.ndarray, houses: gpd.GeoDataFrame) -> np.ndarray:
    elsewhere = np.zeros(len(points), bool)
    rows = np.flatnonzero(house >= 0)
    if len(rows):
        ground = houses["ground"]
        least = ground.sindex.nearest(points[rows], return_all=False, return_distance=True)[1]
        own = shapely.distance(ground.to_numpy()[house[rows]], points[rows])
        elsewhere[rows] = own > least + _SLACK_DEGREES
    return elsewhere
