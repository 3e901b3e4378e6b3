"""One matrix for every step."""

from collections.abc import Mapping
from typing import Self

from ownimpl.arrays import Floats, read_only
from ownimpl.core import validation
from ownimpl.core.parameters import Domain, Parameter
from ownimpl.core.priors import Rules
from ownimpl.core.probability import normalised, slope
from ownimpl.core.timeline import Timeline
from ownimpl.transitions.base import Departures, Transitions, exits, smoothed
from ownimpl.transitions.chain import Chain


class Constant(Transitions):
    matrix: Floats

    def __init__(self, matrix: Floats) -> None:
        read_only(matrix)
        vars(self).update(matrix=matrix, size=len(matrix))

    def check(self, end: Floats | None) -> None:
        validation.require_unit_sums("transition" if end is None else "transition plus end", exits(self.matrix, end))

    def unrolled(self, start: Floats, end: Floats | None, timeline: Timeline, first: int, stop: int) -> Chain:
        return Chain(start, self.matrix[None], end)

    def maximise(
        self, end: Floats | None, counts: Departures, timeline: Timeline, rules: Rules
    ) -> tuple[Self, Floats | None]:
        old, used = exits(self.matrix, end), exits(counts.moves[0], None if end is None else counts.end)
        return self.placed({"transition": normalised(smoothed("transition", used, old, rules), old)})

    def gradient(
        self, end: Floats | None, counts: Departures, direct: Departures, timeline: Timeline
    ) -> dict[str, Floats]:
        found = {"transition": slope(counts.moves[0], self.matrix, direct.moves[0])}
        return found if end is None else found | {"end": slope(counts.end, end, direct.end)}

    def coordinates(self, end: Floats | None, timeline: Timeline) -> dict[str, Parameter]:
        return {"transition": Parameter(exits(self.matrix, end), Domain.SIMPLEX)}

    def placed(self, coordinates: Mapping[str, Floats]) -> tuple[Self, Floats | None]:
        rows, size = coordinates["transition"], self.size
        return type(self)(rows[:, :size].copy()), rows[:, size] if rows.shape[1] > size else None

    def pull(self, end: Floats | None, gradient: Mapping[str, Floats]) -> Mapping[str, Floats]:
        return {"transition": exits(gradient["transition"], gradient.get("end"))}

    def free_parameters(self) -> int:
        return self.matrix.size - self.size

    def tables(self) -> dict[str, Floats]:
        return {"transition": self.matrix}

    def to_json(self) -> list[list[float]]:
        return self.matrix.tolist()
