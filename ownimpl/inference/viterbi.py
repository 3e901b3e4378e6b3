"""The most probable path, in plain log space."""

import numpy as np

from ownimpl.arrays import Floats, Ints
from ownimpl.core.probability import peak
from ownimpl.transitions.chain import Chain


def viterbi(chain: Chain, log_densities: Floats) -> Ints:
    """Ties go to the lowest state, at the last step and at each step back."""
    relative = log_densities - peak(log_densities)
    came_from = np.zeros(relative.shape, dtype=np.int64)
    scores = chain.log_start + relative[0]
    for t in range(1, len(relative)):
        candidates = (scores - peak(scores))[:, None] + chain.log_into(t)
        came_from[t] = candidates.argmax(axis=0)
        scores = candidates.max(axis=0) + relative[t]
    path = np.empty(len(relative), dtype=np.int64)
    path[-1] = (scores - peak(scores) + chain.log_end).argmax()
    for t in range(len(path) - 1, 0, -1):
        path[t - 1] = came_from[t, path[t]]
    return path
