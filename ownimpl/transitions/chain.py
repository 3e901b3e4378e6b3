"""Start, moves and end over some steps, in the forms that the algorithms take them."""

from typing import NamedTuple, Self

import numpy as np

from ownimpl.arrays import NO_INDICES, Bools, Floats, Ints
from ownimpl.core.immutable import Immutable, lazy
from ownimpl.core.probability import log, log_table
from ownimpl.kernels.panels import Panels, pad, panels_of
from ownimpl.kernels.scaled import LEAST_EXACT_WEIGHT


class Arcs(NamedTuple):
    """The non-zero transitions, grouped by where they lead. The end is one more state, number K.

    The arcs into state j are those from `first[j]` up to `first[j + 1]`. `log_weights` has a row for each matrix.
    """

    first: Ints
    source: Ints
    log_weights: Floats
    which: Ints = NO_INDICES


class Chain(Immutable):
    """Weights of at most 1 on starting, moving and ending. Inference does not need them to sum to 1.

    `matrices[which[t]]` leads into step t. With no `which`, the one matrix leads into every step.
    """

    start: Floats
    matrices: Floats
    end: Floats | None
    which: Ints
    size: int
    has_matrix_a_step = False
    """If not, a chain over fewer steps has the same matrices."""
    hides_weights = False
    """Whether some weights are so small that only their logs have all their digits."""

    def __init__(self, start: Floats, matrices: Floats, end: Floats | None = None, which: Ints = NO_INDICES) -> None:
        vars(self).update(start=start, matrices=matrices, end=end, which=which, size=len(start))

    @classmethod
    def from_logs(cls, log_start: Floats, log_transition: Floats) -> Self:
        """For weights that may be too small for a float."""
        chain = cls(np.exp(log_start), np.exp(log_transition)[None])
        present = log_start > -np.inf, log_transition > -np.inf
        vars(chain).update(log_start=log_start, log_matrices=log_transition[None], _present=present)
        chain.hides_weights = any(((logs < -700) & (logs > -np.inf)).any() for logs in (log_start, log_transition))
        return chain

    def matrix_at(self, steps: Ints | int) -> Ints | int:
        return self.which[steps] if len(self.which) else 0 * steps

    def log_into(self, step: int) -> Floats:
        """(K, K): the log of the matrix that leads into a step."""
        return self.log_matrices[self.matrix_at(step)]

    @lazy
    def endless(self) -> "Chain":
        """The same chain for a sequence that is not known to have ended."""
        if self.end is None:
            return self
        chain = Chain(self.start, self.matrices, None, self.which)
        vars(chain).update(log_matrices=self.log_matrices)
        return chain

    @lazy
    def reversed(self) -> "Chain":
        """From the end to the start of one sequence, with every transition turned round."""
        start = np.ones(self.size) if self.end is None else self.end
        chain = Chain(start, self.matrices.swapaxes(1, 2), self.start, np.roll(self.which[::-1], 1))
        vars(chain).update(log_matrices=self.log_matrices.swapaxes(1, 2), log_end=self.log_start)
        return chain

    @lazy
    def log_start(self) -> Floats:
        return log(self.start)

    @lazy
    def log_matrices(self) -> Floats:
        return log(self.matrices)

    @lazy
    def log_end(self) -> Floats:
        return np.zeros(self.size) if self.end is None else log(self.end)

    # For the kernels in log space.

    @lazy
    def arcs(self) -> Arcs:
        ends = np.broadcast_to(self.log_end, (len(self.log_matrices), 1, self.size))
        into = np.concatenate([self.log_matrices.swapaxes(1, 2), ends], axis=1)
        target, source = np.nonzero(into.max(axis=0) > -np.inf)
        weights = np.ascontiguousarray(into[:, target, source])
        return Arcs(np.searchsorted(target, np.arange(self.size + 2)), source.copy(), weights, self.which.copy())

    def moving(self, first: int, stop: int) -> Arcs:
        """The arcs out of these steps, into the states."""
        return self.arcs._replace(first=self.arcs.first[:-1], which=self.arcs.which[first + 1 : stop + 1])

    @property
    def ending(self) -> Arcs:
        """The arcs into the end."""
        return Arcs(self.arcs.first[-2:], self.arcs.source, self.arcs.log_weights)

    @lazy
    def staying(self) -> Arcs:
        """A certain arc from each state to itself."""
        return Arcs(np.arange(self.size + 1), np.arange(self.size), np.zeros((1, self.size)))

    @lazy
    def gathering(self) -> Arcs:
        """A certain arc from each state to one place."""
        return self.staying._replace(first=np.array([0, self.size]))

    @lazy
    def is_dense(self) -> bool:
        """Whether every state can be reached at every step."""
        return all(present.all() for present in self._present)

    # For the lockstep kernels.

    @lazy
    def table(self) -> Floats:
        """(K + 2, K): the start, the one matrix, and the end or ones."""
        table = np.empty((self.size + 2, self.size))
        table[0], table[1:-1], table[-1] = self.start, self.matrices[0], 1.0 if self.end is None else self.end
        return table

    @lazy
    def log_table(self) -> Floats:
        return log_table(self.table)

    @lazy
    def is_left_to_right(self) -> bool:
        """Then it never forgets where it began."""
        return not (self.matrices[0].diagonal(-1).any() or np.tril(self.matrices[0], -1).any()) and self.size > 1

    # For the vector kernels. They read the panels of a constant chain, and the stack of any other.

    @lazy
    def onward(self) -> Panels:
        return self._panels(False, False)

    @lazy
    def backward(self) -> Panels:
        return self._panels(True, False)

    @lazy
    def log_onward(self) -> Panels:
        return self._panels(False, True)

    def _panels(self, transposed: bool, in_logs: bool) -> Panels:
        if len(self.which):
            return np.arange(0), np.arange(0), np.empty(0)
        matrix = (self.log_matrices if in_logs else self.matrices)[0]
        return panels_of(matrix.T if transposed else matrix, -np.inf if in_logs else 0.0)

    @lazy
    def stack(self) -> Floats | None:
        return pad(self.matrices, 0.0) if len(self.which) else None

    @lazy
    def log_stack(self) -> Floats | None:
        return pad(self.log_matrices, -np.inf) if len(self.which) else None

    @lazy
    def edges(self) -> Floats:
        """Three padded rows for the scaled kernels: start, end, and what a predicted 0 counts as in their check.

        That is inf, which passes, if a 0 can only mean "impossible". If it could be an underflow, it is 0.
        """
        edges = pad(np.array([self.start, np.ones(self.size) if self.end is None else self.end, self.start * 0]), 0.0)
        edges[2, 0 if self.has_exact_zeros else self.size :] = np.inf
        return edges

    @property
    def has_exact_zeros(self) -> bool:
        return not any(
            ((weights < LEAST_EXACT_WEIGHT) & present).any()
            for weights, present in zip((self.start, self.matrices), self._present, strict=True)
        )

    @lazy
    def _present(self) -> tuple[Bools, Bools]:
        return self.start > 0, self.matrices > 0
