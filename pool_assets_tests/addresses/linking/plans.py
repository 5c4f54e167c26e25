"""Small street plans, drawn in metres."""

from dataclasses import dataclass, field, replace

import geopandas as gpd
import numpy as np
import shapely
from shapely import affinity

from pool_assets.addresses.layers import AddressLayers
from pool_assets.addresses.linking import link_pools
from pool_assets.addresses.linking.plane import as_columns
from pool_assets.addresses.records import COLUMNS
from pool_assets.project.ground import WGS84, local_crs, reproject

WIDTH_M, DEPTH_M, STREET_M = 22, 38, 14
BLOCK_M = 2 * DEPTH_M + STREET_M
POINT = shapely.Point(0, 0)
OUTLINE = affinity.rotate(shapely.box(-4, -2, 4, 2), 7)


def address(x, y, number, street="Oak Street", **more):
    identity = f"{number} {street}"
    record = {"address_id": identity, "number": str(number), "street": street}
    return dict.fromkeys(COLUMNS, "") | record | {"geometry": shapely.Point(x, y)} | more


def parcel(*bounds, key="", use=""):
    return {"geometry": shapely.box(*bounds), "parcel_key": key, "use": use}


def building(*bounds, use=""):
    return {"geometry": shapely.box(*bounds), "use": use}


def street(*points, kind="residential"):
    return {"geometry": shapely.LineString(points), "name": "", "kind": kind}


@dataclass(frozen=True)
class Plan:
    pools: list
    addresses: list
    parcels: list = field(default_factory=list)
    buildings: list = field(default_factory=list)
    streets: list = field(default_factory=list)
    owners: list = field(default_factory=list)
    origin: tuple = (-117.2, 34.0)
    turn_degrees: float = 0
    is_mirrored: bool = False
    pool_shape: shapely.Geometry = POINT

    def only(self, *evidence):
        absent = {"parcels", "buildings", "streets"} - set(evidence)
        return replace(self, **{name: [] for name in absent})

    def frame(self, rows):
        turn = np.exp(1j * np.radians(self.turn_degrees))
        axes = as_columns(turn * np.array([-1 if self.is_mirrored else 1, 1j]))
        shapes = shapely.transform([row["geometry"] for row in rows], lambda xy: xy @ axes)
        shapes = reproject(shapes, local_crs(*self.origin).srs, WGS84)
        return gpd.GeoDataFrame(rows, geometry=shapes, crs=WGS84)

    def layers(self):
        names = ("addresses", "parcels", "buildings", "streets")
        return AddressLayers(**{n: self.frame(getattr(self, n)) for n in names if getattr(self, n)})

    def pool_frame(self):
        rows = [
            {"pool_id": f"p{n}", "geometry": affinity.translate(self.pool_shape, *xy)}
            for n, xy in enumerate(self.pools)
        ]
        return self.frame(rows)

    def link(self, **options):
        return link_pools(self.pool_frame(), self.layers(), **options)


def suburb(seed=0, *, on_roofs=False, blocks=3, lots=8, unaddressed=()):
    """Blocks of back-to-back lots, with a pool behind every second house or so."""
    random = np.random.default_rng(seed)
    plan = Plan([], [])
    for block, side, lot in np.ndindex(blocks, 2, lots):
        west, way = lot * WIDTH_M, 1 - 2 * side
        front = block * BLOCK_M + side * 2 * DEPTH_M
        x, y = west + random.uniform(9, 13), front + way * random.uniform(11, 14)
        plan.parcels.append(parcel(west, front, west + WIDTH_M, front + way * DEPTH_M))
        plan.buildings.append(building(x - 7, y - 5, x + 7, y + 5))
        spot = (x, y) if on_roofs else (west + random.uniform(3, 19), front - way * 0.2)
        record = address(*spot, 100 + 2 * lot + side, f"Street {block + side}")
        if block not in unaddressed:
            plan.addresses.append(record)
        if random.random() < 0.5:
            plan.pools.append((west + random.uniform(5, 17), y + way * random.uniform(10, 17)))
            plan.owners.append("" if block in unaddressed else record["address_id"])
    for block in range(blocks + 1):
        y = block * BLOCK_M - STREET_M / 2
        plan.streets.append(street((-20, y), (lots * WIDTH_M + 20, y)))
    return plan
