"""Pyro's DiscreteHMM."""
