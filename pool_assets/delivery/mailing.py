"""The files that a mail house and a CRM load as they are."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from pool_assets.addresses.spellings import (
    DIRECTIONS,
    STATE_CODES,
    UNIT_TYPES,
    UNNUMBERED_UNITS,
    US_STATES,
    USPS_SUFFIXES,
)
from pool_assets.addresses.text import ends_street, map_distinct
from pool_assets.delivery.columns import MAIL_MEANINGS, TABLES
from pool_assets.project.errors import InputError

ANY_RESIDENT = "Current Resident"
# West, south, east, north: the 48 states, Alaska, Hawaii, and Puerto Rico with the Virgin Islands.
_US_BOXES = ((-125, 24, -66, 49.5), (-180, 51, -130, 72), (-161, 18, -154, 23), (-68, 17, -64, 19))
_COMPASS = {word: short for word, short in DIRECTIONS.items() if word == short or len(word) > 3}


def to_be_mailed(homes: pd.DataFrame) -> pd.Series:
    """A household's `type` is spa only if it has nothing else."""
    return homes["mailable"] & (homes["type"] != "spa")


def mail_columns(homes: pd.DataFrame, country: str) -> pd.DataFrame:
    """Each home's label. Those in the United States follow USPS Publication 28."""
    state = map_distinct(homes["region"], _state_code)
    in_us = _in_united_states(homes, state) if not country else country.upper() in ("US", "USA")
    in_us = pd.Series(in_us, homes.index, dtype=bool)

    def postal(part: str, standard: pd.Series) -> pd.Series:
        return standard.where(in_us, homes[part])

    street = postal("street", map_distinct(homes["street"], postal_street))
    number = postal("number", homes["number"].str.upper())
    zip_code = homes["postcode"].str.replace(r"^(\d{5}) ?(\d{4})$", r"\1-\2", regex=True)
    columns = (
        homes["household_id"],
        homes["addressee"].mask(homes["addressee"] == "", ANY_RESIDENT),
        (number + " " + street).str.strip(),
        postal("unit", map_distinct(homes["unit"], postal_unit)),
        postal("city", homes["city"].str.upper()),
        postal("region", state),
        postal("postcode", zip_code),
        pd.Series(country or np.where(in_us, "US", ""), homes.index, dtype=str),
    )
    return pd.DataFrame(dict(zip(MAIL_MEANINGS, columns, strict=True)))


def mail_tables(
    homes: pd.DataFrame, country: str, crm_columns: Mapping[str, str]
) -> dict[str, pd.DataFrame]:
    """By file name. `homes` is in street order, and `mailed_before` marks the client's own."""
    labels = mail_columns(homes, country)
    mail = labels[to_be_mailed(homes)].sort_values("ZIP", kind="stable")
    tables = {"mail.csv": mail, "mail_new.csv": mail[~homes["mailed_before"][mail.index]]}
    if crm_columns:
        offered = homes.filter(regex=f"^(parcel_.*|{'|'.join(TABLES['homes'])})$").join(labels)
        if unknown := [name for name in crm_columns if name not in offered]:
            raise InputError(
                f"crm_columns under [delivery] names '{unknown[0]}', which the lists do not have. "
                f'Write ours = "yours", where ours is one of {", ".join(offered)}.'
            )
        tables["crm.csv"] = offered[list(crm_columns)].rename(columns=crm_columns)
    return tables


def postal_street(street: str) -> str:
    """`West Home Place` is `W HOME PL`. A name stays whole: `NORTH ST`, `PARK AVE`, `AVENUE E`."""
    words = re.sub(
        r"[.,](?!\d)", " ", re.sub(r"\b([ns])\.([ew])\b", r"\1\2", street.lower())
    ).split()
    after = []
    if len(words) > 1 and words[-1] in _COMPASS and (len(words) > 2 or not ends_street(words[0])):
        after.append(_COMPASS[words.pop()])
    if len(words) > 1 and words[-1] in USPS_SUFFIXES and not _is_type_first(words):
        after.insert(0, USPS_SUFFIXES[words.pop()])
    if len(words) > 1 and words[0] in _COMPASS:
        words[0] = _COMPASS[words[0]]
    return " ".join([*words, *after]).upper()


def postal_unit(unit: str) -> str:
    """`Apartment 4` is `APT 4`, and a bare `4` is `# 4`."""
    words = re.sub(r"[#,]|\.(?!\d)", " ", unit.lower()).split()
    labels = UNIT_TYPES | UNNUMBERED_UNITS
    bare = len(words) == 1 and words[0] not in labels
    return " ".join(["#"] * bare + [labels.get(word, word) for word in words]).upper()


def _is_type_first(words: list[str]) -> bool:
    """As in "Calle Vista", whose last word is its name."""
    return words[0] in ("calle", "avenida", "camino", "paseo", "via", "rue") and not ends_street(
        words[-1]
    )


def _state_code(region: str) -> str:
    return STATE_CODES.get(region.lower(), region.upper().replace(".", "").removeprefix("US-"))


def _in_united_states(homes: pd.DataFrame, state: pd.Series) -> pd.Series:
    """Spain has a CA too, and Canada and Mexico reach into the boxes, so all three must fit."""
    boxed = [homes["lon"].between(w, e) & homes["lat"].between(s, n) for w, s, e, n in _US_BOXES]
    zip_like = homes["postcode"].str.fullmatch(r"(?:\d{5}(?:[- ]?\d{4})?)?")
    return state.isin([*US_STATES, ""]) & zip_like & np.any(boxed, axis=0)
