"""The compiled passes behind the referee's own interface. What they do not cover falls through to the balls."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb

from crosscheck.referee import conditioning, decoding
from crosscheck.referee.balls import Balls, Imprecise, Table, Undecided, balls, nats, precision, to_floats
from crosscheck.referee.columns import Weights
from crosscheck.referee.compiled.data import Rows
from crosscheck.referee.compiled.densities import observations
from crosscheck.referee.compiled.passes import Passes
from crosscheck.referee.data import Data
from crosscheck.referee.emissions.base import Observation
from crosscheck.referee.inference import Lattice
from crosscheck.referee.model import ExactModel
from crosscheck.referee.problem import FIRST_PRECISION, Problem, Referee
from crosscheck.referee.rules import Estimate, Rules
from crosscheck.referee.training import Counts, maximise
from crosscheck.spec.tables import Floats

# Where the compiled pass proves too little, the balls take over on input up to this many steps times states squared.
MOST_WORK_IN_BALLS = 5_000_000


class CompiledProblem(Problem):
    def __init__(self, model: ExactModel, data: Data, rows: Rows) -> None:
        super().__init__(model, data)
        self.passes = Passes(model, rows)

    def under(self, model: ExactModel) -> Problem:
        return CompiledProblem(model, self.data, self.passes.rows)

    @cached_property
    def in_balls(self) -> Problem:
        return Problem(self.model, self.data)

    @cached_property
    def lattices(self) -> list[Lattice]:
        return [CompiledLattice(self, n) for n in range(len(self.data.sequences))]

    def em_step(self, rules: Rules, weights: Sequence[arb] | None = None) -> dict[str, Estimate]:
        if weights is not None:
            return self.in_balls.em_step(rules, weights)
        with np.errstate(all="ignore"):
            return maximise(self.model, self.counts, rules)

    @cached_property
    def counts(self) -> Counts:
        rows, smoothed = self.passes.rows, self.passes.smoothed
        start, end = (balls(rows.weights @ smoothed.posteriors[at]) for at in (rows.offsets[:-1], rows.offsets[1:] - 1))
        seen, occupancy = self._by_symbol() if self.model.spec.family.is_categorical else self._by_column()
        return Counts(start, smoothed.moves, end, seen, occupancy)

    def _weighted(self, block: slice) -> Floats:
        rows, posteriors = self.passes.rows, self.passes.smoothed.posteriors[block]
        return posteriors if (rows.weights == 1).all() else posteriors * rows.weights[rows.owners(block), None]

    def _by_symbol(self) -> tuple[list[Observation], Balls]:
        """Only the symbols that occur."""
        rows = self.passes.rows
        symbols = np.unique(rows.values)
        totals = np.zeros((len(symbols), len(self.model.states)))
        for block in rows.blocks:
            order = np.argsort(rows.values[block], kind="stable")
            own, firsts = np.unique(rows.values[block][order], return_index=True)
            totals[np.searchsorted(symbols, own)] += np.add.reduceat(self._weighted(block)[order], firsts)
        return [None if symbol < 0 else symbol for symbol in symbols.tolist()], balls(totals)

    def _by_column(self) -> tuple[list[Observation], Balls]:
        seen, weights = [], []
        for block in self.passes.rows.blocks:
            weighted = self._weighted(block)
            for rows, observation in observations(self.model.spec.emission, self.passes.rows.values[block]):
                seen.append(observation)
                weights.append([Weights(column) for column in weighted[rows].T])
        return seen, np.array(weights, dtype=object)


class CompiledLattice(Lattice):
    def __init__(self, problem: CompiledProblem, number: int) -> None:
        self.problem, self.number, self.model = problem, number, problem.model.along(problem.data.sequences[number])
        self.span = problem.passes.rows.span(number)
        self.steps = range(self.span.stop - self.span.start)

    @cached_property
    def densities(self) -> Table:  # type: ignore[override]
        return self.problem.in_balls.lattices[self.number].densities

    @cached_property
    def likelihood(self) -> arb:
        return self.problem.passes.smoothed.likelihoods[self.number]

    @cached_property
    def posteriors(self) -> Floats:  # type: ignore[override]
        return self.problem.passes.smoothed.posteriors[self.span]


@decoding.best_path.register
def _best_path(lattice: CompiledLattice) -> tuple[int, ...]:
    return tuple(lattice.problem.passes.best_paths.states[lattice.span].tolist())


@decoding.runner_up.register
def _runner_up(lattice: CompiledLattice) -> arb:
    return arb(lattice.problem.passes.best_paths.runners_up[lattice.number])


@decoding.path_probability.register
def _path_probability(lattice: CompiledLattice, path: Sequence[int]) -> arb:
    return lattice.problem.passes.path_probability(lattice.number, np.array(path))


@conditioning.conditioning.register
def _conditioning(problem: CompiledProblem) -> tuple[conditioning.Conditioning, ...]:
    passes, smoothed = problem.passes, problem.passes.smoothed
    tally = conditioning.Tally(passes.rows.lengths, len(problem.model.states))
    for block in passes.rows.blocks:
        with np.errstate(divide="ignore"):
            log_posteriors = np.log(smoothed.posteriors[block])
        of_moves = conditioning.of_logits(problem.model.spec, passes.rows.inputs[block], len(log_posteriors))
        tally.add(
            block.start,
            log_posteriors,
            passes.densities.of(block).middle,
            passes.densities.sensitivity(block) + of_moves,
        )
    return tuple(
        tally.conditioning(n, 0.0 if likelihood.is_zero() else nats(likelihood), float(error))
        for n, (likelihood, error) in enumerate(zip(smoothed.likelihoods, smoothed.errors, strict=True))
    )


class CompiledReferee(Referee):
    """Its answers are proven to the `referee_error` of their conditioning, and not to 64 bits."""

    @cached_property
    def _rows(self) -> Rows:
        return Rows(self._model, self.data.sequences)

    @cached_property
    def _first_pass(self) -> CompiledProblem | None:
        problem = CompiledProblem(ExactModel.of(self._model), self.data, self._rows)
        try:
            _ = problem.passes.smoothed
        except Imprecise:
            return None
        return problem

    @cached_property
    def values(self) -> np.ndarray:
        return self._rows.values

    def original(self, sequence: int) -> int:
        return sequence

    def ask(self, question: Callable[[Problem], object]) -> Any:
        with precision(FIRST_PRECISION):
            if self._first_pass:
                return to_floats(question(self._first_pass))
        if len(self.values) * self._model.states**2 > MOST_WORK_IN_BALLS:
            raise Undecided("the referee cannot prove an answer on so much of such data; check a part of it")
        return super().ask(question)
