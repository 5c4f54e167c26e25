"""A town whose lots are known, and variants of it, for fitting and scoring the linker."""

from dataclasses import dataclass, replace
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from scipy.spatial import Voronoi

from pool_assets.addresses.layers import AddressLayers
from pool_assets.addresses.linking.plane import Plane, as_columns, centres
from pool_assets.addresses.records import COLUMNS
from pool_assets.project.ground import WGS84

Random = np.random.Generator

POOL_NOISE_M = 0.75
SET_ASIDE_SHARE = 0.3
ANYWHERE = Plane.around(np.zeros((1, 2)))


@dataclass(frozen=True)
class Town:
    """In metres. Every table has the `lot` of each row, which is the answer key."""

    pools: pd.DataFrame  # place, shape, lot
    addresses: pd.DataFrame  # place, roof, middle, lot, number, street
    buildings: pd.DataFrame  # shape, lot, use
    lots: pd.DataFrame  # shape, block
    streets: np.ndarray
    plane: Plane = ANYWHERE
    is_planned: bool = False

    def inputs(self, *evidence: str) -> tuple[gpd.GeoDataFrame, AddressLayers]:
        """What a linker is given: the pools, the addresses and the named layers, with no key."""

        def layer(shapes: np.ndarray, **columns: object) -> gpd.GeoDataFrame:
            frame = gpd.GeoDataFrame(geometry=np.asarray(shapes), crs=self.plane.crs)
            return frame.assign(**columns).to_crs(WGS84)

        def points(table: pd.DataFrame) -> np.ndarray:
            return shapely.points(as_columns(table["place"].to_numpy()))

        text = dict.fromkeys(COLUMNS[:-1], "") | {
            "address_id": self.addresses.index.astype(str),
            **{part: self.addresses[part].to_numpy() for part in ("number", "street")},
        }
        layers = {
            "parcels": layer(self.lots["shape"], parcel_key="", use=""),
            "buildings": layer(self.buildings["shape"], use=self.buildings["use"].to_numpy()),
            "streets": layer(self.streets, name="", kind=""),
        }
        addresses = layer(points(self.addresses), **text)
        chosen = {name: layers[name] for name in evidence if name != "outlines"}
        pools = points(self.pools)
        if "outlines" in evidence:
            shapes = self.pools["shape"].to_numpy()
            pools = _moved(shapes, self.pools["place"].to_numpy() - centres(shapes) @ [1, 1j])
        return layer(pools), AddressLayers(addresses, **chosen)

    def with_noisy_pools(self, random: Random) -> Town:
        place = self.pools["place"] + noise(random, len(self.pools), POOL_NOISE_M)
        return replace(self, pools=self.pools.assign(place=place))

    def with_addresses_on_roofs(self) -> Town:
        """Each address moves onto the largest building of its lot, if it has one."""
        return replace(self, addresses=self.addresses.assign(place=self.addresses["roof"]))

    def is_set_aside(self) -> np.ndarray:
        """For each lot, whether it is in the north of the town, which is never fitted to."""
        edge_m = np.quantile(self.pools["place"].to_numpy().imag, 1 - SET_ASIDE_SHARE)
        return centres(self.lots["shape"].to_numpy())[:, 1] >= edge_m

    def on_lots(self, lots: np.ndarray) -> Town:
        tables = {name: getattr(self, name) for name in ("pools", "addresses", "buildings")}
        return replace(
            self, **{name: rows[rows["lot"].isin(lots)] for name, rows in tables.items()}
        )

    def without_blocks(self, random: Random, share: float) -> Town:
        """Deletes the addresses of whole street blocks, up to this share of all addresses."""
        return self._without(self.lots["block"].to_numpy()[self.addresses["lot"]], random, share)

    def without_squares(self, random: Random, share: float, side_m: float) -> Town:
        """The same for the squares of a grid, which cut through blocks."""
        shifted = self.addresses["place"].to_numpy() + noise(random, 1, side_m)
        return self._without(pd.factorize(np.round(shifted / side_m))[0], random, share)

    def scaled(self, factor: float) -> Town:
        """Lots grow or shrink. Pools keep their size, and buildings part of theirs."""
        shapes = self.buildings["shape"].to_numpy()
        middles = centres(shapes) @ [1, 1j]
        shrunk = shapely.transform(_moved(shapes, -middles), lambda xy: xy * factor**0.7)
        return replace(
            self,
            pools=self.pools.assign(place=self.pools["place"] * factor),
            addresses=self.addresses.assign(**self.addresses[["place", "roof", "middle"]] * factor),
            buildings=self.buildings.assign(shape=_moved(shrunk, middles * factor)),
            streets=shapely.transform(self.streets, lambda xy: xy * factor),
        )

    @classmethod
    def side_by_side(cls, towns: list[Town], apart_m: float) -> Town:
        """One town made of several. It has no lot outlines."""
        first_lots = np.cumsum([0, *(len(town.lots) for town in towns)])

        def joined(name: str) -> tuple[pd.DataFrame, np.ndarray]:
            table = pd.concat([getattr(town, name) for town in towns], ignore_index=True)
            town = np.repeat(range(len(towns)), [len(getattr(each, name)) for each in towns])
            return table.assign(lot=table["lot"] + first_lots[town]), apart_m * town

        pools, east_m = joined("pools")
        pools["place"] += east_m
        addresses, east_m = joined("addresses")
        addresses["place"] += east_m
        addresses["street"] += np.where(addresses["street"] == "", "", east_m.astype(str))
        buildings, east_m = joined("buildings")
        buildings["shape"] = _moved(buildings["shape"].to_numpy(), east_m)
        streets = [
            _moved(town.streets, np.full(len(town.streets), apart_m * n))
            for n, town in enumerate(towns)
        ]
        return cls(pools, addresses, buildings, pd.DataFrame(), np.concatenate(streets))

    def _without(self, group: np.ndarray, random: Random, share: float) -> Town:
        sizes = pd.Series(group).value_counts().sample(frac=1, random_state=random)
        sizes = sizes[sizes <= share * len(group)]
        gone = sizes.index[sizes.cumsum() - sizes / 2 <= share * len(group)]
        return replace(self, addresses=self.addresses[~np.isin(group, gone)])


def _moved(shapes: np.ndarray, by: np.ndarray) -> np.ndarray:
    steps = as_columns(np.repeat(by, shapely.get_num_coordinates(shapes)))
    return shapely.transform(shapes, lambda xy: xy + steps)


def noise(random: Random, count: int, sigma_m: float) -> np.ndarray:
    return random.normal(0, sigma_m, (count, 2)) @ [1, 1j]


def read_town(path: Path, key_column: str, plane: Plane | None = None) -> Town:
    """`key_column` holds the `parcel_id` of each pool and address."""
    plane = plane or Plane.around(
        gpd.read_file(path, layer="pools").to_crs(WGS84).total_bounds.reshape(2, 2)
    )
    parcels, buildings, addresses, pools = (
        gpd.read_file(path, layer=layer).to_crs(plane.crs)
        for layer in ("parcels", "buildings", "addresses", "pools")
    )
    lots, footprints = parcels.geometry.to_numpy(), buildings.geometry.to_numpy()
    lot_of = pd.Index(parcels["parcel_id"]).get_indexer
    tree = shapely.STRtree(lots)

    is_private = shapely.area(lots) > 0.1 * shapely.length(lots) ** 2 / (4 * np.pi)
    blocks = shapely.get_parts(shapely.union_all(shapely.buffer(lots[is_private], 0.3)))
    block = shapely.STRtree(blocks).nearest(shapely.point_on_surface(lots))

    def table(layer: gpd.GeoDataFrame) -> pd.DataFrame:
        place = centres(layer.geometry.to_numpy()) @ [1, 1j]
        return pd.DataFrame({"place": place, "lot": lot_of(layer[key_column])})

    built = pd.DataFrame(
        {
            "shape": footprints,
            "lot": tree.nearest(shapely.point_on_surface(footprints)),
            "use": buildings["use"].fillna(""),
        }
    )
    largest = built.iloc[np.argsort(-shapely.area(footprints))].drop_duplicates("lot")
    roofs = pd.Series(_inner_places(largest["shape"].to_numpy()), largest["lot"])
    points = table(addresses).join(addresses[["number", "street"]].fillna(""))
    roof = points["lot"].map(roofs)
    return Town(
        table(pools).assign(shape=pools.geometry.to_numpy()),
        points.assign(
            roof=np.where(roof.isna(), points["place"], roof),
            middle=_inner_places(lots)[points["lot"]],
        ),
        built,
        pd.DataFrame({"shape": lots, "block": block}),
        _centre_lines(blocks),
        plane,
    )


def _inner_places(shapes: np.ndarray) -> np.ndarray:
    middle = shapely.centroid(shapes)
    inside = shapely.intersects(shapes, middle)
    return centres(np.where(inside, middle, shapely.point_on_surface(shapes))) @ [1, 1j]


def _centre_lines(blocks: np.ndarray) -> np.ndarray:
    """The town has no street layer, so draw one down the gaps of 5 to 30 m between blocks."""
    kerbs = shapely.get_coordinates(shapely.segmentize(shapely.simplify(blocks, 0.5), 4))
    diagram = Voronoi(np.unique(kerbs, axis=0))
    ridges = np.array(diagram.ridge_vertices)
    width_m = np.linalg.norm(np.diff(diagram.points[diagram.ridge_points], axis=1)[:, 0], axis=1)
    ends = diagram.vertices[ridges[(ridges >= 0).all(axis=1) & (width_m > 5) & (width_m < 30)]]
    built = shapely.multipolygons(blocks)
    shapely.prepare(built)
    outside = ~shapely.intersects_xy(built, ends[..., 0], ends[..., 1]).any(axis=1)
    short = np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1) < 20
    lines = shapely.multilinestrings(shapely.linestrings(ends[outside & short]))
    merged = shapely.get_parts(shapely.line_merge(lines))
    return shapely.simplify(merged[shapely.length(merged) > 8], 0.5)
