"""Models of known classes or concentrations."""
