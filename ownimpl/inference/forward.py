"""The forward pass, in plain log space."""

import numpy as np

from ownimpl.arrays import Floats
from ownimpl.core.probability import log_sum, peak
from ownimpl.kernels.compensated import running_sums
from ownimpl.transitions.chain import Chain


def forward(chain: Chain, log_densities: Floats) -> tuple[Floats, Floats]:
    """alpha[t][j] = P(observations up to t, state j at t), as (rows, offsets): log alpha[t] = rows[t] + offsets[t].

    Each row is kept near 0. Otherwise one outlier, or a long sequence, would leave no digits for the differences
    between states.
    """
    best = peak(log_densities)
    rows, scales = np.empty(log_densities.shape), np.empty(best.shape)
    for t, density in enumerate(log_densities - best):
        predicted = log_sum(rows[t - 1][:, None] + chain.log_into(t), axis=0) if t else chain.log_start
        scales[t] = peak(predicted + density)
        rows[t] = predicted + density - scales[t]
    return rows, running_sums((best + scales).ravel())
