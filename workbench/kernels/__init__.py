"""The solvers: arrays in, arrays out."""
