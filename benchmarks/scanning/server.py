"""Serves a folder of GeoTIFFs on loopback, as a list of STAC items, with a delay on each reply."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from pool_assets.imagery import open_imagery


@contextmanager
def serve(folder: Path, latency_s: float) -> Iterator[str]:
    items = [
        {
            "geometry": raster.footprint.__geo_interface__,
            "properties": {},
            "assets": {"image": {"href": Path(raster.label).name}},
        }
        for raster in open_imagery(folder).rasters
    ]
    listing = folder / "items.json"
    listing.write_text(json.dumps({"type": "FeatureCollection", "features": items}))

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            time.sleep(latency_s)
            path = folder / Path(self.path).name
            size, asked = path.stat().st_size, self.headers.get("Range")
            first, last = map(int, asked[6:].split("-")) if asked else (0, size - 1)
            self.send_response(206 if asked else 200)
            self.send_header("Content-Range", f"bytes {first}-{last}/{size}")
            self.send_header("Content-Length", str(last + 1 - first))
            self.end_headers()
            with path.open("rb") as file:
                self.connection.sendfile(file, first, last + 1 - first)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{listing.name}"
        server.shutdown()
