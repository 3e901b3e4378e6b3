"""The matrices that lead into a block of steps."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from crosscheck.referee.balls import balls
from crosscheck.referee.columns import FUNCTION, ROUNDING, Column, Positive, Weights
from crosscheck.referee.compiled import kernels
from crosscheck.referee.compiled.data import Rows
from crosscheck.referee.model import ExactModel
from crosscheck.referee.transitions.base import Tally
from crosscheck.spec.tables import Floats, Ints


class Stack(NamedTuple):
    """`matrices[which[t]]` leads into step t of the block, and the last entry of `which` into the step after it."""

    matrices: Floats  # as the kernels' pairs
    which: Ints
    errors: Floats | float = 0.0  # for each step, a bound on the relative error of its matrix

    @property
    def transposed(self) -> Floats:
        return np.ascontiguousarray(self.matrices.swapaxes(1, 2))

    def logs(self, before: Ints, after: Ints) -> Floats:
        """Of these moves into the block's steps."""
        pairs = self.matrices[self.which[:-1], before, after]
        return np.log(np.where(pairs[:, 0] > 0, pairs[:, 0], 1)) + pairs[:, 1] * kernels.LOG_2


class Matrices:
    def __init__(self, model: ExactModel, rows: Rows) -> None:
        self._model, self._rows, self._is_driven = model, rows, model.spec.kind == "logistic"
        if not self._is_driven:
            name = next(path for path in model.parameters if path.startswith("transition"))
            self._fixed = kernels.wide(model.parameters[name].astype(float).reshape(-1, *[len(model.states)] * 2))

    def _moment(self, steps: slice) -> tuple[Column, ...]:
        """Of the moves out of these steps."""
        following = np.arange(steps.start, steps.stop) + 1
        return tuple(map(Column, self._rows.inputs.take(following, axis=0, mode="clip").T))

    def of(self, block: slice) -> Stack:
        rows, wider = self._rows, slice(block.start - 1, block.stop)
        if not self._is_driven:
            steps = (
                np.arange(block.start, block.stop + 1) - rows.offsets[rows.owners(slice(block.start, block.stop + 1))]
            )
            return Stack(self._fixed, self._model.transitions.moment(steps, None) + 0 * steps)
        with np.errstate(all="ignore"):
            logs = [[Positive.of(p).log for p in row] for row in self._model.transitions.matrix(self._moment(wider))]
            middles = np.array([[each.middle for each in row] for row in logs]).transpose(2, 0, 1)
            radii = np.array([[each.radius for each in row] for row in logs]).transpose(2, 0, 1)
            errors = np.max(
                radii + 4 * ROUNDING * abs(middles) + FUNCTION, axis=(1, 2), where=middles > -np.inf, initial=0
            )
        return Stack(np.ascontiguousarray(kernels.wide_exp(middles)), np.arange(len(middles)), errors[:-1])

    def tallies(self, counts: dict[int, Floats]) -> Iterator[Tally]:
        """From each block's counts for each of its matrices, by the block's first step."""
        if not self._is_driven:
            yield from map(Tally, range(len(self._fixed)), balls(sum(counts.values())))
        for block in self._rows.blocks if self._is_driven else ():
            by_move = counts[block.start][1:].transpose(1, 2, 0)
            yield Tally(self._moment(block), np.array([[Weights(each) for each in row] for row in by_move]))
