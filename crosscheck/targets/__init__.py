"""Implementations under test: their names, their processes and the protocol that they speak."""
