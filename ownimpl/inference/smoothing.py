"""Posteriors of states and of pairs of states, in the readable form."""

import numpy as np

from ownimpl.arrays import Floats
from ownimpl.core.probability import shares
from ownimpl.inference.forward import forward
from ownimpl.transitions.chain import Chain


def smooth(chain: Chain, log_densities: Floats) -> tuple[Floats, Floats]:
    """gamma[t][i] = P(state i at t | everything) and xi[t][i][j] = P(i at t, j at t + 1 | everything).

    This equals alpha * beta / likelihood. Given the next state, later observations say nothing more about this
    one, so the walk back needs no densities and no outlier can cost it digits.
    """
    log_alpha, _ = forward(chain, log_densities)
    gamma = np.empty(log_alpha.shape)
    xi = np.empty((len(gamma) - 1, chain.size, chain.size))
    gamma[-1] = shares(log_alpha[-1] + chain.log_end)
    for t in range(len(gamma) - 2, -1, -1):
        came_from = shares(log_alpha[t][:, None] + chain.log_into(t + 1), axis=0)
        xi[t] = came_from * gamma[t + 1]
        gamma[t] = xi[t].sum(axis=1)
    return gamma, xi
