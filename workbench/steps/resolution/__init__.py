"""Curve resolution and source apportionment."""
