"""Matrices that take turns, such as one for each hour of the day."""

from collections.abc import Mapping
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ownimpl.arrays import Floats
from ownimpl.core import validation
from ownimpl.core.parameters import Domain, Parameter
from ownimpl.core.priors import Rules
from ownimpl.core.probability import normalised, ratio, slope
from ownimpl.core.timeline import Timeline
from ownimpl.transitions.base import Departures, Transitions, exits
from ownimpl.transitions.chain import Chain

_PATH = "transition.matrices"


class Periodic(Transitions):
    """`matrices` is (P, K, K), and `matrices[(t - 1) % P]` leads into step t of each sequence."""

    family = "periodic"
    parameters = ("matrices",)

    def __init__(self, matrices: ArrayLike) -> None:
        self.size = validation.numbers(_PATH, matrices, ("period", "states", "states")).shape[1]
        self.matrices = validation.non_negative(_PATH, matrices, ("period", self.size, self.size))

    def check(self, end: Floats | None) -> None:
        validation.require_unit_sums(_PATH if end is None else f"{_PATH} plus end", exits(self.matrices, end))

    def unrolled(self, start: Floats, end: Floats | None, timeline: Timeline, first: int, stop: int) -> Chain:
        return Chain(start, self.matrices, end, (timeline.steps(first, stop) - 1) % len(self.matrices))

    @property
    def _shares(self) -> Floats:
        """Where a state goes, given that the sequence goes on."""
        return normalised(self.matrices, np.full(self.matrices.shape, 1 / self.size))

    def maximise(
        self, end: Floats | None, counts: Departures, timeline: Timeline, rules: Rules
    ) -> tuple[Self, Floats | None]:
        old = exits(self.matrices, end)
        extra = rules.priors.extra_counts("transition", old.shape) * (old > 0) + rules.pseudocount
        moves = counts.moves + extra[..., : self.size]
        if end is None:
            return type(self)(normalised(moves, self.matrices)), None
        going_on, ending = moves.sum(axis=(0, 2)), counts.end + extra[0, :, -1]
        matrices = normalised(moves, self._shares) * ratio(going_on, going_on + ending, 1 - end)[:, None]
        return type(self)(matrices), ratio(ending, going_on + ending, end)

    def gradient(
        self, end: Floats | None, counts: Departures, direct: Departures, timeline: Timeline
    ) -> dict[str, Floats]:
        found = {_PATH: slope(counts.moves, self.matrices, direct.moves)}
        return found if end is None else found | {"end": slope(counts.end, end, direct.end)}

    def coordinates(self, end: Floats | None, timeline: Timeline) -> dict[str, Parameter]:
        found = {_PATH: Parameter(self._shares, Domain.SIMPLEX)}
        return found if end is None else found | {"end": Parameter(end, Domain.UNIT)}

    def placed(self, coordinates: Mapping[str, Floats]) -> tuple[Self, Floats | None]:
        end = coordinates.get("end")
        return type(self)(coordinates[_PATH] * (1 if end is None else 1 - end[:, None])), end

    def pull(self, end: Floats | None, gradient: Mapping[str, Floats]) -> Mapping[str, Floats]:
        if end is None:
            return gradient
        slopes = np.where(self.matrices > 0, gradient[_PATH], 0.0)
        return {_PATH: slopes * (1 - end[:, None]), "end": gradient["end"] - (slopes * self._shares).sum(axis=(0, 2))}

    def free_parameters(self) -> int:
        return len(self.matrices) * self.size * (self.size - 1)
