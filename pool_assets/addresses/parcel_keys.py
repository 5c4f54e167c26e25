"""Finds a parcel's key as another file spells it: `0171-053-12` is `17105312`."""

import re
from collections.abc import Callable
from functools import cached_property

import pandas as pd

from pool_assets.addresses.text import map_distinct, tidy_code

_SEPARATOR = r"[^a-z0-9]+"
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = f"(?:{'|'.join(_MONTHS)})"
_DATE = (
    rf"\d\d?[- ]{_MONTH}|{_MONTH}[- ]\d\d?|\d\d?/\d\d?/(?:19|20)\d\d"
    r"|(?:19|20)\d\d-\d\d-\d\d(?: 00:00:00)?"
)
_ROUNDED = r"\d(?:[.,]\d+)?e\+\d+"
# This share of keys of one length shows that their separators carry no meaning.
_FIXED_WIDTH_SHARE = 0.95


class KeyMatcher:
    """The closest spelling wins, and one that fits two parcels matches neither."""

    def __init__(self, parcel_keys: pd.Series) -> None:
        self.keys = parcel_keys[parcel_keys != ""].drop_duplicates().reset_index(drop=True)
        self._spelled: dict[object, pd.DataFrame] = {}

    def __call__(self, keys: pd.Series) -> pd.Series:
        """The parcel's own key for each, or ""."""
        keys = map_distinct(keys, tidy_code)
        sure = self.candidates(keys).drop_duplicates("given", keep=False)
        return keys.map(sure.set_index("given")["parcel_key"]).astype("str").fillna("")

    def candidates(self, keys: pd.Series) -> pd.DataFrame:
        """Every `parcel_key` that each distinct `given` key may stand for."""
        left = keys[keys != ""].drop_duplicates()
        exact = pd.Index(self.keys).get_indexer(left) >= 0
        found = [pd.DataFrame({"given": left[exact], "parcel_key": left[exact]})]
        left = left[~exact]
        for spell in (_folded, _by_parts, _as_decimal, _run_together):
            if left.empty:
                break
            pairs = self._pairs(left, spell(left), spell)
            if spell is _run_together and not self._has_fixed_width:
                # 18-98 is not 189-8, though 1898 may be either.
                pairs = pairs[~(_has_parts(pairs["given"]) & _has_parts(pairs["parcel_key"]))]
            found.append(pairs)
            left = left[~left.isin(pairs["given"].unique())]
        if len(dates := left[is_date(left)]):
            readings = dates.map(_before_it_was_a_date).explode()
            found.append(self._pairs(dates[readings.index], readings.astype("str"), _by_parts))
        return pd.concat(found, ignore_index=True).drop_duplicates()

    def _pairs(
        self, given: pd.Series, spelled: pd.Series, spell: Callable[[pd.Series], pd.Series]
    ) -> pd.DataFrame:
        if spell not in self._spelled:
            own = pd.DataFrame({"spelled": spell(self.keys), "parcel_key": self.keys})
            self._spelled[spell] = own[own["spelled"] != ""]
        asked = pd.DataFrame({"given": given.array, "spelled": spelled.array})
        return asked.merge(self._spelled[spell])[["given", "parcel_key"]]

    @cached_property
    def _has_fixed_width(self) -> bool:
        shapes = self.keys.str.replace(r"\w", "0", regex=True)
        return bool(shapes.value_counts(normalize=True).max() >= _FIXED_WIDTH_SHARE)


def is_date(keys: pd.Series) -> pd.Series:
    """Which keys a spreadsheet may have taken for dates, as it does 3-12."""
    return keys.str.lower().str.fullmatch(_DATE)


def is_rounded(keys: pd.Series) -> pd.Series:
    """Which keys a spreadsheet cut to a few digits, such as 1.71053E+11."""
    return keys.str.lower().str.fullmatch(_ROUNDED)


def _folded(keys: pd.Series) -> pd.Series:
    """Lower case, and without what a spreadsheet adds to a number or to keep it as text."""
    keys = keys.str.lower().str.lstrip("'").str.replace(r"^(\d+)[.,]0+$", r"\1", regex=True)
    grouped = keys.str.fullmatch(r"\d{1,3}(?:,\d{3})+(?:\.0+)?")
    return keys.mask(grouped, keys.str.replace(r",|\.0+$", "", regex=True))


def _by_parts(keys: pd.Series) -> pd.Series:
    """`0171-053-12-0000` is `171 53 12`."""
    parts = _folded(keys).str.replace(_SEPARATOR, " ", regex=True).str.strip()
    parts = parts.str.replace(r"\b0+(\w)", r"\1", regex=True)
    return parts.str.replace(r"(?: 0)+$", "", regex=True)


def _as_decimal(keys: pd.Series) -> pd.Series:
    """`012.10` is `12.1`."""
    decimals = keys.where(keys.str.fullmatch(r"\d+[.,]\d+"), "")
    return decimals.str.replace(",", ".").str.strip("0")


def _run_together(keys: pd.Series) -> pd.Series:
    return _folded(keys).str.replace(_SEPARATOR, "", regex=True).str.lstrip("0")


def _has_parts(keys: pd.Series) -> pd.Series:
    return _folded(keys).str.contains(rf"\d{_SEPARATOR}\d")


def _before_it_was_a_date(text: str) -> list[str]:
    """The pairs of numbers that a spreadsheet, American or not, turns into this date."""
    words = re.findall(r"[a-z]+|\d+", text.lower())[:3]
    numbers = [_MONTHS.index(word) + 1 if word in _MONTHS else int(word) for word in words]
    year = next((number for number in numbers if number > 1000), None)
    first, second = (number for number in numbers if number != year)
    readings = [f"{first} {second}", f"{second} {first}"]
    if year and 1 in (first, second):
        # 3-45 becomes the first of March 1945.
        readings.append(f"{first * second} {year % 100}")
    return readings
