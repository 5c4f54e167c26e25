"""Which rows of a tax roll record a pool: by a flag, a count, a code, or by being there at all."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from pool_assets.addresses.columns.names import name_hints
from pool_assets.addresses.text import folded_words, map_distinct
from pool_assets.project.errors import InputError
from pool_assets.vectors.names import find_column, listed, plain_name

POOL_NAME = re.compile(r"(?<!car)(?<!liver)(?<!whirl)(?<!cess)pool|swim|piscin")
FEATURE_NAME = re.compile(r"feat|impr|extra|amenit|struct|outb|item|code|desc|type")
# Of something beside the pool; NO_POOL may be a number of pools, or the lack of one.
_OTHER_THING = r"heat|house|encl|cage|fence|deck|cover|bath|screen"
_NOT_THE_POOL = re.compile(rf"{_OTHER_THING}|^nopool$")
_PLAIN_NAME = re.compile(r"(?:has|is)?(?:swim(?:ming)?)?pools?(?:yn|flag|ind|indicator|count)?")
_POOL_FEATURE = re.compile(rf"(?<!no )(?<!w o )(?<!without )\bpools?\b(?! (?:{_OTHER_THING}))")
_YES = {"y", "yes", "t", "true", "si", "oui", "ja", "wahr", "vrai", "verdadero"}
_NO = {
    "", "n", "no", "non", "nein", "false", "falsch", "faux", "falso", "na", "nil", "np", "no pool",
    "nopool", "without pool", "not applicable", "absent", "removed", "filled", "filled in",
    "demolished",
}  # fmt: skip
_UNSURE = {"?", "u", "unk", "unknown", "maybe", "tbd", "pending", "unsure"}
_NUMBER = re.compile(r"[-+$€£]?\s*\d[\d., ]*")
# A list of pools that names more of the parcels than this is more likely a list of parcels.
_MOST_POOL_SHARE = 0.8
# With fewer blanks than this, every row may be a pool, and a blank only a detail that is unknown.
_LEAST_BLANK_SHARE = 0.2


@dataclass(frozen=True)
class PoolColumn:
    """`name` is "" for a roll that lists only pools. `reading` says how it was understood."""

    name: str
    values: pd.Series
    has_pool: pd.Series
    # False where each row is one of a parcel's features.
    is_pool_column: bool = False

    @property
    def reading(self) -> str:
        if not self.name:
            return "every row is a pool"
        yes, no = (self.values[rows].unique().tolist() for rows in (self.has_pool, ~self.has_pool))
        return f"a pool where '{self.name}' is {listed(yes, 6)}" + (
            f", and none where it is {listed(no, 6)}" if no else ""
        )


def find_pools(
    table: pd.DataFrame, label: str, mapping: Mapping[str, str], parcel_share: float
) -> PoolColumn:
    """`table` is without its keys, which are those of `parcel_share` of the parcels."""
    every_row = PoolColumn("", pd.Series("", table.index), pd.Series(True, table.index))
    mapped, values = mapping.get("pool"), mapping.get("pool_values")
    if mapped == "":
        return every_row
    names = [name for name in table if _names_pools(name)]
    if mapped:
        names = [name] if (name := find_column(list(table), [mapped])) else []
    if not names and (mapped or values):
        raise InputError(
            f"{label} has no column '{mapped or 'pool'}'. Name one of {listed(list(table))} with "
            "--column roll.pool=..."
        )
    readings = [_read(table[name], label, values) for name in names]
    readings = readings or [each for name in table if (each := _features(table[name]))]
    column = _agreed(readings, label) if readings else every_row
    if mapped or values:
        return column

    flags = [] if readings else [name for name in table if _is_flag(table[name])]
    lacking = column.values[~column.has_pool]
    if flags:
        raise _question(f"{listed(flags)} of {label} may say which parcels have a pool.", flags[0])
    says_yes = column.values.str.casefold().isin({*_YES, "1"}).all()
    if column.has_pool.all() and parcel_share > _MOST_POOL_SHARE and not says_yes:
        raise _question(
            f"{label} lists {parcel_share:.0%} of the parcels, and nothing in it says that any "
            f"has no pool. Its other columns are {listed(list(table))}.",
            column.name or "NAME",
        )
    few_blanks = 0 < len(lacking) < _LEAST_BLANK_SHARE * len(table) and (lacking == "").all()
    if few_blanks and not _PLAIN_NAME.fullmatch(plain_name(column.name)):
        raise _question(
            f"'{column.name}' of {label} is blank in {len(lacking):,} rows, which may be parcels "
            "with no pool, or pools of which that is not known.",
            column.name,
        )
    return column


def _names_pools(name: str) -> bool:
    return bool(POOL_NAME.search(plain_name(name))) and not _NOT_THE_POOL.search(plain_name(name))


def _word(text: str) -> str:
    """`y` or `n` for a number, and otherwise its words in lower case."""
    if _NUMBER.fullmatch(text):
        # Access writes true as -1. Other negative numbers stand for missing values.
        is_missing = text.startswith("-") and text != "-1"
        return "?" if is_missing else "y" if re.search("[1-9]", text) else "n"
    return " ".join(folded_words(text)) or text.strip("-–—. ")


def _read(texts: pd.Series, label: str, pool_values: str | None) -> PoolColumn:
    name = str(texts.name)
    if pool_values:
        wanted = [value.strip().casefold() for value in pool_values.split(",")]
        return PoolColumn(name, texts, texts.str.casefold().isin(wanted), True)
    if (features := _features(texts, named=True)) and texts.str.contains("(?i)garage|shed").any():
        return features
    words = map_distinct(texts, _word)
    seen = set(words.unique())
    # F is false beside T, and fibreglass beside G and V.
    no = _NO | {"f"} if seen - _NO <= {"t", "f"} else _NO
    is_flag = texts.str.casefold().isin(_YES).any()
    if unclear := (seen - no - _YES - {"x"} if is_flag else seen & _UNSURE):
        shown = texts[words.isin(unclear)].unique().tolist()
        raise InputError(
            f"It is not clear whether {listed(shown, 6)} in '{name}' of {label} means a pool. "
            f"Its values are {listed(texts.unique().tolist(), 12)}. List those that do, such as "
            "--column roll.pool_values=Y,P"
        )
    return PoolColumn(name, texts, ~words.isin(no), True)


def _features(texts: pd.Series, *, named: bool = False) -> PoolColumn | None:
    """A column of improvements, such as GARAGE, SHED and POOL GUNITE."""
    name = str(texts.name)
    is_place = name_hints(name) & {"owner", "address", "street", "city"} or "legal" in name.lower()
    if not named and (is_place or not FEATURE_NAME.search(plain_name(name))):
        return None
    words = map_distinct(texts, lambda text: " ".join(folded_words(text.replace("/", " "))))
    has_pool = words.isin([each for each in words.unique() if _POOL_FEATURE.search(each)])
    return PoolColumn(name, texts, has_pool) if has_pool.any() else None


def _is_flag(texts: pd.Series) -> bool:
    seen = {text.casefold() for text in texts.unique()}
    return bool(seen & {*_YES, "1", "x"} and seen & {*_NO, "0", "f"}) and (
        seen <= {*_YES, *_NO, "0", "1", "f", "x"}
    )


def _agreed(readings: list[PoolColumn], label: str) -> PoolColumn:
    """POOL outranks POOL_AREA, so long as that gives no pool that it lacks."""
    first, *others = sorted(readings, key=lambda r: not _PLAIN_NAME.fullmatch(plain_name(r.name)))
    is_plain = _PLAIN_NAME.fullmatch(plain_name(first.name))
    for other in others:
        differ = other.has_pool != first.has_pool
        is_detail = is_plain and not _PLAIN_NAME.fullmatch(plain_name(other.name))
        if (differ & other.has_pool if is_detail else differ).any():
            raise InputError(
                f"'{first.name}' and '{other.name}' of {label} disagree on which parcels have a "
                "pool. Name the one to use: --column roll.pool=..."
            )
    return first


def _question(problem: str, name: str) -> InputError:
    return InputError(
        f"{problem} Add one of:\n"
        f"  --column {shlex.quote(f'roll.pool={name}')}  if that column says which have a pool "
        "(with --column roll.pool_values=A,B for the codes that do)\n"
        "  --column roll.pool=  if every row has a pool"
    )
