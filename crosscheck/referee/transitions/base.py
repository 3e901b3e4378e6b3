"""What every kind of transitions offers."""

from abc import ABC, abstractmethod
from importlib import import_module
from typing import Any, NamedTuple

from crosscheck.referee.balls import Balls, Table
from crosscheck.referee.rules import Estimate, Rules
from crosscheck.spec.model import Model
from crosscheck.spec.tables import Floats

# All that a matrix depends on: a phase, or a step's inputs. The compiled pass gives a `Column` for each input.
Moment = Any


class Tally(NamedTuple):
    """The (K, K) counts of the moves that were made under one matrix."""

    moment: Moment
    counts: Balls


class ExactTransitions(ABC):
    def __init__(self, parameters: dict[str, Balls], first_step: int) -> None:
        self.parameters, self.first_step = parameters, first_step

    @staticmethod
    def of(model: Model, parameters: dict[str, Balls]) -> "ExactTransitions":
        kind: type[ExactTransitions] = getattr(import_module(f"{__package__}.{model.kind}"), model.kind.title())
        return kind(parameters, model.lags)

    @abstractmethod
    def moment(self, step: int, inputs: Floats | None) -> Moment:
        """Of the move into a step, which is counted from the first that has a state."""

    @abstractmethod
    def matrix(self, moment: Moment) -> Table: ...

    @abstractmethod
    def refit(self, tallies: list[Tally], ends: Balls | None, rules: Rules) -> dict[str, Estimate]:
        """`ends` counts the sequences that end in each state, where the end is trained."""
