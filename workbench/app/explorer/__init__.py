"""The whole workbench in one cell."""
