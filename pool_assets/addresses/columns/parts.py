"""Each row's address as tidy parts, once its columns are known."""

import json
import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np
import pandas as pd
import pyarrow as pa

from pool_assets.addresses.columns.names import BAN_STREET, PLACE_FIELDS, STREET_PIECES, Recognised
from pool_assets.addresses.spellings import UNIT_WORDS, US_STATES
from pool_assets.addresses.text import (
    PARTS,
    hold_numbers,
    map_distinct,
    split_lines,
    tidy,
    tidy_code,
    tidy_number,
)
from pool_assets.vectors.names import find_column

_NUMBER_PIECES = ("number_prefix", "number", "number_suffix")
_STATES_WITH_ZERO_ZIPS = ("CT", "MA", "ME", "NH", "NJ", "NY", "PR", "RI", "VI", "VT")
_MORE_THAN_A_STREET = rf",|#|\D \d{{5}}| (?:{'|'.join(UNIT_WORDS)})\b"
# Split lines are Python strings for a while, which take ten times the memory.
_SPLIT_ROWS = 50_000
_STATE_LAST = rf"\w,? (?:{'|'.join(US_STATES)})$"
_LOST_ZEROS = re.compile(r"\d{3,4}(-\d{4})?")


def as_text(cells: pd.Series, convert: Callable[[str], str] = tidy_code) -> pd.Series:
    """Shapefiles store long keys as floats, which must not come out as 1.7e+16."""
    if cells.dtype.kind == "f":
        return map_distinct(cells, lambda text: np.format_float_positional(float(text), trim="-"))
    return map_distinct(cells, lambda text: convert(unicodedata.normalize("NFC", text)))


def field_text(frame: pd.DataFrame, found: Recognised, field: str) -> pd.Series:
    """One of our fields as tidy text: the first of its columns that is filled in each row."""
    convert = {"number": tidy_number, "city": _tidy_city, "use": _tidy_use}.get(field, tidy_code)
    texts = [as_text(frame[column], convert) for column in found.get(field, [])]
    return reduce(_or_else, texts) if texts else pd.Series("", frame.index, dtype="str")


def address_parts(frame: pd.DataFrame, found: Recognised) -> pd.DataFrame:
    """The six parts of each row's address."""
    parts = pd.DataFrame({part: field_text(frame, found, part) for part in PARTS})
    if found.keys() & {"number_prefix", "number_suffix"}:
        parts["number"] = _joined(frame, found, _NUMBER_PIECES, _join_number, parts["number"])
    _fill_from_lines(parts, frame, found)
    if any(piece in found for piece in STREET_PIECES if piece != "street"):
        whole = _joined(frame, found, STREET_PIECES, _join_street, parts["street"])
        from_line = (field_text(frame, found, "street") == "") & ("street" in found)
        parts["street"] = parts["street"].where(from_line, whole)
    if "last_line" in found:
        places = split_lines("1 Main St, " + field_text(frame, found, "last_line"))
        for part in PARTS[3:]:
            parts[part] = _or_else(parts[part], places[part])
    if "address_levels" in found:
        levels = _levels_text(frame[found["address_levels"][0]])
        parts["region"] = _or_else(parts["region"], map_distinct(levels, _largest_level))
        parts["city"] = _or_else(parts["city"], map_distinct(levels, _smallest_level))
    # Los Angeles writes "PASADENA CA" as the city, and many rolls write 0 for no postcode.
    stated = parts["city"].str.contains(_STATE_LAST) & (parts["region"] == "")
    parts["region"] = parts["region"].mask(stated, parts["city"].str[-2:])
    parts["city"] = parts["city"].mask(stated, parts["city"].str[:-2].str.rstrip(", "))
    parts["postcode"] = parts["postcode"].mask(parts["postcode"].str.fullmatch("[0-]+"), "")
    five_digits = parts["region"].isin(_STATES_WITH_ZERO_ZIPS) | _in_five_digit_country(frame)
    restored = map_distinct(parts["postcode"], _with_leading_zeros)
    parts["postcode"] = restored.where(five_digits, parts["postcode"])
    return parts


def owner_addresses(frame: pd.DataFrame, found: Recognised) -> pd.Series:
    """Each owner's mailing address on one line."""
    if "owner_address" not in found:
        return field_text(frame, found, "owner_address")
    lines = [as_text(frame[name]) for name in found["owner_address"]]
    street = reduce(lambda a, b: (a + " " + b).str.strip(), lines)
    city, region, postcode, last = (field_text(frame, found, f"owner_{f}") for f in PLACE_FIELDS)
    lost_zeros = region.isin(_STATES_WITH_ZERO_ZIPS)
    postcode = postcode.mask(lost_zeros, map_distinct(postcode, _with_leading_zeros))
    place = (city + ", " + (region + " " + postcode).str.strip()).str.strip(", ")
    return (street + ", " + place.where(last == "", last)).str.strip(", ").where(street != "", "")


def _fill_from_lines(parts: pd.DataFrame, frame: pd.DataFrame, found: Recognised) -> None:
    """Take what is missing from a one-line address, or from a street that holds its number."""
    lines = field_text(frame, found, "address")
    if "number" not in found and (hold_numbers(parts["street"]) or "address" not in found):
        lines, parts["street"] = _or_else(parts["street"], lines), ""
    needed = ((parts["number"] == "") | (parts["street"] == "")) & (lines != "")
    if not all(part in found for part in ("unit", "city", "postcode")):
        needed |= lines.str.contains(_MORE_THAN_A_STREET, case=False)
    if needed.any():
        wanted = lines[needed]
        chunks = (wanted.iloc[at : at + _SPLIT_ROWS] for at in range(0, len(wanted), _SPLIT_ROWS))
        split = pd.concat(map(split_lines, chunks)).reindex(parts.index, fill_value="")
        # A line with another number is another address, and lends nothing.
        same = (
            (parts["number"] == "") | (parts["street"] == "") | (parts["number"] == split["number"])
        )
        for part in PARTS:
            parts[part] = _or_else(parts[part], split[part].where(same, ""))


def _joined(
    frame: pd.DataFrame,
    found: Recognised,
    fields: Sequence[str],
    join: Callable[..., str],
    middle: pd.Series,
) -> pd.Series:
    pieces = [middle if f in PARTS else field_text(frame, found, f) for f in fields]
    return map_distinct(reduce(lambda a, b: a + "\t" + b, pieces), lambda t: join(*t.split("\t")))


def _join_number(prefix: str, number: str, suffix: str) -> str:
    """Queens writes 86-78, and Wisconsin N1234. A number that is already whole stays as it is."""
    if prefix and number.isdigit():
        number = f"{prefix}-{number}" if prefix[-1].isdigit() else prefix + number
    is_whole = not number.isdigit() and number.lower().endswith(suffix.lower())
    return number if is_whole or not number else f"{number} {suffix}".strip()


def _join_street(*pieces: str) -> str:
    """A name that already holds its direction or type is not given it twice."""
    at = STREET_PIECES.index("street")
    name, after = pieces[at], " ".join(filter(None, pieces[at + 1 :]))
    for before in filter(None, reversed(pieces[:at])):
        if not name.lower().startswith(f"{before.lower()} "):
            name = f"{before} {name}"
    whole = name if name.lower().endswith(f" {after.lower()}") else f"{name} {after}".strip()
    return whole if pieces[at] else ""


def _or_else(first: pd.Series, second: pd.Series) -> pd.Series:
    return first.where(first != "", second)


def _tidy_city(text: str) -> str:
    text = tidy(text)
    return "" if text.lower() == "unincorporated" else text


def _tidy_use(text: str) -> str:
    text = tidy_code(text)
    return "" if text.lower() in ("yes", "unknown") else text


def _levels_text(levels: pd.Series) -> pd.Series:
    """Overture's `address_levels` is a list in GeoParquet, and that list's JSON elsewhere."""
    values = pa.array(levels)
    if not pa.types.is_nested(values.type):
        return levels
    return pd.Series(map(json.dumps, values.to_pylist()), levels.index, dtype="str")


def _level_values(text: str) -> list[str]:
    return [json.loads(v) or "" for v in re.findall(r'"value":\s*("(?:[^"\\]|\\.)*"|null)', text)]


def _largest_level(text: str) -> str:
    values = _level_values(text)
    return values[0] if len(values) > 1 else ""


def _smallest_level(text: str) -> str:
    return _tidy_city("".join(_level_values(text)[-1:]))


def _in_five_digit_country(frame: pd.DataFrame) -> bool:
    """In North America and France a short numeric postcode has lost zeros; elsewhere it has not."""
    if find_column(list(frame.columns), [BAN_STREET]):
        return True
    if "geometry" not in frame or frame.empty:
        return False
    somewhere = frame["geometry"].iloc[0].centroid
    return somewhere.x < -60 and somewhere.y > 17


def _with_leading_zeros(postcode: str) -> str:
    found = _LOST_ZEROS.fullmatch(postcode)
    return postcode.zfill(10 if found[1] else 5) if found else postcode
