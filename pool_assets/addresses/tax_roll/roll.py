"""Reads a tax roll, and matches its keys with the parcels'."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from pool_assets.addresses.columns.names import ROLE_NAMES, name_hints
from pool_assets.addresses.parcel_keys import KeyMatcher, is_date, is_rounded
from pool_assets.addresses.tax_roll.pool_column import (
    FEATURE_NAME,
    POOL_NAME,
    PoolColumn,
    find_pools,
)
from pool_assets.addresses.text import map_distinct, tidy_code
from pool_assets.project.errors import InputError
from pool_assets.vectors.gathering import Kept, to_frame, with_progress
from pool_assets.vectors.names import find_column, find_columns, listed, plain_name
from pool_assets.vectors.read import explained, open_part, read_table
from pool_assets.vectors.sources import choose_part
from pool_assets.vectors.streams import Request

_KEY_NAMES = ROLE_NAMES["parcels"]["parcel_key"].split()
_SAMPLE_KEYS = 20_000
# Of a wider roll, only the columns whose names are promising are read.
_MOST_COLUMNS = 30
# Of the roll's keys or the parcels, whichever are fewer.
_LEAST_MATCHED_SHARE = 0.2
# A county's pools, against the parcels of one town, match only as many as the town has pools.
_LEAST_POOLS, _LEAST_POOL_SHARE = 10, 0.01
_TAX_YEAR = r"^(?:tax|roll|fiscal|assess\w*)?(?:year|yr|fy|date)$"


@dataclass(frozen=True)
class TaxRoll:
    """`pools` has a row for each key with a pool: `parcel_key`, `roll_value` and `is_parcel`."""

    pools: pd.DataFrame
    source: str
    key_column: str
    reading: str

    def describe(self) -> list[str]:
        strays = self.pools["parcel_key"][~self.pools["is_parcel"]].tolist()
        lines = [
            f"{len(self.pools):,} parcels with a pool in {self.source}",
            f"keys in '{self.key_column}'; {self.reading}",
        ]
        return lines + [f"{len(strays):,} match no parcel: {listed(strays, 3)}"] * bool(strays)


def read_roll(
    source: str | Path, parcels: str | Path, parcel_column: str, columns: Mapping[str, str]
) -> TaxRoll:
    """Keys are matched with the whole parcel file, so none is taken for a like one in the area."""
    mapping = {k.removeprefix("roll."): v for k, v in columns.items() if k.startswith("roll.")}
    own = read_table(parcels, role="parcels", only=[parcel_column]).frame[parcel_column]
    matcher = KeyMatcher(map_distinct(own, tidy_code))
    key_names = [*filter(None, [mapping.get("parcel_key")]), parcel_column, *_KEY_NAMES]
    table, label = _read_texts(source, key_names, mapping)
    key = _key_column(table, label, matcher, key_names, mapping.get("parcel_key"))
    if _look_like_keys(pd.Series([key]), matcher).all() and not find_column([key], key_names):
        table, key = _with_header_as_row(table, key)

    pairs = matcher.candidates(table[key])
    is_parcel = table[key].isin(pairs["given"].unique())
    is_row = is_parcel | _look_like_keys(table[key], matcher)
    keyless, table = table[table[key] == ""], table[is_row]
    matched = pairs["given"].nunique()
    if matched < min(_LEAST_POOLS, _LEAST_MATCHED_SHARE * table[key].nunique()) or not matched:
        raise _few_matches(table[key], label, matched, matcher, parcel_column)
    column = find_pools(table.drop(columns=key), label, mapping, matched / len(matcher.keys))
    fewer = min(table[key].nunique(), len(matcher.keys))
    is_town = column.has_pool.all() and matched >= _LEAST_POOL_SHARE * len(matcher.keys)
    if matched < _LEAST_MATCHED_SHARE * fewer and not is_town:
        raise _few_matches(table[key], label, matched, matcher, parcel_column)
    _check_rows_agree(table, key, column, label)

    pools = pd.DataFrame({"given": table[key], "roll_value": column.values})[column.has_pool]
    pools = pools.drop_duplicates("given").merge(pairs, how="left")
    _check_keys_whole(pools, label)
    pools["is_parcel"] = pools["parcel_key"].notna()
    pools["parcel_key"] = pools["parcel_key"].fillna(pools.pop("given"))
    reading = column.reading + f"; {len(keyless):,} rows have no key" * bool(len(keyless))
    return TaxRoll(pools.drop_duplicates("parcel_key", ignore_index=True), label, key, reading)


def _read_texts(
    source: str | Path, key_names: Sequence[str], mapping: Mapping[str, str]
) -> tuple[pd.DataFrame, str]:
    request = Request(key_names, only_named=False)
    with explained(source):
        part = choose_part(source, "roll", key_names)
        with open_part(part, request) as stream:
            names = _worth_reading(stream.header, key_names, mapping)
            kept = Kept(part.label)
            for batch in with_progress(stream, part.label):
                kept.add(batch.select(names))
    if +request.left_out:
        reason, count = request.left_out.most_common(1)[0]
        raise InputError(f"{count:,} rows of {part.label} have {reason}. Correct them.")
    frame = to_frame(kept.table(names))
    return frame.apply(map_distinct, args=(tidy_code,)).astype("str"), part.label


def _worth_reading(
    header: Sequence[str], key_names: Sequence[str], mapping: Mapping[str, str]
) -> list[str]:
    keys = _named_as_keys(header, key_names)
    if len(header) <= _MOST_COLUMNS or not keys:
        return list(header)
    mapped = find_columns(header, mapping.values())
    pools = [name for name in header if POOL_NAME.search(plain_name(name))]
    features = [name for name in header if FEATURE_NAME.search(plain_name(name))]
    return list(dict.fromkeys([*keys, *mapped, *(pools or features), *header[:_MOST_COLUMNS]]))


def _named_as_keys(header: Sequence[str], key_names: Sequence[str]) -> list[str]:
    hinted = (name for name in header if "key" in name_hints(name))
    return list(dict.fromkeys([*find_columns(header, key_names), *hinted]))


def _key_column(
    table: pd.DataFrame, label: str, matcher: KeyMatcher, names: Sequence[str], mapped: str | None
) -> str:
    """The column whose values are the parcels' keys. Its name settles a close call."""
    header = list(table)
    if mapped:
        if column := find_column(header, [mapped]):
            return column
        raise InputError(f"{label} has no column '{mapped}'. Its columns are {listed(header)}.")
    named = _named_as_keys(header, names)
    sample = table.iloc[:: len(table) // _SAMPLE_KEYS + 1]
    # Plain numbers, such as years and row counts, match short keys by chance.
    likely = [n for n in header if n in named or not sample[n].str.fullmatch(r"\d{0,6}").all()]
    found = {name: matcher(sample[name]) for name in (likely if named else header)}
    counts = {name: keys[keys != ""].nunique() for name, keys in found.items()}
    best = max(counts, key=lambda name: (counts[name], name in named))
    rivals = [n for n in found if 2 * counts[n] > counts[best] and not found[n].equals(found[best])]
    close = [best, *rivals]
    close = find_columns(close, names) or [name for name in close if name in named] or close
    if len(close) > 1:
        raise InputError(
            f"The columns {listed(close)} of {label} all hold parcel keys, and they differ. "
            "Name the right one: --column roll.parcel_key=..."
        )
    return close[0]


def _look_like_keys(texts: pd.Series, matcher: KeyMatcher) -> pd.Series:
    """False for headings, totals and notes."""
    most_letters = matcher.keys.str.count("[A-Za-z]").max()
    has_words = (texts.str.count("[A-Za-z]") > most_letters + 1) & ~is_date(texts)
    return texts.str.contains(r"\d") & ~has_words


def _with_header_as_row(table: pd.DataFrame, key: str) -> tuple[pd.DataFrame, str]:
    names = [f"column_{place}" for place in range(1, table.shape[1] + 1)]
    first = ["" if cell in names else tidy_code(cell) for cell in table]
    rows = [pd.DataFrame([first], columns=names, dtype="str"), table.set_axis(names, axis=1)]
    return pd.concat(rows, ignore_index=True), names[list(table).index(key)]


def _few_matches(
    keys: pd.Series, label: str, matched: int, matcher: KeyMatcher, parcel_column: str
) -> InputError:
    if keys.empty:
        examples = listed(matcher.keys[:3].tolist())
        return InputError(f"{label} holds no parcel keys, such as {examples}.")
    if is_rounded(keys).any():
        return _damaged(keys[is_rounded(keys)], label)
    return InputError(
        f"Only {matched:,} of the {keys.nunique():,} keys in '{keys.name}' of {label} match a "
        f"parcel. The roll has {listed(keys[:3].tolist())}, and '{parcel_column}' of the parcels "
        f"has {listed(matcher.keys[:3].tolist())}. Check that both are of the same county, or name "
        "the two key columns: --column roll.parcel_key=... --column parcels.parcel_key=..."
    )


def _damaged(keys: pd.Series, label: str) -> InputError:
    return InputError(
        f"A spreadsheet has turned keys of {label} into dates or rounded numbers, such as "
        f"{listed(keys.tolist(), 3)}. Export the roll again, with its keys as text."
    )


def _check_keys_whole(pools: pd.DataFrame, label: str) -> None:
    strays = pools["given"][pools["parcel_key"].isna()]
    if len(damaged := strays[is_rounded(strays) | is_date(strays)]):
        raise _damaged(damaged, label)
    if len(twice := pools["given"][pools["given"].duplicated()]):
        parcels = pools["parcel_key"][pools["given"] == twice.iloc[0]].tolist()
        raise InputError(
            f"The key '{twice.iloc[0]}' in {label} may be any of the parcels {listed(parcels)}, "
            f"and {twice.nunique():,} keys are unclear in this way. Write those as the parcels do, "
            "or export the roll again with its keys as text."
        )


def _check_rows_agree(table: pd.DataFrame, key: str, column: PoolColumn, label: str) -> None:
    """A parcel may have a row for each building, but not for each year or each opinion."""
    if not column.is_pool_column:
        return
    apart = re.compile(f"{_TAX_YEAR}|{POOL_NAME.pattern}")
    same = [n for n in table if n == key or (n != column.name and not apart.search(plain_name(n)))]
    rows = table[table[key].duplicated(keep=False)]
    answers = column.has_pool[rows.index].groupby([rows[name] for name in same])
    if len(both := rows[key][answers.transform("nunique") > 1]):
        raise InputError(
            f"{label} says both that parcel '{both.iloc[0]}' has a pool and that it has none. "
            "Keep one row for each parcel, such as that of the latest tax year."
        )
