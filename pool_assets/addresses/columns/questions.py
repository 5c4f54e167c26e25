"""Refusals of files that can be read in two ways, each with the options that settle it."""

import shlex
from collections.abc import Mapping, Sequence

from pool_assets.addresses.columns.values import Column
from pool_assets.project.errors import InputError

_MEANINGS = {
    "street_direction": "comes before the street's name, as in W King St",
    "street_postdirection": "comes after the street's name, as in King St W",
    "street_pretype": "comes before the street's name, as in Highway 59",
    "number": "is the house number",
}


class UnclearColumnsError(InputError):
    """`found` has the fields that are not in question, such as a parcel's key."""

    found: Mapping[str, list[str]] = {}


def _question(problem: str, role: str, *options: tuple[str, str, str]) -> UnclearColumnsError:
    lines = (
        f"\n  --column {shlex.quote(f'{role}.{ours}={theirs}')}  {when}"
        for ours, theirs, when in options
    )
    return UnclearColumnsError(f"{problem} Add one of:{''.join(lines)}")


def looks_like_part(
    label: str, role: str, column: Column, fields: Sequence[str]
) -> UnclearColumnsError:
    examples = ", ".join(column.sample.drop_duplicates()[:4])
    return _question(
        f"'{column.name}' in {label} looks like part of the address ({examples}), but its name and "
        "place do not say which.",
        role,
        *((ours, column.name, f"if it {_MEANINGS.get(ours, 'comes last')}") for ours in fields),
        (fields[0], "", "if it is no part of the address"),
    )


def may_be_owners(label: str, role: str, name: str, ours: str, reason: str) -> UnclearColumnsError:
    return _question(
        f"'{name}' in {label} may be the owner's mailing address and not the property's: {reason}.",
        role,
        (ours, name, "if it is the property's"),
        ("owner_address", name, "if it is the owner's; mailing then needs site addresses"),
    )


def contradiction(problem: str, role: str, line: str) -> UnclearColumnsError:
    return _question(
        f"{problem}.",
        role,
        ("address", line, "to use that column"),
        ("address", "", "to use the number and street columns"),
    )
