"""Pseudo-residuals: where each value lies in its predicted distribution, as a quantile of the standard normal."""

import numpy as np

from ownimpl.arrays import Floats
from ownimpl.core.decimals import floats, like, precision
from ownimpl.core.probability import log_sum
from ownimpl.emissions.base import Tails
from ownimpl.fast.lattice import Lattice, reversed_lattice


def log_state_chances(ahead: Lattice, with_later_steps: bool) -> Floats:
    """(T, K): log P(state at t | the steps before t, and those after it if asked)."""
    chain, predicted = ahead.chain, ahead.predicted()
    logs = np.vstack([like(predicted, chain.log_start), predicted])
    with precision():
        if with_later_steps:
            beta = reversed_lattice(chain, ahead.densities).predicted()
            logs = logs + np.vstack([like(beta, chain.log_end), beta])[::-1]
        return floats(logs - log_sum(logs)[:, None])


@np.errstate(invalid="ignore")
def pseudo_residuals(log_chances: Floats, tails: Tails) -> Floats:
    """(T, D). The probability of the value itself, if it has one, counts half on each side."""
    from scipy.special import ndtri_exp

    below, above = (
        np.logaddexp.reduce(log_chances[..., None] + np.logaddexp(side, tails.at - np.log(2)), axis=1)
        for side in (tails.below, tails.above)
    )
    # Only the smaller tail has its digits.
    return np.where(below < above, ndtri_exp(np.minimum(below, 0)), -ndtri_exp(np.minimum(above, 0)))
