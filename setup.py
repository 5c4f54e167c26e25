"""A shim for tools that need one; the package is described in pyproject.toml."""

from setuptools import setup

setup()
