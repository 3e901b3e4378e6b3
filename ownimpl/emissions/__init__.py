"""Emission families, one a file."""
