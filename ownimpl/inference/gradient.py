"""The derivatives of the log-likelihood in the chain's parameters and in each density."""

from typing import NamedTuple

import numpy as np

from ownimpl.arrays import Floats
from ownimpl.chain import Chain
from ownimpl.inference.backward import reversed_lattice
from ownimpl.inference.filtering import Lattice
from ownimpl.kernels import log_space
from ownimpl.probability import TINY_PARAMETER, log_sum, peak


class Slopes(NamedTuple):
    """Each is the posterior weight of the paths through one factor, with that factor left out.

    No parameter is divided by, so they hold at zero. `transition` is filled only in rows with a tiny entry: the
    others are more accurately an expected count over the parameter.
    """

    start: Floats
    transition: Floats
    end: Floats
    log_by_density: Floats


def slopes(chain: Chain, log_densities: Floats) -> Slopes:
    ahead, behind = Lattice(chain, log_densities), reversed_lattice(chain, log_densities)
    # Each row of these four is known only up to a constant, which the normalisers cancel.
    alpha, density_and_beta = ahead.logs.sum(axis=2), behind.logs.sum(axis=2)[::-1]
    predicted = np.vstack([chain.log_start, log_space.predict(*chain.arcs, ahead.logs[:-1])])
    beta = np.vstack([chain.log_end, log_space.predict(*behind.chain.arcs, behind.logs[:-1])])[::-1]

    arrival = density_and_beta - log_sum(predicted + density_and_beta)[:, None]
    transition = np.zeros((chain.size, chain.size))
    for state in np.flatnonzero((chain.transition < TINY_PARAMETER).any(axis=1)):
        transition[state] = np.exp(alpha[:-1, state, None] + arrival[1:]).sum(axis=0)
    best = peak(log_densities)
    normaliser = log_sum(predicted + beta + (log_densities - best))[:, None]
    end = np.exp(alpha[-1] - log_sum(alpha[-1] + chain.log_end))
    return Slopes(np.exp(arrival[0]), transition, end, predicted + beta - normaliser - best)
