"""Fetching over HTTP: one client, one cache, and URLs that are safe to show."""
