"""From the columns of well-known address files, and plain English ones, to ours."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import reduce

import pandas as pd
import pyarrow as pa

from pool_assets.addresses.column_names import ADDRESS_NAMES, ROLE_NAMES
from pool_assets.addresses.text import (
    PARTS,
    hold_numbers,
    map_distinct,
    split_lines,
    tidy,
    tidy_code,
)
from pool_assets.project.errors import InputError
from pool_assets.vectors.coordinates import POSITION_SETTINGS
from pool_assets.vectors.names import find_column, find_columns, listed, plain_name

_STREET_PIECES = (
    "street_direction",
    "street_pretype",
    "street",
    "street_type",
    "street_postdirection",
)
_WHOLE_STREET_NAMES = ("StNam_Full", "addr:street", "full_street_name", "street_full")
_BAN_STREET = "nom_voie"
_FILLED_IN_TURN = ("city", "use", "unit")
_STATES_WITH_ZERO_ZIPS = ("CT", "MA", "ME", "NH", "NJ", "NY", "PR", "RI", "VI", "VT")
_LOST_ZEROS = re.compile(r"\d{3,4}(-\d{4})?")

Recognised = dict[str, list[str]]


def known_names(role: str, columns: Mapping[str, str]) -> list[str]:
    """Every column name worth reading for a role."""
    return [*columns.values(), *" ".join(ROLE_NAMES[role].values()).split()]


def check_mapping(columns: Mapping[str, str]) -> None:
    fields = sorted({*POSITION_SETTINGS, *(f for names in ROLE_NAMES.values() for f in names)})
    for key in columns:
        role, _, field = key.rpartition(".")
        if field not in fields or (role and role not in ROLE_NAMES):
            raise InputError(
                f"'{key}' cannot be mapped in `columns`. Write ours = \"yours\", where ours is one "
                f'of {", ".join(fields)}, or is limited to one layer, as in "parcels.use".'
            )


def recognise(header: Sequence[str], role: str, columns: Mapping[str, str]) -> Recognised:
    """For each of our fields that the file has, the columns that fill it."""
    fields = ROLE_NAMES[role]
    mapped = {
        field: [theirs] if theirs in header else find_columns(header, [theirs])[:1]
        for field, theirs in columns.items()
        if field in fields
    }
    free = [name for name in header if [name] not in mapped.values()]
    if _about_site(find_columns(free, f"{fields.get('street')} {fields.get('address')}".split())):
        # Beside a site address, a plain "city" or "zip" is the owner's.
        plain = find_columns(free, " ".join(ADDRESS_NAMES.values()).split())
        free = [name for name in free if name not in plain or _about_site([name])]
    if not find_column(header, [_BAN_STREET]):
        # Outside the French BAN, "rep" is a salesperson.
        free = [name for name in free if plain_name(name) != "rep"]
    found: Recognised = {}
    for field, names in fields.items():
        candidates = mapped.get(field) or find_columns(free, names.split())
        if candidates:
            found[field] = candidates if field in _FILLED_IN_TURN else candidates[:1]
    if find_column(found.get("street", []), _WHOLE_STREET_NAMES):
        found = {field: c for field, c in found.items() if not field.startswith("street_")}
    if find_column(found.get("number", []), ["AddNo_Full"]):
        found.pop("number_suffix", None)
    return found


def _about_site(names: Sequence[str]) -> bool:
    return any(plain_name(name).startswith(("situs", "site", "prop")) for name in names)


def may_be_owners(found: Recognised, header: Sequence[str], columns: Mapping[str, str]) -> bool:
    """Whether a table names owners and has one address, with nothing to say whose it is."""
    used = [*found.get("street", []), *found.get("address", [])]
    if _about_site(used) or {"street", "address"} & columns.keys():
        return False
    others = [name for name in map(plain_name, header) if name.startswith(("own", "mail"))]
    return bool(others) and not any("addr" in name or "street" in name for name in others)


def has_addresses(found: Recognised) -> bool:
    return "street" in found or "address" in found


def require_addresses(found: Recognised, header: Sequence[str], label: str) -> None:
    if not has_addresses(found):
        raise InputError(
            f"{label} has no street or address column: its columns are {listed(header)}. Head "
            "them number and street, or address, or map them in the area's settings: "
            'columns = { number = "...", street = "..." }'
        )


def field_text(frame: pd.DataFrame, found: Recognised, field: str) -> pd.Series:
    """One of our fields as tidy text: the first of its columns that is filled in each row."""
    convert = {"city": _tidy_city, "use": _tidy_use}.get(field, tidy_code)
    texts = [map_distinct(frame[column], convert) for column in found.get(field, [])]
    return reduce(_or_else, texts) if texts else pd.Series("", frame.index, dtype="str")


def address_parts(frame: pd.DataFrame, found: Recognised) -> pd.DataFrame:
    """The six parts of each row's address."""
    parts = pd.DataFrame({part: field_text(frame, found, part) for part in PARTS})
    if "number_suffix" in found:
        suffix = field_text(frame, found, "number_suffix")
        parts["number"] = (parts["number"] + " " + suffix).str.strip()
    _fill_from_lines(parts, frame, found)
    if any(piece in found for piece in _STREET_PIECES if piece != "street"):
        parts["street"] = _whole_street(parts["street"], frame, found)
    if "address_levels" in found:
        levels = _levels_text(frame[found["address_levels"][0]])
        parts["region"] = _or_else(parts["region"], map_distinct(levels, _largest_level))
        parts["city"] = _or_else(parts["city"], map_distinct(levels, _smallest_level))
    five_digits = parts["region"].isin(_STATES_WITH_ZERO_ZIPS) | _in_five_digit_country(frame)
    restored = map_distinct(parts["postcode"], _with_leading_zeros)
    parts["postcode"] = restored.where(five_digits, parts["postcode"])
    return parts


def _fill_from_lines(parts: pd.DataFrame, frame: pd.DataFrame, found: Recognised) -> None:
    """Take what is missing from a one-line address, or from a street that holds its number."""
    lines = field_text(frame, found, "address")
    if hold_numbers(parts["street"]) or not {"number", "address"} & found.keys():
        lines, parts["street"] = _or_else(parts["street"], lines), ""
    needed = ((parts["number"] == "") | (parts["street"] == "")) & (lines != "")
    if not needed.any():
        return
    split = split_lines(lines[needed]).reindex(parts.index, fill_value="")
    if hold_numbers(lines):
        # A column headed "No" or "Number" then only counts the rows.
        parts["number"] = parts["number"].mask(parts["street"] == "", "")
    for part in PARTS:
        parts[part] = _or_else(parts[part], split[part])


def _whole_street(street: pd.Series, frame: pd.DataFrame, found: Recognised) -> pd.Series:
    if "street" not in found:
        return street
    pieces = [street if p == "street" else field_text(frame, found, p) for p in _STREET_PIECES]
    return map_distinct(reduce(lambda a, b: a + "\t" + b, pieces), _join_street)


def _join_street(pieces: str) -> str:
    """A name that already holds its direction or type is not given it twice."""
    direction, pretype, name, kind, postdirection = pieces.split("\t")
    for before in (pretype, direction):
        if not name.lower().startswith(f"{before.lower()} "):
            name = f"{before} {name}".strip()
    after = f"{kind} {postdirection}".strip()
    return name if name.lower().endswith(f" {after.lower()}") else f"{name} {after}".strip()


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
    if find_column(list(frame.columns), [_BAN_STREET]):
        return True
    if "geometry" not in frame or frame.empty:
        return False
    somewhere = frame["geometry"].iloc[0].centroid
    return somewhere.x < -60 and somewhere.y > 17


def _with_leading_zeros(postcode: str) -> str:
    found = _LOST_ZEROS.fullmatch(postcode)
    return postcode.zfill(10 if found[1] else 5) if found else postcode
