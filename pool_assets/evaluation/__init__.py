"""Scores of found points and polygons against the truth, and where the errors lie."""
