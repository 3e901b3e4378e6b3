"""Filtering: the forward pass of one sequence, kept whole, and what can be read from it."""

import numpy as np

from ownimpl.arrays import Floats
from ownimpl.chain import Chain
from ownimpl.errors import ImpossibleSequenceError
from ownimpl.kernels import log_space
from ownimpl.kernels.compensated import running_sums
from ownimpl.probability import peak, shares


class Lattice:
    """log alpha[t][j] = sum(logs[t][j]) + offsets[t]: `forward`, compiled, with two floats for each log."""

    def __init__(self, chain: Chain, log_densities: Floats) -> None:
        length = len(log_densities)
        self.chain = chain
        self.logs = np.empty((length, chain.size, 2))
        totals, lived, peaks = np.zeros((1, 2)), np.zeros(1, dtype=np.int64), np.empty(length)
        bounds = np.array([0, length])
        log_space.forward(
            chain.log_start, *chain.arcs, log_densities, 0, bounds, self.logs, totals, lived, peaks, False
        )
        self.offsets = running_sums(peaks)
        self.log_likelihood = float(totals.sum())
        self._lived = int(lived[0])

    def possible(self) -> "Lattice":
        if self.log_likelihood == -np.inf:
            raise ImpossibleSequenceError(0, self._lived, len(self.logs))
        return self

    def log_alpha(self) -> Floats:
        return np.asarray((self.logs[..., 0] + self.offsets[:, None]) + self.logs[..., 1])

    def log_predicted(self) -> Floats:
        """log P(observations before t, state j at t)."""
        moved = log_space.predict(*self.chain.arcs, self.logs[:-1]) + self.offsets[:-1, None]
        return np.vstack([self.chain.log_start, moved])

    def filtered(self) -> Floats:
        return shares(self.logs.sum(axis=2))

    def origins(self, first: int, stop: int) -> Floats:
        """[t - first][i][j] = P(state i at t | state j at t + 1, observations up to t)."""
        return _origins(self.logs[first:stop], self.chain.log_transition)

    def final(self) -> Floats:
        """P(last state | all observations, and the end)."""
        return np.asarray(_origins(self.logs[-1:], self.chain.log_end[:, None])[0, :, 0])


def _origins(logs: Floats, log_moves: Floats) -> Floats:
    high = np.where(log_moves > -np.inf, logs[:, :, None, 0], -np.inf)
    return shares((high - peak(high, axis=1)) + logs[:, :, None, 1] + log_moves, axis=1)
