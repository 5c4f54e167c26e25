"""Links without parcels: the ranker's choice among the addresses near each pool."""

from collections.abc import Iterator

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from scipy.special import expit

from pool_assets.addresses.layers import AddressLayers
from pool_assets.addresses.linking.answers import NONE, Answers, ranks, text_at
from pool_assets.addresses.linking.lots import Lots
from pool_assets.addresses.linking.plane import Flags, Places, Plane, Rows, Shapes, centres, nearest
from pool_assets.addresses.linking.ranker import Debate, Ranker
from pool_assets.addresses.linking.scene import Scene, Sites, Streets, Things
from pool_assets.project.ground import WGS84, Floats, reproject
from pool_assets.project.progress import progress_bar

POOLS_A_BATCH = 2000
CONTEXT_M = 250.0
BUILDINGS_A_POOL = 20
SITES_A_POOL = 40
LEAST_BUILDING_M2 = 4.0
BUILDING_REACH_M = 60.0
# No address is a pool's beyond this many times its distance to its fourth neighbour.
REACH_IN_SPACINGS = 3.0
REACH_BOUNDS_M = (60.0, 250.0)
NO_ADDRESS_CHANCE = 0.85
CROWDED_M = 25.0
ON_OTHER_PARCEL_ODDS = 0.1
NOT_STREETS = (
    r"service|driveway|alley|parking|path|track|foot|cycle|bridle|steps|pedestrian|sidewalk"
    r"|crosswalk|trail|proposed|construction"
)


class Surroundings:
    """An area's layers on one plane, from which the scene round any pools can be cut."""

    def __init__(self, layers: AddressLayers, address_points: Floats, plane: Plane) -> None:
        self.plane = plane
        self.records = layers.addresses
        places = plane.places(address_points)
        self.site_record, self.site_records = _distinct_places(places, self.records)
        chosen = self.records[["street", "number"]].iloc[self.site_record]
        self.sites = Sites.of(places[self.site_record], chosen["street"], chosen["number"])

        self.footprints: Shapes = np.zeros(0, object)
        if layers.buildings is not None:
            self.footprints = layers.buildings.geometry.to_numpy()
        self.building_places = plane.places(centres(self.footprints))
        self.streets = shapely.STRtree(_street_lines(layers.streets))

    def scene(self, pools: Places) -> tuple[Scene, Rows, Rows]:
        """The scene, and the rows of the sites and buildings that it holds."""
        site_rows = _near_any(self.sites.places, pools, SITES_A_POOL)
        if not len(site_rows):  # Any site will do: it is out of reach.
            site_rows = np.zeros(1, np.intp)
        buildings = _near_any(self.building_places, pools, BUILDINGS_A_POOL)
        footprints = self.plane.shapes(self.footprints[buildings])
        kept = shapely.area(footprints) >= LEAST_BUILDING_M2
        low, high = _corners(pools, CONTEXT_M)
        ground = shapely.box(low.real, low.imag, high.real, high.imag)
        rows = self.streets.query(reproject(ground.segmentize(2000), self.plane.crs, WGS84))
        scene = Scene.of(
            Things.of(pools, footprints[kept]),
            self.sites.take(site_rows),
            Streets(self.plane.shapes(self.streets.geometries[np.sort(rows)])),
        )
        return scene, site_rows, buildings[kept]


def link_nearby(
    pools: Places, asked: Flags, surroundings: Surroundings, lots: Lots | None, ranker: Ranker
) -> Answers:
    """Answers for the `asked` pools. The others are context, since a house rarely has two."""
    answers = Answers.blank(len(pools))
    with progress_bar(None, "Linking", total=int(asked.sum()), unit="pool") as bar:
        for batch in _batches(pools, np.flatnonzero(asked)):
            context = np.flatnonzero(_in_box(pools, *_corners(pools[batch], CONTEXT_M)))
            found = _link_scene(pools[context], surroundings, lots, ranker)
            answers.put(batch, found.take(np.searchsorted(context, batch)))
            bar.update(len(batch))
    return answers


def _link_scene(
    pools: Places, surroundings: Surroundings, lots: Lots | None, ranker: Ranker
) -> Answers:
    scene, site_rows, building_rows = surroundings.scene(pools)
    debate = Debate(scene)
    chance = debate.settle(ranker.score)[:, :-1]
    pool, survey = np.arange(len(pools)), debate.survey
    local_site = scene.candidates[pool]
    site = site_rows[local_site]
    record = surroundings.site_record[site]
    real = scene.is_candidate[pool]

    if lots is not None:
        # These pools are on no parcel, so an address that is on one is seldom theirs.
        distinct, where = np.unique(record, return_inverse=True)
        lost = chance * lots.has_lot(distinct)[where] * (1 - ON_OTHER_PARCEL_ODDS)
        chance = (chance - lost) / np.maximum(1 - lost.sum(axis=1, keepdims=True), 1e-6)
    reach_m = REACH_IN_SPACINGS * survey.frontages.spacing_m[local_site, 2]
    chance *= real & (survey.distance_m[pool] <= reach_m.clip(*REACH_BOUNDS_M))

    same_number, same_address = _namesakes(record, surroundings.records)
    same_number &= real[:, None, :]
    pooled = np.einsum("pij,pj->pi", same_address, chance)
    best = np.argmax(pooled + chance * 1e-3, axis=1)
    rivals = np.where(same_address[pool, best] | ~real, -1, pooled)
    second = np.argmax(rivals, axis=1)
    has_second = rivals[pool, second] > 0

    house = _houses(debate, len(pools))
    on_house = scene.things.gap_m(house[:, None], scene.sites.places[local_site]) < 0.5
    records = surroundings.site_records[site] * real
    crowded = (survey.distance_m[pool, -1] < CROWDED_M) & (pooled[pool, best] < 0.5)
    sharing = same_number[pool, best] | (on_house & (house != NONE)[:, None]) | crowded[:, None]
    methods = np.array(["points", "streets", "buildings", "buildings_streets"], object)
    answers = Answers(
        method=methods[2 * (house != NONE) + (survey.from_street[pool] != 0)],
        address=record[pool, best],
        confidence=pooled[pool, best],
        runner_up=np.where(has_second, record[pool, second], NONE),
        runner_up_confidence=np.where(has_second, rivals[pool, second], 0),
        households=(records * sharing).sum(axis=1)
        * (survey.distance_m[pool, 0] < BUILDING_REACH_M),
        parcel=np.full(len(pools), NONE),
        building=np.concatenate([np.full(len(pools), NONE), building_rows, [NONE]])[house],
    )
    answers.address[answers.confidence == 0] = NONE
    answers.withdraw(1 - chance.sum(axis=1) > NO_ADDRESS_CHANCE)
    return answers


def _houses(debate: Debate, pools: int) -> Rows:
    """Each pool's house among the things: the likeliest to share its lot, else the nearest."""
    scene = debate.scene
    near = scene.neighbours[:pools]
    gap_m = scene.things.gap_m(near, scene.things.places[:pools, None])
    usable = scene.is_neighbour[:pools] & (gap_m < BUILDING_REACH_M)
    claim = expit(debate.scores["same_lot"][:pools]) + 3 / (gap_m + 3)
    claim *= usable * debate.survey.is_house[near]
    return np.where(claim.max(axis=1) > 0, near[np.arange(pools), claim.argmax(axis=1)], NONE)


def _namesakes(record: Rows, records: gpd.GeoDataFrame) -> tuple[Flags, Flags]:
    """Pools × candidates × candidates: the same number and street; the same unit as well."""
    number, street, unit = (
        text_at(records[part], record.ravel()) for part in ("number", "street", "unit")
    )

    def same(text: pd.Series) -> Flags:
        codes = pd.factorize(text)[0].reshape(record.shape)
        return codes[:, :, None] == codes[:, None, :]

    numbered = number.str.contains("[1-9]").to_numpy().reshape(*record.shape, 1)
    itself = np.eye(record.shape[1], dtype=bool)
    same_number = same(number) & same(street) & numbered | itself
    return same_number, same_number & same(unit)


def _distinct_places(places: Places, records: gpd.GeoDataFrame) -> tuple[Rows, Rows]:
    """For each distinct place, the record that stands for it and how many records it has."""
    site = pd.factorize(places)[0]
    counts = np.bincount(site)
    chosen = np.empty(len(counts), np.intp)
    chosen[site] = np.arange(len(site))
    stacked = np.flatnonzero(counts[site] > 1)
    has_unit = (records["unit"].iloc[stacked] != "").to_numpy()
    by_id = pd.factorize(records["address_id"].iloc[stacked], sort=True)[0]
    first = stacked[ranks(site[stacked], has_unit, by_id) == 0]
    chosen[site[first]] = first
    return chosen, counts


def _street_lines(streets: gpd.GeoDataFrame | None) -> Shapes:
    """The lines that part lots; drives and paths run through them."""
    if streets is None:
        return np.zeros(0, object)
    minor = streets["kind"].str.contains(NOT_STREETS, case=False).to_numpy(bool)
    return streets.geometry.to_numpy()[~minor]


def _batches(pools: Places, rows: Rows) -> Iterator[Rows]:
    """Compact groups of these rows, so that memory stays flat however large the area."""
    if len(rows) <= POOLS_A_BATCH:
        yield rows
        return
    across = max(pools[rows].real, pools[rows].imag, key=np.ptp)
    for half in np.array_split(rows[np.argsort(across)], 2):
        yield from _batches(pools, half)


def _corners(places: Places, margin_m: float) -> tuple[complex, complex]:
    margin = margin_m * (1 + 1j)
    low, high = (complex(bound(places.real), bound(places.imag)) for bound in (np.min, np.max))
    return low - margin, high + margin


def _in_box(places: Places, low: complex, high: complex) -> Flags:
    east, north = places.real, places.imag
    return (east >= low.real) & (east <= high.real) & (north >= low.imag) & (north <= high.imag)


def _near_any(places: Places, pools: Places, count: int) -> Rows:
    """The rows that are among the nearest to any pool."""
    rows = np.flatnonzero(_in_box(places, *_corners(pools, 4 * CONTEXT_M)))
    near, real = nearest(places[rows], pools, count, 4 * CONTEXT_M)
    return rows[np.unique(near[real])]
