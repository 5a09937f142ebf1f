"""Non-negative resolution of a table into contributions and profiles."""
