"""A package that adds a method and a metric to llard, as docs/extending.md shows."""
