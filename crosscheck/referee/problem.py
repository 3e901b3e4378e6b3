"""A fixture in ball arithmetic, and the loop that raises the precision until an answer is proven."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb

from crosscheck.referee.balls import ZERO, Imprecise, Row, Table, log, precision, to_floats, total
from crosscheck.referee.data import Data
from crosscheck.referee.emissions.base import Observation
from crosscheck.referee.inference import Lattice
from crosscheck.referee.model import ExactModel
from crosscheck.referee.rules import Estimate, Rules
from crosscheck.referee.training import Counts, expected_counts, maximise
from crosscheck.spec.model import Model
from crosscheck.spec.sequences import KnownState, ObservedSequence, joined

FIRST_PRECISION = 128
LAST_PRECISION = 2**14


class Problem:
    def __init__(self, model: ExactModel, data: Data) -> None:
        self.model = model
        self.data = data

    def under(self, model: ExactModel) -> "Problem":
        return Problem(model, self.data)

    @cached_property
    def observations(self) -> list[Observation]:
        """Each distinct one, once."""
        return [self.model.emission.read(step) for step in self.data.steps]

    @cached_property
    def densities(self) -> Table:
        """A row for each distinct observation."""
        return [self.model.emission.densities(observation) for observation in self.observations]

    @cached_property
    def lattices(self) -> list[Lattice]:
        return self.lattices_of(self.densities)

    def lattices_of(self, densities: Table) -> list[Lattice]:
        """One for each sequence. Equal sequences share theirs."""

        def lattice(n: int) -> Lattice:
            rows, known = [densities[code] for code in self.data.codes[n]], self.data.sequences[n].known_states
            return Lattice(self.model.along(self.data.sequences[n]), list(map(_masked, rows, known)) if known else rows)

        distinct = {n: lattice(n) for n in set(self.data.originals)}
        return [distinct[n] for n in self.data.originals]

    def log_likelihood(self) -> arb:
        return total(log(lattice.likelihood) for lattice in self.lattices)

    def em_step(self, rules: Rules, weights: Sequence[arb] | None = None) -> dict[str, Estimate]:
        """`weights` take the place of the sequences' own."""
        return maximise(self.model, self.counts if weights is None else self.counted(weights), rules)

    @cached_property
    def counts(self) -> Counts:
        return self.counted(None)

    def counted(self, weights: Sequence[arb] | None) -> Counts:
        return expected_counts(self.data, self.observations, self.lattices, weights)

    def after(self, steps: int, rules: Rules) -> "Problem":
        """The same data under the model that this many EM steps lead to."""
        problem = self
        for _ in range(steps):
            estimates = problem.em_step(rules)
            problem = problem.under(problem.model.updated({name: new.value for name, new in estimates.items()}))
        return problem


def _masked(densities: Row, allowed: KnownState) -> Row:
    if allowed is None:
        return densities
    states = allowed if isinstance(allowed, list) else [allowed]
    return [density if k in states else ZERO for k, density in enumerate(densities)]


class Referee:
    """Answers questions about one model and its sequences, each to 64 proven bits."""

    def __init__(self, model: Model, sequences: Sequence[ObservedSequence]) -> None:
        self._model = model
        self.data = Data(sequences)
        self._problems: dict[int, Problem] = {}

    @cached_property
    def values(self) -> np.ndarray:
        """Every step that occurs, as `joined` gives them."""
        return joined(
            self._model,
            [self.data.steps] if self._model.family.is_plain else [each.steps for each in self.data.sequences],
        )

    def original(self, sequence: int) -> int:
        """The sequence whose answers this one shares."""
        return self.data.originals[sequence]

    def ask(self, question: Callable[[Problem], object]) -> Any:
        """The question's answer, with balls turned into floats and tables into arrays. Raises Undecided."""
        bits = FIRST_PRECISION
        while True:
            with precision(bits):
                if bits not in self._problems:
                    self._problems[bits] = Problem(ExactModel.of(self._model), self.data)
                try:
                    return to_floats(question(self._problems[bits]))
                except Imprecise:
                    if bits >= LAST_PRECISION:
                        raise
            bits *= 2
