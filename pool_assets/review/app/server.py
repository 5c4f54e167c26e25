"""Puts the review app together and serves it on loopback."""

import errno
import socket
from contextlib import suppress
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from pool_assets.project.errors import InputError, PoolAssetsError
from pool_assets.project.folder import Project
from pool_assets.review.app import (
    audit_api,
    cells_api,
    changes_api,
    decisions_api,
    links_api,
    marks_api,
    pictures,
)
from pool_assets.review.app.calls import Key, QueueRequest, read_arguments
from pool_assets.review.app.guard import guard
from pool_assets.review.app.leases import Leases
from pool_assets.review.area import open_review
from pool_assets.review.queue import review_queue
from pool_assets.review.verdicts import VerdictStore

LOOPBACK = "127.0.0.1"
DEFAULT_PORT = 8765
_STATIC = Path(__file__).with_name("static")
_VENDOR = Path(__file__).parents[2] / "vendor"


class _Heartbeat(QueueRequest):
    items: list[Key]


def create_app(project: Project) -> ASGIApp:
    leases = Leases.of(project)
    leases.resume()

    async def hold(request: Request) -> Response:
        """Every tab calls this every few seconds, which is also how it notices an outage."""
        holder = read_arguments(_Heartbeat, request, await request.body())
        return JSONResponse({"lost": await run_in_threadpool(leases.hold, holder, holder.items)})

    def overview(request: Request) -> Response:
        names = VerdictStore(project.verdicts_file).query(
            "SELECT DISTINCT assignee FROM assignments"
        )
        areas = list(project.settings().areas)
        return JSONResponse({"areas": areas, "reviewers": sorted(names["assignee"])})

    app = Starlette(
        routes=[
            Route("/api/overview", overview),
            Route("/api/hold", hold, methods=["POST"]),
            *marks_api.routes,
            *cells_api.routes,
            *changes_api.routes,
            *links_api.routes,
            *audit_api.routes,
            *decisions_api.routes,
            *pictures.routes,
            Mount("/vendor", StaticFiles(directory=_VENDOR)),
            Mount("/", StaticFiles(directory=_STATIC, html=True)),
        ],
        exception_handlers={PoolAssetsError: _explain, OSError: _explain},
    )
    app.state.project = project
    return guard(app)


def listen(port: int | None) -> socket.socket:
    """A loopback socket on the given port; with none given, the usual one or else any."""
    try:
        listener = socket.create_server((LOOPBACK, DEFAULT_PORT if port is None else port))
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        if port is None:
            return listen(0)
        raise InputError(f"Port {port} is in use. Give another with --port.") from None
    # Without this, each small answer waits some 40 ms for the browser's acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def create_server(project: Project) -> uvicorn.Server:
    config = uvicorn.Config(
        create_app(project),
        log_level="warning",
        ws="none",
        lifespan="off",
        proxy_headers=False,
        timeout_graceful_shutdown=5,
    )
    return uvicorn.Server(config)


def read_ahead(project: Project) -> None:
    """Load the area that the page shows first, while the reviewer opens a browser."""
    # The page names whatever fails.
    with suppress(PoolAssetsError, OSError):
        for name in list(project.settings().areas)[:1]:
            area = open_review(project, name)
            review_queue(area.marks(), area.threshold, area.looks)


def _explain(request: Request, error: Exception) -> Response:
    """The page sends a request again after 503, but not after 400."""
    return JSONResponse({"error": str(error)}, 400 if isinstance(error, InputError) else 503)
