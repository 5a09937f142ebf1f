"""The dataset layout, its uncertainty and its record."""
