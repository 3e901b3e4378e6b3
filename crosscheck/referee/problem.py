"""A fixture in ball arithmetic, and the loop that raises the precision until an answer is proven."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from flint import arb, ctx

from crosscheck.referee.balls import ZERO, Imprecise, Row, log, to_floats, total
from crosscheck.referee.emissions import Observation
from crosscheck.referee.inference import Lattice
from crosscheck.referee.model import ExactModel
from crosscheck.referee.rules import Estimate, Rules
from crosscheck.referee.training import expected_counts, maximise

FIRST_PRECISION = 128
LAST_PRECISION = 2**14

# For each sequence and step: None, or the states that are allowed there.
KnownStates = list[list[Any]]


class Problem:
    def __init__(self, model: ExactModel, sequences: list[list[Any]], known_states: KnownStates | None = None) -> None:
        self.model = model
        self.sequences = sequences
        self.known_states = known_states

    def under(self, model: ExactModel) -> "Problem":
        return Problem(model, self.sequences, self.known_states)

    @cached_property
    def observations(self) -> list[Observation]:
        """All the sequences, end to end."""
        return [self.model.emission.read(step) for sequence in self.sequences for step in sequence]

    @cached_property
    def lattices(self) -> list[Lattice]:
        densities = map(self.model.emission.densities, self.observations)
        known = self.known_states or [[None] * len(sequence) for sequence in self.sequences]
        return [Lattice(self.model, [_masked(next(densities), allowed) for allowed in steps]) for steps in known]

    def log_likelihood(self) -> arb:
        return total(log(lattice.likelihood) for lattice in self.lattices)

    def em_step(self, rules: Rules, weights: list[Any] | None = None) -> dict[str, Estimate]:
        return maximise(self.model, self.observations, expected_counts(self.lattices, weights), rules)

    def after(self, steps: int, rules: Rules) -> "Problem":
        """The same data under the model that this many EM steps lead to."""
        problem = self
        for _ in range(steps):
            estimates = problem.em_step(rules)
            problem = problem.under(problem.model.updated({name: new.value for name, new in estimates.items()}))
        return problem


def _masked(densities: Row, allowed: int | list[int] | None) -> Row:
    if allowed is None:
        return densities
    states = allowed if isinstance(allowed, list) else [allowed]
    return [density if k in states else ZERO for k, density in enumerate(densities)]


class Referee:
    """Answers questions about one model and its sequences, each to 64 proven bits."""

    def __init__(self, model: dict[str, Any], sequences: list[list[Any]], known_states: KnownStates | None = None):
        self._pose: Callable[[], Problem] = lambda: Problem(ExactModel.of(model), sequences, known_states)
        self._problems: dict[int, Problem] = {}

    def ask(self, question: Callable[[Problem], Any]) -> Any:
        """The question's answer, with balls turned into floats and tables into arrays."""
        precision = FIRST_PRECISION
        while True:
            with ctx.workprec(precision):
                if precision not in self._problems:
                    self._problems[precision] = self._pose()
                try:
                    return to_floats(question(self._problems[precision]))
                except Imprecise:
                    if precision >= LAST_PRECISION:
                        raise
            precision *= 2
