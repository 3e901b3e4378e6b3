"""The hidden part of a model: start, transitions and end."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ownimpl.arrays import NO_INDICES, Fields, Floats, Statistics, read_only
from ownimpl.core import validation
from ownimpl.core.immutable import Immutable
from ownimpl.core.priors import Rules
from ownimpl.core.probability import normalised
from ownimpl.core.timeline import Timeline
from ownimpl.kernels.tables import are_distributions
from ownimpl.transitions.base import Departures, Transitions, smoothed
from ownimpl.transitions.chain import Chain
from ownimpl.transitions.constant import Constant
from ownimpl.transitions.logistic import Logistic
from ownimpl.transitions.periodic import Periodic

KINDS = {kind.family: kind for kind in (Logistic, Periodic)}
_NO_STEPS = Timeline(NO_INDICES, 0, np.empty((0, 0)))


class Counts(NamedTuple):
    """How often each parameter was used, in expectation or along given paths."""

    start: Floats
    moves: Statistics
    end: Floats
    emission: Statistics

    @property
    def departures(self) -> Departures:
        return Departures(self.moves, self.end)


class Process(Immutable):
    start: Floats
    transitions: Transitions
    end: Floats | None
    size: int
    constant: Chain | None
    """The chain, if it is the same at every step."""

    def __init__(self, start: Floats, transitions: Transitions, end: Floats | None = None) -> None:
        constant = transitions.unrolled(start, end, _NO_STEPS, 0, 0) if type(transitions) is Constant else None
        vars(self).update(start=start, transitions=transitions, end=end, size=len(start), constant=constant)

    @classmethod
    def checked(cls, start: ArrayLike, transition: ArrayLike | Transitions | Fields, end: ArrayLike | None) -> Self:
        if end is None and (table := _plain_table(start, transition)) is not None:
            return cls.of_table(table, has_end=False)
        first = validation.distributions("start", start, ("states",))
        if not isinstance(transition, Mapping | Transitions):
            transition = Constant(validation.non_negative("transition", transition, (len(first), len(first))))
        elif isinstance(transition, Mapping):
            transition = _from_dict(transition)
        if transition.size != len(first):
            raise ValueError(f"transition has {transition.size} states, but start has {len(first)}.")
        last = None if end is None else validation.non_negative("end", end, first.shape)
        transition.check(last)
        return cls(first, transition, last)

    @classmethod
    def of_table(cls, table: Floats, has_end: bool) -> Self:
        """Of a valid `Chain.table`."""
        rows = table.view()
        read_only(rows)
        process = cls(rows[0], Constant(rows[1:-1]), rows[-1] if has_end else None)
        vars(process.constant)["table"] = table
        return process

    @classmethod
    def of(cls, chain: Chain) -> Self:
        """Of a constant chain whose weights need not sum to 1."""
        process = cls(chain.start, Constant(chain.matrices[0]), chain.end)
        vars(process).update(constant=chain)
        return process

    def over(self, timeline: Timeline, first: int, stop: int) -> Chain:
        """The chain over these rows, which it numbers from 0."""
        return self.constant or self.transitions.unrolled(self.start, self.end, timeline, first, stop)

    def tables(self) -> dict[str, Floats]:
        return {"start": self.start, **self.transitions.tables(), **({} if self.end is None else {"end": self.end})}

    @property
    def paths(self) -> list[str]:
        """Those that can be frozen. The end is frozen with the transitions."""
        return ["start", *self.transitions.tables()]

    def free_parameters(self) -> int:
        return self.size - 1 + self.transitions.free_parameters() + (0 if self.end is None else self.size)

    def maximise(self, counts: Counts, timeline: Timeline, rules: Rules) -> "Process":
        transitions, end = self.transitions, self.end
        if not rules.frozen.issuperset(transitions.tables()):
            transitions, end = transitions.maximise(end, counts.departures, timeline, rules)
        return Process.checked(maximise_rows("start", counts.start, self.start, rules), transitions, end)


def _plain_table(start: object, matrix: object) -> Floats | None:
    """The quick way, for arrays with nothing to report."""
    if not (type(start) is type(matrix) is np.ndarray and start.dtype == matrix.dtype == np.float64):
        return None
    if start.ndim != 1 or matrix.shape != start.shape * 2 or not (size := len(start)):
        return None
    table = np.empty((size + 2, size))
    table[0], table[1:-1], table[-1] = start, matrix, 1.0
    return table if are_distributions(table.ravel()[:-size], size, validation.SUM_TOLERANCE) else None


def maximise_rows(name: str, counts: Floats, old: Floats, rules: Rules) -> Floats:
    return old if name in rules.frozen else normalised(smoothed(name, counts, old, rules), old)


def _from_dict(fields: Mapping[str, ArrayLike]) -> Transitions:
    name = fields.get("family")
    if not isinstance(name, str) or name not in KINDS:
        raise ValueError(f"transition.family is {name!r}, but must be one of {', '.join(KINDS)}.")
    kind = KINDS[name]
    validation.require_keys("transition", fields, ["family", *kind.parameters])
    return kind(*(fields[name] for name in kind.parameters))
