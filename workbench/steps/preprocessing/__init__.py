"""Steps that transform the values."""
