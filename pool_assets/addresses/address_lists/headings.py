"""Reads a list's header row as groups of columns, one group for each address in a row."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from pool_assets.vectors.names import plain_name

_NUMBER = "(?:number|num|nbr|no|nr)"
_STREET = "(?:street|str|st|road)"
_ADDRESS = "(?:address|addr|adress|adresse|direccion|domicilio)"
# Tried in order on a heading without spaces. What stands before the match names the group.
_FIELDS = {
    "": r"(?:e?mail\d?|web(?:site)?|(?<!sh)ip|mac)(?<!^mail)(?:address|addr)\d?|phone.*"
    "|(?:cross|nearest)street(?:name)?",
    "house_number": rf"(?:{_STREET}|{_ADDRESS}|add|house|hse|building){_NUMBER}|hausnummer",
    "unit": rf"(?:unit|apartment|apt|flat|suite){{1,2}}{_NUMBER}?",
    "piece": rf"{_STREET}?(?:(?:pre|post?|num|number)?(?:dir|direction|directional|type?|suf|sfx"
    r"|suffix|prefix))|fraction|rep",
    "street": rf"{_STREET}name|nomvoie|street(?:full)?|^(?:road|calle|rue|voie|strasse)",
    "line": rf"(?:full|street)?{_ADDRESS}(?:line)?\d?|street(?:line)?\d|line\d|^situs",
    "number": rf"{_NUMBER}|^numero",
    "city": "city|town|citytown|towncity|municipality|locality|suburb|ville|ciudad|commune",
    "region": "state(?:code|province)?|province|region",
    "postcode": "(?:zip|postal|post|zippostal)code|zip5?|codepostal|codigopostal|plz",
}
_PATTERNS = {name: re.compile(rf"(.*?)(?:{pattern})") for name, pattern in _FIELDS.items()}
_USUAL_GROUP = re.compile(
    "(?:bill|ship|mail|service|site|situs|prop(?:erty)?|home|customer|job|pool|other)?(?:p?ing|to)?"
)
_WEAK_ENDING = re.compile("st(?!reet|ate)|line")
_MAPPED = {"number": "house_number", "address": "line", "number_suffix": "piece"}
_LONGEST_HEADING = 40
KNOWN_NAMES = [
    f"{group} {name}"
    for group in ("", "billing", "shipping", "mailing", "service", "site", "customer")
    for name in ("address", "address 1", "street", "number", "city", "zip", "postcode", "name")
]


@dataclass
class Group:
    """The places of one address's columns, by field: Billing Street and Billing Zip, say."""

    name: str
    columns: dict[str, list[int]] = field(default_factory=dict)

    @property
    def is_postal(self) -> bool:
        return self.name.startswith(("bill", "mail"))

    @property
    def lines(self) -> list[int]:
        return sorted(self.columns.get("street", []) + self.columns.get("line", []))

    def only(self, name: str) -> int | None:
        """A field's column, unless there are two and it is unclear which belongs."""
        places = self.columns.get(name, [])
        return places[0] if len(places) == 1 else None


def read_header(cells: Sequence[str], mapping: Mapping[str, str], *, first: bool) -> list[Group]:
    """The groups that hold a street. There are none if the row is not a header."""
    mapped = {
        plain_name(theirs): "piece" if ours.startswith("street_") else _MAPPED.get(ours, ours)
        for ours, theirs in mapping.items()
    }
    groups: dict[str, Group] = {}
    usual = spelt_out = False
    for place, cell in enumerate(cells):
        name = plain_name(cell) if len(cell) <= _LONGEST_HEADING else ""
        group, kind = ("", mapped[name]) if mapped.get(name) in _FIELDS else _heading(name)
        if kind:
            groups.setdefault(group, Group(group)).columns.setdefault(kind, []).append(place)
        if kind in ("street", "line"):
            usual |= bool(_USUAL_GROUP.fullmatch(group))
            spelt_out |= "addr" in name
    # "Fern Street" and "Bad address" are more often values than headings.
    fields = sum(len(group.columns) for group in groups.values())
    if not usual and not (spelt_out and (first or fields > 1)):
        return []
    addressed = [group for group in groups.values() if group.lines]
    if len(addressed) == 1 and "" in groups:  # Mailing Address, City, Zip
        addressed[0].columns = groups[""].columns | addressed[0].columns
    return addressed


@lru_cache(maxsize=4096)
def _heading(name: str) -> tuple[str, str]:
    for kind, pattern in _PATTERNS.items():
        if found := pattern.fullmatch(name):
            group = found[1]
            # "First Name", "Cust No" and "Memo Line 1" only end as an address's headings do.
            if _WEAK_ENDING.match(name, len(group)) and not _USUAL_GROUP.fullmatch(group):
                continue
            # A customer's number is not a house's.
            return group, "" if kind == "number" and group not in ("", "site", "situs") else kind
    return "", ""
