"""How a delivery names and credits its sources to a client."""

from collections.abc import Iterable
from pathlib import PurePath
from urllib.parse import urlsplit

_OSM = "© OpenStreetMap contributors, under the Open Database Licence (ODbL)."
_CREDITS = {
    "osm": _OSM,
    "nominatim": _OSM,
    "overture": (
        "Overture Maps Foundation. Buildings and streets are under the ODbL; each address keeps "
        "the licence of its original source."
    ),
    "naip": "Imagery: USDA National Agriculture Imagery Program, public domain.",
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


def credits_for(sources: Iterable[str]) -> list[str]:
    """The credit and terms of each source that is a known service."""
    return list(dict.fromkeys(_CREDITS[name] for name in sources if name in _CREDITS))
