"""Steps, their registry, and the record of what was done to a dataset."""
