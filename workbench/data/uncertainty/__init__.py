"""Measurement errors: their compact form, their checks and their propagation."""
