"""Outlines of pools, buildings and plots, their scoring, and text-prompted proposals."""
