"""The derivatives of the log-likelihood in the chain's parameters and in each density."""

from typing import NamedTuple

import numpy as np

from ownimpl.arrays import Floats, Logs
from ownimpl.core.decimals import floats, like, precision
from ownimpl.core.probability import TINY_PARAMETER, log_sum
from ownimpl.fast.lattice import Lattice, reversed_lattice


class Slopes(NamedTuple):
    """Each is the posterior weight of the paths through one factor, with that factor left out.

    No parameter is divided by, so they hold at zero. `moves` is filled only in rows with a tiny entry: the
    others are more accurately an expected count over the parameter.
    """

    start: Floats
    moves: Floats
    end: Floats
    log_by_density: Logs


def slopes(ahead: Lattice) -> Slopes:
    chain, behind = ahead.chain, reversed_lattice(ahead.chain, ahead.densities)
    # Each row of these four is known only up to a constant, which the normalisers cancel.
    alpha, density_and_beta = ahead.rows(), behind.rows()[::-1]
    predicted = np.vstack([like(alpha, chain.log_start), ahead.predicted()])
    beta = np.vstack([like(alpha, chain.log_end), behind.predicted()])[::-1]

    with precision():
        arrival = density_and_beta - log_sum(predicted + density_and_beta)[:, None]
        moves, matrices = np.zeros(chain.matrices.shape), chain.matrix_at(np.arange(1, len(alpha)))
        for state in np.flatnonzero((chain.matrices < TINY_PARAMETER).any(axis=(0, 2))):
            np.add.at(moves[:, state], matrices, np.exp(floats(alpha[:-1, state, None] + arrival[1:])))
        normaliser = log_sum(alpha + beta)[:, None]
        end = np.exp(floats(alpha[-1] - normaliser[-1]))
        by_density = predicted + beta - normaliser - like(alpha, ahead.peaks)[:, None]
    return Slopes(np.exp(floats(arrival[0])), moves, end, by_density)
