"""Filtering one observation at a time, in constant memory."""

import re
from collections import deque
from copy import copy

import numpy as np
from numpy.typing import ArrayLike

from ownimpl.arrays import Floats, Values
from ownimpl.core.batch import Batch, Steps
from ownimpl.core.errors import ImpossibleSequenceError
from ownimpl.core.probability import shares
from ownimpl.core.timeline import Timeline
from ownimpl.emissions.densities import SplitDensities
from ownimpl.emissions.evidence import Evidence
from ownimpl.fast.lattice import Recursion
from ownimpl.inference import ModelLike
from ownimpl.transitions.chain import Chain

_PROBED_STEPS = 32
_LONGEST_LAG = 10_000
_MOST_PENDING = 256


class Stream:
    """A running filter. An observation that raises an error leaves it as it was.

    A pass in floats answers until a step surprises it (see `Lattice.of`). A stream cannot then start again, so an
    exact pass follows behind, and catches up on the pending steps.
    """

    def __init__(self, model: ModelLike) -> None:
        self._model, self._lags, unending = model, model.emission.lags, np.array([0, np.iinfo(np.int64).max])
        chain = self._piece(0, np.zeros((1, model.process.transitions.input_count)))
        self._rounded, self._exact = (Recursion(chain, unending, rows=2) for _ in range(2))
        self._pending: list[tuple[Values, Floats, Floats]] = []
        self._opening: list[Values] = []
        self._recent: deque[Steps] = deque(maxlen=self._lags)
        self._taken = 0  # steps with a state

    @property
    def steps(self) -> int:
        return self._taken + len(self._recent)

    @property
    def log_likelihood(self) -> float:
        """log P(the observations so far), with no end event."""
        return self._score(self._rounded) if self._taken else 0.0

    def _piece(self, first: int, inputs: Floats) -> Chain:
        return self._model.process.over(
            Timeline(np.array([0, len(inputs)]), self._lags + first, inputs), 0, len(inputs)
        )

    def update(self, observation: Steps, inputs: ArrayLike | None = None) -> Floats | None:
        """(K,): P(state now | the observations so far), or None at a given step. A missing observation is `None`."""
        window = [*self._recent, *[observation] * (self._lags + 1 - len(self._recent))]
        try:
            rows = None if inputs is None else np.tile(inputs, (len(window), 1))
            evidence = self._model.evidence(Batch.of_one(window, rows))
        except ValueError as error:
            error.args = (re.sub(r"sequence 0(, step \d+)?", f"step {self.steps} of the stream", str(error)),)
            raise
        if len(self._recent) < self._lags:
            self._recent.append(copy(observation))
            return None
        self._require_independent_steps(evidence)
        # Where every state can follow every other, one that is far behind can never matter again.
        if len(self._pending) == _MOST_PENDING:
            constant = self._model.process.constant
            self._catch_up(evidence, exactly=not (constant and constant.is_dense))
        table, piece = evidence.table(), self._piece(self._taken, evidence.batch.inputs)
        self._rounded.advance(SplitDensities(table), self._taken, piece)
        if self._rounded.surprises[0] > evidence.limit:
            self._take_exactly(evidence, table, piece)
        else:
            self._pending.append((evidence.values, table, evidence.batch.inputs))
            self._taken += 1
        self._recent.append(copy(observation))
        return shares(self._rounded.relative(self._latest)[0])

    @property
    def _latest(self) -> slice:
        return slice(0, 1) if self._taken % 2 else slice(1, 2)

    def _score(self, forward: Recursion) -> float:
        return float(forward.totals.sum()) + float(forward.moved(forward.chain.gathering, self._latest)[0, 0])

    def _catch_up(self, like: Evidence, exactly: bool = True) -> None:
        if not self._pending:
            return
        rows, tables, inputs = zip(*self._pending, strict=True)
        values, table, first = (
            np.concatenate(np.broadcast_arrays(*rows)),
            np.concatenate(tables),
            self._taken - len(rows),
        )
        pending = Evidence(like.emission, like.size, like.batch, values, None)
        densities = pending.split(0, table) if exactly else SplitDensities(table)
        self._exact.advance(densities, first, self._piece(first, np.concatenate(inputs)))
        self._pending.clear()

    def _take_exactly(self, evidence: Evidence, table: Floats, piece: Chain) -> None:
        self._catch_up(evidence)
        exact, rounded, totals = self._exact, self._rounded, self._exact.totals.copy()
        exact.advance(evidence.split(0, table), self._taken, piece)
        possible = exact.possible_steps[0] > self._taken
        if possible:
            self._taken += 1
        else:
            exact.totals = totals
        # The pass in floats goes on from the exact one.
        rounded.surprises[0] = rounded.totals[0] = 0.0
        if self._taken:
            row = exact.relative(self._latest)
            rounded.logs[self._latest] = np.dstack([row, np.zeros(row.shape)])
            rounded.totals[0, 0] = self._score(exact) - self._score(rounded)
        if not possible:
            raise ImpossibleSequenceError(0, self.steps, self.steps + 1)

    def _require_independent_steps(self, evidence: Evidence) -> None:
        emission = evidence.emission
        if emission.may_read_other_steps and len(self._opening) < _PROBED_STEPS and not evidence.batch.has_missing:
            rows = np.concatenate([*self._opening, evidence.values])
            if len(rows) == _PROBED_STEPS:  # The last test is a long one, for a family that looks far back.
                rows = rows[np.random.default_rng(0).integers(len(rows), size=_LONGEST_LAG)]
            emission.require_independent_steps(rows, "a stream")
            self._opening.append(evidence.values)
