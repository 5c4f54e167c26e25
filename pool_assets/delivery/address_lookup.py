"""Finds the pools that were delivered at an address, as someone types it."""

import re
from itertools import accumulate

from pool_assets.addresses.normalising import number_key, street_key, street_words, unit_key
from pool_assets.addresses.text import folded_words, split_line
from pool_assets.lineage.database import reading
from pool_assets.project.folder import Project


def pools_at(project: Project, address: str) -> list[str]:
    """The IDs of the pools at this number and street, narrowed by a unit, town or postcode."""
    number, street, unit, city, _, postcode = split_line(address)
    digits = re.search(r"[1-9]\d*", number)
    if not street or not digits:
        return []
    with reading(project) as connection:
        rows = connection.execute(
            "SELECT DISTINCT address, pool_id FROM delivered_rows "
            "WHERE regexp_matches(address, $1) ORDER BY ALL",
            [rf"^\D*0*{digits[0]}(\D|$)"],
        ).fetchall()
    found = [(line, pool_id) for line, pool_id in rows if _starts_with(line, number, street)]
    if unit:
        found = [row for row in found if unit_key(split_line(row[0])[2]) in ("", unit_key(unit))]
    for part in filter(None, (postcode[:5], city)):
        words = set(folded_words(part))
        found = [row for row in found if words <= set(folded_words(row[0]))] or found
    return list(dict.fromkeys(pool_id for _, pool_id in found))


def _starts_with(line: str, number: str, street: str) -> bool:
    """A recorded address has no commas, so where its street ends is not known."""
    own_number, *rest = split_line(line)
    beginnings = accumulate(street_words(" ".join(rest)))
    return number_key(own_number) == number_key(number) and street_key(street) in beginnings
