"""The review app: a loopback web server, and the page under `static/` that talks to it."""
