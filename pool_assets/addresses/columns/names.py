"""What a column's name says: the exact names of our fields, and the words that hint at them."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from pool_assets.project.errors import InputError
from pool_assets.vectors.coordinates import POSITION_SETTINGS
from pool_assets.vectors.names import find_columns, listed, without_accents

Recognised = dict[str, list[str]]
"""For each of our fields, the file's columns that fill it."""

# Best first, separated by spaces.
ADDRESS_NAMES = {
    "number_prefix": "AddNum_Pre number_prefix",
    "number": (
        "situs_number situs_num situs_no site_number AddNo_Full addr:housenumber house_number "
        "house_num house_no street_number street_num street_no address_number addr_num addr_number "
        "Add_Number st_num st_number building_number number numero num no nr hausnummer"
    ),
    "number_suffix": "AddNum_Suf number_suffix house_number_suffix num_suffix",
    "street_premodifier": "St_PreMod",
    "street_direction": "St_PreDir predir pre_direction street_predir street_prefix",
    "street_pretype": "St_PreTyp",
    "street_separator": "St_PreSep",
    "street": (
        "situs_street situs_street_name site_street StNam_Full addr:street street full_street_name "
        "street_full nom_voie street_name st_name str_name road road_name addr:place calle rue "
        "voie strasse"
    ),
    "street_type": "St_PosTyp street_type street_suffix st_type st_suffix str_type road_type",
    "street_postdirection": "St_PosDir postdir post_direction street_postdir",
    "street_postmodifier": "St_PosMod",
    "unit": (
        "situs_unit site_unit unit addr:unit unit_number unit_num unit_no apartment apt apt_number "
        "apt_no apt_suite apt_unit flat suite address_2 address_line_2 street_2 street_address_2"
    ),
    "city": (
        "situs_city site_city property_city prop_city postal_city Post_City Post_Comm addr:city "
        "city town city_town town_city nom_commune Inc_Muni municipality locality suburb commune "
        "ville municipio ciudad"
    ),
    "region": (
        "situs_state site_state property_state addr:state addr:province state region province "
        "state_province state_code provincia"
    ),
    "postcode": (
        "situs_zip situs_zip_code site_zip property_zip prop_zip addr:postcode postcode "
        "postal_code zip_code zip zip5 zip_postal_code code_postal codigo_postal plz"
    ),
    "address": (
        "situs_address situs_addr situs site_address site_addr property_address prop_addr "
        "service_address street_address address_line_1 address_1 street_1 address full_address "
        "full_addr addr:full addr customer_address home_address adresse direccion"
    ),
    "last_line": "last_line city_state_zip",
    "address_levels": "address_levels",
}
STREET_PIECES = tuple(field for field in ADDRESS_NAMES if field.startswith("street"))
PLACE_FIELDS = ("city", "region", "postcode", "last_line")
FILLED_IN_TURN = ("city", "use", "unit")
# These may as well count a file's rows.
VAGUE_NUMBER_NAMES = ("number", "num", "no", "nr")
BAN_STREET = "nom_voie"
_KEY = (
    "parcel_key parcel_id apn pid pin parcel_number parcel_num parcel_no parcel ain cad_parcelles "
    "refcat"
)
_USE = "use land_use use_desc use_description use_type property_type property_use current_use"
# A person's name is used only where it is mapped.
_PEOPLE = {"owner_address": "", "addressee": ""}
_PROPERTY = ADDRESS_NAMES | _PEOPLE
ROLE_NAMES = {
    "addresses": _PROPERTY | {"parcel_key": _KEY, "use": f"{_USE} Addr_Type address_type"},
    "parcels": _PROPERTY | {"parcel_key": _KEY, "use": _USE},
    "buildings": _PROPERTY | {"use": f"{_USE} building building_type class subtype usage"},
    "streets": {
        "name": "name full_name street_name st_name street road_name",
        "kind": "kind highway fclass class road_class road_type subtype",
    },
    "postcodes": {
        "postcode": ADDRESS_NAMES["postcode"] + " ZCTA5CE20 ZCTA5CE10 zcta5 zcta",
        "city": ADDRESS_NAMES["city"] + " PO_NAME",
        "region": ADDRESS_NAMES["region"] + " stusps",
    },
    # Only for checking a mapping: `address_lists` and `tax_roll` have the names.
    "suppress": dict.fromkeys(ADDRESS_NAMES, ""),
    "roll": dict.fromkeys(("parcel_key", "pool", "pool_values"), ""),
}

# Patterns over a name's words in lower case: `PropAddress_PreDir` is "prop address pre dir".
_HINTS = {
    "owner": (
        r"\bown|owner|\bmail|mailing|\btax ?(?:p|nam|add|city|state|zip)|\bbill|grantee|\bm ?addr"
        r"|propietari|\bm(?:city|state|zip|unit)\b"
    ),
    "site": (
        r"situs|\bsite|\bsit\b|\bprop(?!ietari)|\bloc(?!al)|\bphy|\bprem(?:ise|\b)|\bservice"
        r"|\bs(?:city|state|zip|unit)\b"
    ),
    # Another address than the present one, or a range of them.
    "former": (
        r"\b(?:alt|alias|aka|old|prev|prior|former|cross|xst|from|low|high|min|max)"
        r"(?:\b|ernat|ious|add|st|name|num)|\bto\b|legal|desc|\bnotes?\b|comment"
    ),
    "unrelated": (
        r"\b(?:side|parity|twp|twn|township|rng|range|qtr|quarter|qq|sec|section|facing|aspect|flag"
        r"|zone|zoning|status|class|use|district|ward|sector|region|state|county|grid|map|sub|subdiv"
        r"\w*|(?:lot|block|blk|tract|plat)(?:no|num)?|year|yr|area|acres|sqft|value|floors?"
        r"|esn|book|page|phone|(?:f|o|gu|object|global|parcel)?id|pin|apn|parcel|acct|account|x|y|z)\b"
    ),
    "address": r"addr|adress|\badd?r?\b|situs|\bloc(?:ation)?\b|\bline\b|\bbox\b|direccion",
    "street": r"street|road|\b(?:l?st|str|strt|rd)(?:\b|n|t|d|p|s)|calle|voie|\bvia\b",
    "name": r"nam|\bnm\b|\bnom",
    "number": r"num|nbr|\bno\b|no$|\bnr\b|house|\bhse?|civic|\bbldg\b",
    "before": r"pre(?!m|v|c|s)|pre ?mod|pre ?sep|pr?fx|\bprd\b",
    "after": r"pos(?!tal|it)|suf|sfx|\bpod\b|frac|half",
    "direction": r"dir|quad",
    "type": r"typ|\btipo",
    "modifier": r"mod(?:ifier|\b)|sep(?:arator|\b)|\bext(?:ension|\b)|qualifier",
    "unit": r"(?<!comm)(?<!opport)unit(?!s| ?(?:typ|count|cnt|price|val))|\bapt(?!s)|suite|subadd",
    "city": r"(?<!capa)city|\btown\b|\bmuni|community|\b(?:po|zip) ?name|postal ?cty",
    "region": r"state\b|\bprov|\bst$",
    "postcode": r"zip(?! ?(?:4|ext|plus|name|suf))|post(?:al)? ?co?de?",
    "key": r"parc|\bapn|pin\b|folio|strap|\bsbl|\btms|\bbbl|tax ?(?:id|lot|key)|map ?(?:lot|par)",
}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")


@lru_cache(maxsize=4096)
def name_hints(name: str) -> frozenset[str]:
    """The keys of `_HINTS` that a name suggests. A joined table's name in front is passed over."""
    own = re.sub(r"^\w{3,}\.(?=\w{3})", "", without_accents(name[:200]))
    words = " ".join(_WORD.findall(own)).lower()
    return frozenset(hint for hint, pattern in _HINTS.items() if re.search(pattern, words))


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


def mapped_columns(header: Sequence[str], role: str, columns: Mapping[str, str]) -> Recognised:
    """The user's mapping, as far as this file has its columns. A field mapped to "" has none."""
    found = {
        field: [theirs] if theirs in header else find_columns(header, [theirs])[:1]
        for field, theirs in columns.items()
        if field in ROLE_NAMES[role]
    }
    return {field: names for field, names in found.items() if names or not columns[field]}


def recognise(header: Sequence[str], role: str, columns: Mapping[str, str]) -> Recognised:
    """The columns that fill each of our fields, by name alone. See also `recognition`."""
    mapped = mapped_columns(header, role, columns)
    free = [name for name in header if [name] not in mapped.values()]
    found: Recognised = {}
    for field, names in ROLE_NAMES[role].items():
        if candidates := mapped.get(field, find_columns(free, names.split())):
            found[field] = candidates if field in FILLED_IN_TURN else candidates[:1]
    return found


def has_addresses(found: Recognised) -> bool:
    return "street" in found or "address" in found


def require_addresses(found: Recognised, header: Sequence[str], label: str) -> None:
    if not has_addresses(found):
        raise InputError(
            f"{label} has no street or address column: its columns are {listed(header)}. Head "
            "them number and street, or address, or name them: --column number=... "
            "--column street=..."
        )
