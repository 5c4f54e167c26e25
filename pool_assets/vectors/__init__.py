"""Reading and writing points, lines, polygons and tables in the formats that people have."""
