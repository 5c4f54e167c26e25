"""Fetching over HTTP: one client, one cache, one remote file, and URLs that are safe to show."""
