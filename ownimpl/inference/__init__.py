"""Inference, one algorithm a file. It sees only a chain and log emission densities."""
