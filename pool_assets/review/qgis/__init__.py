"""Review work as a GeoPackage: out to QGIS, and back."""
