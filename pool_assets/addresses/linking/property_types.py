"""Whether a pool is a home's, shared among homes, or not residential."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pool_assets.addresses.layers import AddressLayers
from pool_assets.addresses.linking.matches import NONE, Matches, shapes_at, text_at
from pool_assets.addresses.linking.plane import rough_areas_m2

HOME_FOOTPRINT_M2 = 1000.0
OUTBUILDING_M2 = 300.0

# Tried in order, on the words of a use in lower case without accents.
_USE_PATTERNS = {
    "shared": (
        r"apartment|\bapts?\b|\bflats\b|condo|multi ?(family|unit|res|dwell)|\bmfr\b|[a-z]{3}plex\b"
        r"(?<!complex)|common area|\bhoa\b|homeowners|home park|trailer park|dormitor|co ?op\b"
        r"|collecti|colectiv|plurifamiliar|multifamiliar|comunidad|comunitari|immeuble|copropriete"
        r"|mehrfamilien"
    ),
    "non_residential": (
        r"non ?resid|school|college|universit|kindergarten|educat|hotel|motel|resort|hostel|\bcamp"
        r"|club|sport|recreat|leisure|fitness|\bgym|swim|stadium|golf|\bpark\b|church|religio"
        r"|worship|hospital|clinic|nursing|public|civic|govern|municipal|institution|commerc"
        r"|comerci|retail|\bshop|\bstore\b|office|oficina|industr|warehouse|restaurant|ecole"
        r"|escuela|colegio|deportiv|schule"
    ),
    "home": (
        r"resid|house|\bhome|detached|single ?fam|\bsf[rd]\b|dwelling|duplex|bungalow|villa|terrace"
        r"|cabin|vivienda|unifamiliar|maison|habitation|wohn|einfamilien"
    ),
}


def classify_uses(uses: pd.Series) -> NDArray[np.object_]:
    """`home`, `shared` or `non_residential` for each use, or "" where it does not say."""
    codes, distinct = pd.factorize(uses)
    words = (
        pd.Series(distinct, dtype=object)
        .str.normalize("NFKD")
        .str.replace("[\u0300-\u036f]", "", regex=True)
        .str.lower()
        .str.replace(r"[\W_]+", " ", regex=True)
    )
    matches = [words.str.count(pattern).to_numpy() > 0 for pattern in _USE_PATTERNS.values()]
    return np.select(matches, list(_USE_PATTERNS), "").astype(object)[codes]


def property_types(matches: Matches, layers: AddressLayers) -> NDArray[np.object_]:
    """A stated use decides, the parcel's first; but many households make any home shared."""
    stated = classify_uses(text_at(layers.addresses["use"], matches.address))
    is_large = np.zeros(len(stated), bool)
    if layers.parcels is not None:
        stated = _either(classify_uses(text_at(layers.parcels["use"], matches.parcel)), stated)
    if layers.buildings is not None:
        area_m2 = rough_areas_m2(shapes_at(layers.buildings, matches.building))
        uses = text_at(layers.buildings["use"], matches.building)
        # Cadastres file a home's garage or store under these.
        is_store = uses.str.contains("industr|warehouse", case=False) & (area_m2 < OUTBUILDING_M2)
        stated = _either(stated, classify_uses(uses.mask(is_store, "")))
        is_large = area_m2 > HOME_FOOTPRINT_M2
    rules = [
        (stated == "non_residential", "non_residential"),
        ((stated == "shared") | matches.is_shared, "shared"),
        (stated == "home", "home"),
        (is_large, "non_residential"),
        (matches.address != NONE, "home"),
    ]
    return np.select([test for test, _ in rules], [kind for _, kind in rules], "unknown")


def _either(first: NDArray[np.object_], second: NDArray[np.object_]) -> NDArray[np.object_]:
    """The first use that is stated, unless the second says more exactly what kind of homes."""
    return np.where((first == "") | ((first == "home") & (second == "shared")), second, first)
