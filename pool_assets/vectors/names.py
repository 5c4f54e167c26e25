"""Matching column and layer names whatever their case, accents and punctuation."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

_SHAPEFILE_NAME_LENGTH = 10
_LONGEST_NAME = 200
_BRACKETED = re.compile(r"(?<=\S)\s*[(\[].*[)\]]\s*$")


def without_accents(text: str) -> str:
    if text.isascii():
        return text
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """`Zip Code`, `ZIP_CODE` and `zip-code (5 digits)` are all `zipcode`."""
    name = _BRACKETED.sub("", name).replace("#", "no")
    return "".join(filter(str.isalnum, without_accents(name).casefold()))


def find_columns(header: Sequence[str], known: Iterable[str]) -> list[str]:
    """The columns that bear one of the known names, in the order of those names."""
    spelled: dict[str, list[str]] = {}
    for column in filter(None, header):
        spelled.setdefault(plain_name(column[:_LONGEST_NAME]), []).append(column)
    wanted = [plain_name(name) for name in known]
    whole = [column for name in wanted if name for column in spelled.get(name, ())]
    tens = [(c, plain_name(c)) for c in header if len(c) == _SHAPEFILE_NAME_LENGTH]
    cut_short = [c for name in wanted for c, plain in tens if plain[7:] and name.startswith(plain)]
    return list(dict.fromkeys(whole + cut_short))


def find_column(header: Sequence[str], known: Iterable[str]) -> str | None:
    return next(iter(find_columns(header, known)), None)


def columns_for(role: str, columns: Mapping[str, str]) -> dict[str, str]:
    """The user's mapping as it applies to one role: `parcels.use` outranks `use`."""
    general = {ours: theirs for ours, theirs in columns.items() if "." not in ours}
    prefix = f"{role}."
    own = {k.removeprefix(prefix): theirs for k, theirs in columns.items() if k.startswith(prefix)}
    return general | own


def listed(names: Sequence[str], most: int = 25) -> str:
    """Names for a message."""
    shown = ", ".join(repr(name[:40]) for name in names[:most]) or "none"
    return shown + (", ..." if len(names) > most else "")
