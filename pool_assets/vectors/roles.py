"""What each kind of input is called in a file of several layers, and what shapes it holds."""

from dataclasses import dataclass

from pool_assets.vectors.names import plain_name

POINTS, LINES, POLYGONS = 0, 1, 2
SHAPE_NAMES = ("points", "lines", "polygons")


@dataclass(frozen=True)
class Role:
    words: tuple[str, ...]
    dimensions: tuple[int, ...]

    def names(self, layer: str) -> bool:
        return any(word in plain_name(layer) for word in self.words)


_POOLS = Role(("pool", "label", "piscin", "detection", "mark"), (POINTS, POLYGONS))
_ROLES = {
    "addresses": Role(("addr", "adress", "direccion"), (POINTS, POLYGONS)),
    "parcels": Role(("parcel", "lots", "taxlot", "cadast"), (POLYGONS,)),
    "buildings": Role(("building", "footprint", "batiment", "edifici"), (POLYGONS,)),
    "streets": Role(("street", "road", "highway", "centerline", "centreline"), (LINES,)),
    "postcodes": Role(("postcode", "postal", "zip", "zcta"), (POLYGONS,)),
    "boundary": Role(("boundar", "area", "aoi", "extent"), (POLYGONS,)),
    "checked": Role(("checked", "cells"), (POLYGONS,)),
    "population": Role(("population", "kontur"), (POLYGONS,)),
    # Never guessed: the sheet passed over might be the one with the opt-outs.
    "suppress": Role((), (POINTS, POLYGONS)),
    "pools": _POOLS,
    "labels": _POOLS,
}


def role_named(name: str) -> Role:
    """A role that is not listed takes any shape, and prefers a layer of its own name."""
    return _ROLES.get(name, Role((plain_name(name),), (POINTS, LINES, POLYGONS)))


def names_some_role(layer: str) -> bool:
    return any(role.names(layer) for role in _ROLES.values())
