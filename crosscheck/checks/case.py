"""A fixture together with what the referee has worked out about it."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from crosscheck.checks.tolerances import IllConditioned, Tolerance
from crosscheck.fixtures.schema import Fixture
from crosscheck.referee import Referee
from crosscheck.referee.conditioning import conditioning
from crosscheck.referee.inference import Lattice
from crosscheck.referee.model import parameters_of

T = TypeVar("T")
TAME_NATS = 600


class NoRightAnswer(Exception):
    """Anything goes here, so there is nothing to check and no result."""


class Case:
    def __init__(self, fixture: Fixture) -> None:
        self.fixture = fixture
        self.referee = Referee(fixture.model, fixture.sequences, fixture.options.get("known_states"))
        self._known: dict[Hashable, Any] = {}

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Every target is asked the same things, and the referee works each out one time."""
        if key not in self._known:
            self._known[key] = compute()
        result: T = self._known[key]
        return result

    def about(self, index: int, key: Hashable, question: Callable[[Lattice], Any]) -> Any:
        """The referee's answer to a question about one sequence."""
        return self.once((index, key), lambda: self.referee.ask(lambda problem: question(problem.lattices[index])))

    def require_possible(self, index: int | None = None) -> None:
        if any(self.about(i, "impossible", lambda lattice: lattice.likelihood.is_zero()) for i in self._span(index)):
            raise NoRightAnswer

    def tolerance(self, dtype: str, index: int | None = None) -> Tolerance:
        """For one sequence, or for all of them together."""
        if self._smallest_parameter < np.finfo(dtype).tiny:
            raise IllConditioned(f"the model holds {self._smallest_parameter:g}, which is too small for {dtype}")
        return Tolerance(dtype, [self._conditioning(i) for i in self._span(index)])

    def is_tame(self) -> bool:
        """Whether every term is so far from underflow that careful float64 code of any kind must get it right."""
        measures = [self._conditioning(index) for index in self._span(None)]
        return bool(max(max(each.magnitude, each.sensitivity.max() / 4) for each in measures) < TAME_NATS)

    def _conditioning(self, index: int) -> Any:
        return self.once((index, "conditioning"), lambda: conditioning(self.referee, self.fixture.model, index))

    def _span(self, index: int | None) -> range:
        return range(len(self.fixture.sequences)) if index is None else range(index, index + 1)

    @cached_property
    def _smallest_parameter(self) -> float:
        sizes = np.concatenate([np.abs(table).ravel() for table in parameters_of(self.fixture.model).values()])
        return float(sizes[sizes > 0].min())
