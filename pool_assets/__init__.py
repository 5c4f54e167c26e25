"""Turns aerial imagery into the addresses of households with open swimming pools."""

__version__ = "0.1.0"
