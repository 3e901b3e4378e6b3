"""The backward pass, in plain log space."""

import numpy as np

from ownimpl.arrays import Floats
from ownimpl.core.probability import log_sum, peak
from ownimpl.kernels.compensated import running_sums
from ownimpl.transitions.chain import Chain


def backward(chain: Chain, log_densities: Floats) -> tuple[Floats, Floats]:
    """beta[t][i] = P(observations after t, and the end | state i at t), as (rows, offsets), like `forward`."""
    best = peak(log_densities)
    rows, scales = np.empty(log_densities.shape), np.zeros(best.shape)
    rows[-1] = chain.log_end
    for t in range(len(rows) - 2, -1, -1):
        row = log_sum(chain.log_into(t + 1) + (log_densities[t + 1] - best[t + 1] + rows[t + 1]), axis=1)
        rows[t], scales[t] = row - peak(row), peak(row) + best[t + 1]
    return rows, running_sums(scales[::-1].flatten())[::-1]
