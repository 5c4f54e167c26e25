"""Imagery on servers. Every request goes through one `Client`, and GDAL never sees a URL."""
