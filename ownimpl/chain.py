"""The hidden part of a model: start, transition and end."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ownimpl import validation
from ownimpl.arrays import Floats, Ints
from ownimpl.immutable import Immutable, lazy
from ownimpl.probability import log


class Arcs(NamedTuple):
    """The non-zero transitions, grouped by where they lead. The end is one more state, number K.

    The arcs into state j are those from `first[j]` up to `first[j + 1]`.
    """

    first: Ints
    source: Ints
    log_weight: Floats


class Chain(Immutable):
    """Weights of at most 1 on starting, moving and ending. Inference does not need them to sum to 1."""

    def __init__(self, start: Floats, transition: Floats, end: Floats | None = None) -> None:
        self.start, self.transition, self.end = start, transition, end
        self.size = len(start)

    @classmethod
    def checked(cls, start: ArrayLike, transition: ArrayLike, end: ArrayLike | None) -> Self:
        first = validation.distributions("start", start, ("states",))
        moves = validation.non_negative("transition", transition, (len(first), len(first)))
        chain = cls(first, moves, None if end is None else validation.non_negative("end", end, first.shape))
        validation.require_unit_sums("transition" if end is None else "transition plus end", chain.exits)
        return chain

    @classmethod
    def from_logs(cls, log_start: Floats, log_transition: Floats) -> Self:
        """For weights that may be too small for a float."""
        chain = cls(np.exp(log_start), np.exp(log_transition))
        vars(chain).update(log_start=log_start, log_transition=log_transition)
        return chain

    @property
    def exits(self) -> Floats:
        """Every way to leave a state: the transition matrix, with `end` as one more column if there is one."""
        return self.transition if self.end is None else np.column_stack([self.transition, self.end])

    def with_exits(self, start: Floats, exits: Floats) -> "Chain":
        return Chain.checked(start, exits[:, : self.size], None if self.end is None else exits[:, self.size])

    @lazy
    def endless(self) -> "Chain":
        """The same chain for a sequence that is not known to have ended."""
        return self if self.end is None else Chain(self.start, self.transition)

    @lazy
    def log_start(self) -> Floats:
        return log(self.start)

    @lazy
    def log_transition(self) -> Floats:
        return log(self.transition)

    @lazy
    def log_end(self) -> Floats:
        return np.zeros(self.size) if self.end is None else log(self.end)

    @lazy
    def arcs(self) -> Arcs:
        into = np.vstack([self.log_transition.T, self.log_end])
        target, source = np.nonzero(into > -np.inf)
        return Arcs(np.searchsorted(target, np.arange(self.size + 2)), source.copy(), into[target, source])
