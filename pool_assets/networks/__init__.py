"""Stores networks in files that run no code, and runs them on a CPU or a GPU."""
