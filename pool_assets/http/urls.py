"""URLs, and the tokens in them."""

import os
import re
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from pool_assets.project.errors import InputError
from pool_assets.project.files import fingerprint

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_URL = re.compile(r"https?://[^\s'\"`]+")
_SHOWN_PARAMETERS = {"layer", "layers", "collections"}
# Signatures are renewed while the imagery stays the same. The short names are Azure's.
_SECRET_PARAMETER = re.compile(
    r"key|token|sig|auth|credential|secret|password|expires|policy|^x-(amz|goog)-|^s[a-z]{1,4}$"
)
_MEANINGFUL_PARAMETERS = {"style", "srs", "scale", "size", "state"}
_IMAGE_NAME = re.compile(r"\.(tiff?|jp2|vrt|xml|json)$", re.IGNORECASE)
# A password typed as it is may hold "/", "?" or "#". Digits and a slash are a port instead.
_CREDENTIALS = re.compile(r"^[^/:\[]*:(?!\d+[/?])[^@]*@")
_LONG_WORD = re.compile(r"[A-Za-z0-9]{16}")


def public_url(source: str) -> str:
    """A source as it may be shown or stored: with no password, query or key-like folder."""
    if "://" not in source:
        return source
    scheme, rest = source.split("://", 1)
    rest = _CREDENTIALS.sub("", rest)
    address, _, query = rest.partition("#")[0].partition("?")
    host, *folders = address.split("/")
    path = ["…" if _looks_like_key(folder) else folder for folder in folders]
    shown = urlencode([pair for pair in parse_qsl(query) if pair[0].lower() in _SHOWN_PARAMETERS])
    return f"{scheme}://{'/'.join([host.rpartition('@')[2], *path])}{'?' * bool(shown)}{shown}"


def without_tokens(text: str) -> str:
    """Text with each URL in it made public."""
    return _URL.sub(lambda found: public_url(found[0]), text)


def identity_of(url: str) -> str:
    """A fingerprint of what a URL names, which a renewed token leaves as it is."""
    parts = urlsplit(url)
    query = [
        (name, value)
        for name, value in parse_qsl(parts.query)
        if name.lower() in _MEANINGFUL_PARAMETERS or not _SECRET_PARAMETER.search(name.lower())
    ]
    return fingerprint(parts.netloc.rpartition("@")[2], parts.path, sorted(query))


def fill_variables(source: str) -> str:
    """Put environment variables in place of `${NAME}`. Only for URLs that the user typed."""
    if unset := [name for name in _VARIABLE.findall(source) if not os.environ.get(name)]:
        raise InputError(f"{public_url(source)} needs the environment variable {unset[0]}. Set it.")
    return _VARIABLE.sub(lambda found: os.environ[found[1]], source)


def parameters_of(url: str) -> dict[str, str]:
    """The query, with its names in lower case."""
    return {name.lower(): value for name, value in parse_qsl(urlsplit(url).query)}


def with_parameters(url: str, parameters: dict[str, str], without: tuple[str, ...] = ()) -> str:
    """The URL with these parameters in place of any of the same name, in any letter case."""
    address, _, query = url.partition("?")
    dropped = {name.lower() for name in (*parameters, *without)}
    kept = [
        pair
        for pair in query.split("&")
        if pair and unquote(pair.partition("=")[0]).lower() not in dropped
    ]
    added = [urlencode(parameters, safe="{}:,/")] if parameters else []
    return f"{address}?{'&'.join(kept + added)}".removesuffix("?")


def with_path(url: str, path: str, parameters: dict[str, str]) -> str:
    """The URL ending in this path, which it may do already. Its own query is kept."""
    address, _, query = url.partition("?")
    return with_parameters(f"{address.rstrip('/').removesuffix(path)}{path}?{query}", parameters)


def _looks_like_key(folder: str) -> bool:
    if _IMAGE_NAME.search(folder) or "{" in folder:
        return False
    is_mixed = any(map(str.isdigit, folder)) and any(map(str.isalpha, folder))
    return is_mixed and (len(folder) >= 24 or bool(_LONG_WORD.search(folder)))
