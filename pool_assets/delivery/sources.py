"""How a delivery names and credits its sources to a client."""

from collections.abc import Iterable
from pathlib import PurePath
from urllib.parse import urlsplit

_GEOCODER_TERMS = {
    "nominatim": "Some addresses are © OpenStreetMap contributors, under the ODbL.",
    "google": (
        "Some addresses come from the Google Geocoding API, whose terms restrict storing, sharing "
        "and mailing them, and showing them on other maps."
    ),
}


def public_name(source: str) -> str:
    """A source without what is private to the analyst: a file's folders, a URL's path and keys."""
    if "://" in source:
        return urlsplit(source[source.index("://") + 1 :]).hostname or "remote source"
    return PurePath(source).name if source.startswith(("/", "~", ".")) else source


def geocoder_terms(address_sources: Iterable[str]) -> list[str]:
    return [_GEOCODER_TERMS[name] for name in address_sources if name in _GEOCODER_TERMS]
