"""Keeps other sites' pages out. A browser lets any page send requests to loopback."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 256_000
# Any port, since an SSH tunnel may change it. Any other name may be DNS rebinding.
_LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?", re.IGNORECASE)
_RESPONSE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob: data:; object-src 'none'; base-uri 'none'; "
        "form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def guard(app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _RESPONSE_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        handler = app
        if scope["type"] == "http" and (refusal := _refusal(scope)):
            handler = JSONResponse({"error": refusal[1]}, refusal[0])
        await handler(scope, receive, send_with_headers)

    return guarded


def _refusal(scope: Scope) -> tuple[int, str] | None:
    headers = Headers(scope=scope)
    host = headers.get("host", "")
    if not _LOOPBACK_HOST.fullmatch(host):
        return 403, "Open the review app at 127.0.0.1 or localhost."
    reading = scope["method"] in ("GET", "HEAD")
    # A link may lead to the front page: that changes nothing, and the other site cannot read it.
    by_link = reading and scope["path"] == "/" and headers.get("sec-fetch-dest") == "document"
    own_site = by_link or headers.get("sec-fetch-site", "none") in ("none", "same-origin")
    if not own_site or headers.get("origin") not in (None, f"http://{host}"):
        return 403, "The review app takes no requests from other sites' pages."
    if reading:
        return None
    # No form can send this type, which shuts out browsers too old for the headers above.
    if headers.get("content-type", "").partition(";")[0] != "application/json":
        return 415, "Send JSON, as application/json."
    if not headers.get("content-length", "").isdecimal() or "transfer-encoding" in headers:
        return 411, "Say how long the request is, in Content-Length."
    if int(headers["content-length"]) > MAX_BODY_BYTES:
        return 413, f"A request may have at most {MAX_BODY_BYTES:,} bytes."
    return None
