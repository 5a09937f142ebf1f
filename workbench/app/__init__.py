"""The whole workbench in one piece: the report."""
