"""Whether a pool is a home's, shared among homes, or not residential."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pool_assets.addresses.layers import AddressLayers
from pool_assets.addresses.linking.answers import NONE, Answers, text_at

SHARED_HOUSEHOLDS = 3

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


def property_types(answers: Answers, layers: AddressLayers) -> NDArray[np.object_]:
    """A stated use decides, the parcel's first; but many households make any home shared."""
    stated = np.full(len(answers.address), "", object)
    for layer, rows in (
        (layers.parcels, answers.parcel),
        (layers.addresses, answers.address),
        (layers.buildings, answers.building),
    ):
        if layer is not None:
            use = classify_uses(text_at(layer["use"], rows))
            stated = np.where(
                (stated == "") | ((stated == "home") & (use == "shared")), use, stated
            )
    return np.select(
        [
            (stated != "") & (stated != "home"),
            answers.households >= SHARED_HOUSEHOLDS,
            (stated == "home") | (answers.address != NONE),
        ],
        [stated, "shared", "home"],
        "unknown",
    )
