"""A model whose every number is a ball."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from flint import arb

from crosscheck.referee.balls import ONE, Balls, Number, Row, Table, balls
from crosscheck.referee.emissions.base import ExactEmission
from crosscheck.referee.transitions.base import ExactTransitions, Moment
from crosscheck.spec.model import Model
from crosscheck.spec.sequences import ObservedSequence
from crosscheck.spec.tables import Floats


@dataclass(frozen=True, eq=False)
class Moves:
    """One transition matrix. `out_of` and `into` list each state's moves, without the forbidden ones."""

    matrix: Table
    moment: Moment

    @cached_property
    def out_of(self) -> list[list[tuple[int, arb]]]:
        return [[(j, p) for j, p in enumerate(row) if not p.is_zero()] for row in self.matrix]

    @cached_property
    def into(self) -> list[list[tuple[int, arb]]]:
        return [[(i, p) for i, p in enumerate(column) if not p.is_zero()] for column in zip(*self.matrix, strict=True)]


@dataclass(frozen=True, eq=False)
class ExactModel:
    spec: Model
    parameters: dict[str, Balls]
    inputs: Floats | None = None  # of the one sequence that it is `along`
    known_moves: dict[Moment, Moves] = field(default_factory=dict)

    @classmethod
    def of(cls, model: Model, number: Number = arb) -> Self:
        return cls(model, {name: balls(table, number) for name, table in model.tables.items()})

    def updated(self, parameters: dict[str, Balls]) -> Self:
        return type(self)(self.spec, self.parameters | parameters)

    @cached_property
    def states(self) -> range:
        return range(self.spec.states)

    @cached_property
    def start(self) -> Row:
        return list(self.parameters["start"])

    @cached_property
    def end(self) -> Row:
        return list(self.parameters["end"]) if self.has_end else [ONE] * len(self.states)

    @property
    def has_end(self) -> bool:
        return "end" in self.parameters

    def along(self, sequence: ObservedSequence) -> Self:
        return replace(self, inputs=sequence.inputs) if self.spec.transitions.input_count else self

    def moves(self, step: int) -> Moves:
        """Those that lead into this step. The algorithms do not assume that every step has the same."""
        if (moment := self.transitions.moment(step, self.inputs)) not in self.known_moves:
            self.known_moves[moment] = Moves(self.transitions.matrix(moment), moment)
        return self.known_moves[moment]

    @cached_property
    def transitions(self) -> ExactTransitions:
        return ExactTransitions.of(self.spec, self.parameters)

    @cached_property
    def emission(self) -> ExactEmission:
        return ExactEmission.of(self.spec.emission, self.parameters)
