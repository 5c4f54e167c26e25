"""Imagery on servers. Every request goes through one `Client`, so GDAL is given no URL."""
