"""What a kind of transitions is."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, NamedTuple, Self

import numpy as np

from ownimpl.arrays import Fields, Floats, Statistics
from ownimpl.core.immutable import Immutable
from ownimpl.core.parameters import Parameter, under
from ownimpl.core.priors import Rules
from ownimpl.core.timeline import Timeline
from ownimpl.transitions.chain import Chain


class Departures(NamedTuple):
    """Sums over the ways to leave a state: the moves, as their `tally`, and the end."""

    moves: Statistics
    end: Floats


class Transitions(Immutable, ABC):
    """The matrix that leads into each step. Where the model has an `end`, it takes its share of every row."""

    family: ClassVar[str]
    parameters: ClassVar[tuple[str, ...]]
    input_count = 0
    size: int

    @abstractmethod
    def check(self, end: Floats | None) -> None:
        """Raise unless each row, with its end, is a distribution."""

    @abstractmethod
    def unrolled(self, start: Floats, end: Floats | None, timeline: Timeline, first: int, stop: int) -> Chain:
        """Over these rows of a timeline."""

    def tally(self, by_matrix: Floats) -> Statistics:
        """Sums for each matrix of an unrolled chain, in a form that `+` joins to those of the next rows."""
        return by_matrix

    @abstractmethod
    def maximise(
        self, end: Floats | None, counts: Departures, timeline: Timeline, rules: Rules
    ) -> tuple[Self, Floats | None]:
        """The transitions and the end under which these counts are most probable."""

    @abstractmethod
    def gradient(
        self, end: Floats | None, counts: Departures, direct: Departures, timeline: Timeline
    ) -> dict[str, Floats]:
        """By path. `direct` holds the slopes in tiny entries, whose counts may have underflowed."""

    @abstractmethod
    def coordinates(self, end: Floats | None, timeline: Timeline) -> dict[str, Parameter]:
        """Parameters that can move independently, and together fix the transitions and the end."""

    @abstractmethod
    def placed(self, coordinates: Mapping[str, Floats]) -> tuple[Self, Floats | None]:
        """The transitions and the end at these coordinates."""

    def pull(self, end: Floats | None, gradient: Mapping[str, Floats]) -> Mapping[str, Floats]:
        """A `gradient` as slopes in the `coordinates`."""
        return gradient

    @abstractmethod
    def free_parameters(self) -> int:
        """Without those of the end."""

    def tables(self) -> dict[str, Floats]:
        return under("transition", {name: getattr(self, name) for name in self.parameters})

    def to_json(self) -> Fields | list[list[float]]:
        return {"family": self.family, **{name: getattr(self, name).tolist() for name in self.parameters}}

    def __repr__(self) -> str:
        return f"<{type(self).__name__} transitions, {self.size} states>"


def exits(moves: Floats, end: Floats | None) -> Floats:
    """Every way to leave a state: the moves, with the end as one more column if there is one."""
    if end is None:
        return moves
    return np.concatenate([moves, np.broadcast_to(end[:, None], (*moves.shape[:-1], 1))], axis=-1)


def smoothed(name: str, counts: Floats, old: Floats, rules: Rules) -> Floats:
    """A zero is part of the model's structure, so a prior does not fill it in."""
    return np.asarray(counts + rules.priors.extra_counts(name, old.shape) * (old > 0) + rules.pseudocount)
