"""The likelihood by its definition: a sum over every path."""

import numpy as np

from ownimpl.arrays import Floats, Ints
from ownimpl.core.probability import exact_sum, log_sum
from ownimpl.transitions.chain import Chain

MOST_PATHS = 10_000_000


def path_log_probability(chain: Chain, log_densities: Floats, path: Ints) -> float:
    """log P(path, observations)."""
    moves = chain.log_matrices[chain.matrix_at(np.arange(1, len(path))), path[:-1], path[1:]]
    emissions = log_densities[np.arange(len(path)), path]
    return exact_sum([chain.log_start[path[0]], *moves, *emissions, chain.log_end[path[-1]]])


def enumerated_log_likelihood(chain: Chain, log_densities: Floats) -> float:
    length = len(log_densities)
    if length * np.log(chain.size) > np.log(MOST_PATHS + 0.5):
        raise ValueError(
            f"enumerating {chain.size}^{length} paths is too large to finish: the limit is {MOST_PATHS:,}. "
            'Use method="forward".'
        )
    if chain.size == 1:
        return path_log_probability(chain, log_densities, np.zeros(length, dtype=np.int64))
    # One score for each path so far; the column is the path's last state.
    scores = (chain.log_start + log_densities[0])[None, :]
    with np.errstate(over="ignore"):
        for t, density in enumerate(log_densities[1:], 1):
            scores = (scores[:, :, None] + (chain.log_into(t) + density)).reshape(-1, chain.size)
    return float(log_sum((scores + chain.log_end).ravel()))
