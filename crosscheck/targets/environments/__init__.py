"""Environments built from requirements with uv, and kept in the user's cache folder."""
