"""Forecasts of states and of observations."""

import numpy as np

from ownimpl.arrays import Floats
from ownimpl.inference.filtering import Lattice
from ownimpl.probability import log_sum


def log_state_forecast(lattice: Lattice, horizon: int) -> Floats:
    """Row h - 1 is log P(state h steps after the last | the observations, and no end before then)."""
    rows = np.empty((horizon, lattice.chain.size))
    row = lattice.logs[-1].sum(axis=1)
    for ahead in range(horizon):
        row = log_sum(row[:, None] + lattice.chain.log_transition, axis=0)
        if row.max() == -np.inf:
            raise ValueError(f"there is no forecast {ahead + 1} step(s) ahead: the sequence is certain to have ended.")
        rows[ahead] = row = row - log_sum(row)
    return rows


def log_density_forecast(log_states: Floats, log_densities: Floats) -> Floats:
    """(horizon, candidates): each candidate's density, averaged over the forecast states."""
    return np.array([log_sum(row + log_densities) for row in log_states])
