"""Finds pools: a small network screens everything, and a large one judges the doubtful."""

SCAN_VERSION = 2
"""Raise it when a change gives other tiles or marks for the same imagery and model."""
