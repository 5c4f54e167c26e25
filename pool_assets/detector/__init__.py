"""Finds pools: a small network screens everything, and a large one judges the doubtful."""
