"""Projection pursuit, its traces and its test."""
