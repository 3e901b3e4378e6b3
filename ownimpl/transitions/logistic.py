"""Transitions that depend on inputs, through a multinomial logistic regression for each row."""

from collections.abc import Mapping
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ownimpl.arrays import Floats, Statistics
from ownimpl.core import validation
from ownimpl.core.errors import UnsupportedError
from ownimpl.core.immutable import lazy
from ownimpl.core.optimise import Local, newton
from ownimpl.core.parameters import Domain, Parameter, centre_and_spread
from ownimpl.core.priors import Rules
from ownimpl.core.probability import LEAST_MASS, log, ratio, slope
from ownimpl.core.threads import run_all
from ownimpl.core.timeline import Timeline
from ownimpl.kernels import logistic
from ownimpl.kernels.panels import aligned, pad
from ownimpl.kernels.simd import padded
from ownimpl.transitions.base import Departures, Transitions
from ownimpl.transitions.chain import Chain

_INTERCEPTS, _WEIGHTS = "transition.intercepts", "transition.weights"
_WORTH_THREADS = 20_000  # steps


class Logistic(Transitions):
    """Row i of the move into step t is softmax(`intercepts[i] + weights[i] @ inputs[t]`), times 1 - `end[i]`.

    `intercepts` is (K, K) and `weights` (K, K, C). Only differences within a row matter, so training holds the
    entries for staying in a state as they are.
    """

    family = "logistic"
    parameters = ("intercepts", "weights")

    def __init__(self, intercepts: ArrayLike, weights: ArrayLike) -> None:
        self.size = len(validation.numbers(_INTERCEPTS, intercepts, ("states", "states")))
        self.intercepts = validation.numbers(_INTERCEPTS, intercepts, (self.size, self.size))
        self.weights = validation.numbers(_WEIGHTS, weights, (self.size, self.size, "inputs"))
        self.input_count = self.weights.shape[2]

    def check(self, end: Floats | None) -> None:
        if end is not None:
            validation.require("end", end, end <= 1, "at most 1")

    @lazy
    def layout(self) -> tuple[Floats, Floats]:
        """The parameters as the kernel takes them, with the next state last."""
        return pad(self.intercepts, -np.inf), pad(self.weights.transpose(0, 2, 1), 0.0)

    def unrolled(self, start: Floats, end: Floats | None, timeline: Timeline, first: int, stop: int) -> Chain:
        return _Driven(start, self, end, timeline.inputs[first:stop])

    def tally(self, by_matrix: Floats) -> Statistics:
        return [by_matrix]

    def maximise(
        self, end: Floats | None, counts: Departures, timeline: Timeline, rules: Rules
    ) -> tuple[Self, Floats | None]:
        if rules.priors.transition is not None:
            raise UnsupportedError("priors.transition is not supported for logistic transitions: they hold no counts.")
        moves, count = np.concatenate(counts.moves), self.input_count
        is_free = np.array([_INTERCEPTS not in rules.frozen] + [_WEIGHTS not in rules.frozen] * count)
        # Inputs such as years would otherwise be nearly the same column as the intercept.
        centres, spreads = centre_and_spread(timeline.inputs)
        centres = centres * is_free.all()
        design = np.column_stack([np.ones(len(moves)), (timeline.inputs - centres) / spreads])
        old = np.dstack([self.intercepts + self.weights @ centres, self.weights * spreads])
        masses = np.einsum("tij->i", moves)

        def change(state: int) -> Floats:
            if masses[state] < LEAST_MASS:
                return np.zeros(old.shape[1:])
            shares, free = moves[:, state] / masses[state], np.outer(np.arange(self.size) != state, is_free)
            best = newton(lambda at: _objective(at, design, shares), old[state].flatten(), free.ravel())
            return np.asarray(best.reshape(free.shape) - old[state])

        changes = np.array(run_all(change, range(self.size), len(moves) > _WORTH_THREADS))
        slopes = changes[..., 1:] / spreads
        new = type(self)(self.intercepts + (changes[..., 0] - slopes @ centres), self.weights + slopes)
        return new, None if end is None else ratio(counts.end, counts.end + masses, end)

    def gradient(
        self, end: Floats | None, counts: Departures, direct: Departures, timeline: Timeline
    ) -> dict[str, Floats]:
        moves = np.concatenate(counts.moves)
        chances = _Driven(np.ones(self.size), self, None, timeline.inputs).matrices
        surplus = moves - moves.sum(axis=2, keepdims=True) * chances
        found = {_INTERCEPTS: surplus.sum(axis=0), _WEIGHTS: np.einsum("tij,tc->ijc", surplus, timeline.inputs)}
        if end is None:
            return found
        going_on = slope(moves.sum(axis=(0, 2)), 1 - end, (np.concatenate(direct.moves) * chances).sum(axis=(0, 2)))
        return found | {"end": slope(counts.end, end, direct.end) - going_on}

    def coordinates(self, end: Floats | None, timeline: Timeline) -> dict[str, Parameter]:
        (centres, spreads), staying = centre_and_spread(timeline.inputs), np.eye(self.size, dtype=np.bool_)
        found = {
            _INTERCEPTS: Parameter(self.intercepts, Domain.REAL, held=staying),
            _WEIGHTS: Parameter(self.weights, Domain.REAL, 1 / spreads, centres[None, None], staying[..., None]),
        }
        return found if end is None else found | {"end": Parameter(end, Domain.UNIT)}

    def placed(self, coordinates: Mapping[str, Floats]) -> tuple[Self, Floats | None]:
        return type(self)(coordinates[_INTERCEPTS], coordinates[_WEIGHTS]), coordinates.get("end")

    def free_parameters(self) -> int:
        return self.size * (self.size - 1) * (1 + self.input_count)


def _objective(point: Floats, design: Floats, shares: Floats) -> Local:
    size, columns = shares.shape[1], design.shape[1]
    gradient, hessian = np.zeros((size, columns)), np.zeros((size, size, columns, columns))
    value = logistic.row_sums(point.reshape(size, columns), design, shares, gradient, hessian)
    return Local(value, gradient.ravel(), hessian.transpose(0, 2, 1, 3).reshape(len(point), len(point)))


class _Driven(Chain):
    """A matrix for each step, worked out only in the form that is asked for. A log keeps what would underflow."""

    has_matrix_a_step, has_exact_zeros = True, False

    def __init__(self, start: Floats, kind: Logistic, end: Floats | None, inputs: Floats) -> None:
        self.start, self.end, self.size, self.which = start, end, len(start), np.arange(len(inputs))
        self._kind, self._inputs = kind, inputs
        self._going_on = np.ones(self.size) if end is None else 1 - end

    def _rows(self, in_logs: bool) -> Floats:
        rows = aligned(len(self.which) * self.size, padded(self.size)).reshape(len(self.which), self.size, -1)
        totals = log(self._going_on) if in_logs else self._going_on
        if not logistic.softmax_rows(*self._kind.layout, self._inputs.copy(), totals, in_logs, rows):
            raise ValueError("an input times its weight is beyond the largest float. Rescale the inputs.")
        return rows

    @lazy
    def stack(self) -> Floats:
        return self._rows(in_logs=False)

    @lazy
    def log_stack(self) -> Floats:
        return self._rows(in_logs=True)

    @lazy
    def matrices(self) -> Floats:
        return self.stack[..., : self.size]

    @lazy
    def log_matrices(self) -> Floats:
        return self.log_stack[..., : self.size]
