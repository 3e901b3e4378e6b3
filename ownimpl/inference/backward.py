"""The backward pass. It is the forward pass of the reversed sequence, with every transition turned round."""

import numpy as np

from ownimpl.arrays import Floats
from ownimpl.chain import Chain
from ownimpl.inference.filtering import Lattice
from ownimpl.kernels.compensated import running_sums
from ownimpl.probability import log_sum, peak


def backward(chain: Chain, log_densities: Floats) -> tuple[Floats, Floats]:
    """beta[t][i] = P(observations after t, and the end | state i at t), as (rows, offsets), like `forward`."""
    best = peak(log_densities)
    rows, scales = np.empty(log_densities.shape), np.zeros(best.shape)
    rows[-1] = chain.log_end
    for t in range(len(rows) - 2, -1, -1):
        row = log_sum(chain.log_transition + (log_densities[t + 1] - best[t + 1] + rows[t + 1]), axis=1)
        rows[t], scales[t] = row - peak(row), peak(row) + best[t + 1]
    return rows, running_sums(scales[::-1].flatten())[::-1]


def reversed_lattice(chain: Chain, log_densities: Floats) -> Lattice:
    """The compiled forward pass, run from the end to the start."""
    last = np.ones(chain.size) if chain.end is None else chain.end
    return Lattice(Chain(last, chain.transition.T, chain.start), np.ascontiguousarray(log_densities[::-1]))


def log_beta(chain: Chain, log_densities: Floats) -> Floats:
    return reversed_lattice(chain, log_densities).log_predicted()[::-1].copy()
