"""Filtering one observation at a time, in constant memory."""

import numpy as np

from ownimpl.arrays import Floats
from ownimpl.batch import Batch, Steps
from ownimpl.definition import Definition
from ownimpl.errors import ImpossibleSequenceError
from ownimpl.kernels import log_space
from ownimpl.probability import log_sum, shares


class Stream:
    """A running filter. An observation that raises an error leaves it as it was."""

    def __init__(self, model: Definition) -> None:
        self._model = model
        self._logs = np.zeros((2, model.chain.size, 2))
        self._totals = np.zeros((1, 2))
        self.steps = 0
        self.log_likelihood = 0.0
        """log P(the observations so far), with no end event."""

    def update(self, observation: Steps) -> Floats:
        """(K,): P(state now | the observations so far). `None` is a missing observation."""
        try:
            densities = self._model.evidence(Batch.of_one([observation])).densities()
        except ValueError as error:
            error.args = (str(error).replace("sequence 0, step 0", f"step {self.steps} of the stream"),)
            raise
        chain, totals = self._model.chain, self._totals.copy()
        unending, lived = np.array([0, self.steps + 2]), np.zeros(1, dtype=np.int64)
        log_space.forward(
            chain.log_start,
            *chain.arcs,
            densities.relative(),
            self.steps,
            unending,
            self._logs,
            totals,
            lived,
            np.empty(2),
            False,
        )
        if not lived[0]:
            raise ImpossibleSequenceError(0, self.steps, self.steps + 1)
        if densities.shifts is not None:
            totals[0, 1] += densities.shifts[0]
        row = self._logs[self.steps % 2].sum(axis=1)
        self._totals, self.steps = totals, self.steps + 1
        self.log_likelihood = float(totals.sum() + log_sum(row))
        return shares(row)
