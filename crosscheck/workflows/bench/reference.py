"""Right answers at benchmark sizes, where the referee would take hours.

They come from the plain float64 textbook code that replays mistakes. It shares nothing with any target, and the
tests hold it to the referee.
"""

from functools import cached_property
from typing import get_args

import numpy as np

from crosscheck.checks.decoding import read_decoding
from crosscheck.checks.inference.likelihood import tuple_of
from crosscheck.diagnosis.mistakes.textbook import PLAIN, Textbook, log_sum
from crosscheck.fixtures.generators.random_models import Inputs
from crosscheck.judging.expectation import Expectation
from crosscheck.judging.parameters import expect_model
from crosscheck.judging.parts import Numbers, Part, Path, score
from crosscheck.judging.tolerances import Tolerance
from crosscheck.referee.conditioning import Conditioning
from crosscheck.referee.rules import Rules
from crosscheck.spec.families import REGRESSION
from crosscheck.spec.model import Model
from crosscheck.spec.operations import Operation
from crosscheck.spec.sequences import in_context
from crosscheck.spec.tables import Dtype, Json
from crosscheck.targets.worker.model import AdapterModel


class Reference(Textbook):
    def __init__(self, model: Model, sequences: list[np.ndarray], inputs: Inputs = None) -> None:
        """With inputs there is one sequence."""
        super().__init__(AdapterModel(model.json))
        self._spec, self._sequences = model, sequences
        self.inputs = inputs[0] if inputs else None

    def arrive(self, before: np.ndarray, moves: np.ndarray, densities: np.ndarray, t: int) -> np.ndarray:
        if not self._is_dense:
            return super().arrive(before, moves, densities, t)
        return np.log(np.exp(before - before.max()) @ self.model.transition) + before.max() + densities[t]

    def depart(self, after: np.ndarray, moves: np.ndarray, densities: np.ndarray, t: int) -> np.ndarray:
        if not self._is_dense:
            return super().depart(after, moves, densities, t)
        onward = after + densities[t + 1]
        return np.log(self.model.transition @ np.exp(onward - onward.max())) + onward.max()

    def pairs(self, alpha: np.ndarray, beta: np.ndarray, densities: np.ndarray) -> np.ndarray:
        """Already summed over the steps."""
        if not self._is_dense:
            return super().pairs(alpha, beta, densities)
        left, right = (
            np.exp(logs - log_sum(logs, axis=1, keepdims=True)) for logs in (alpha[:-1], (beta + densities)[1:])
        )
        totals = ((left @ self.model.transition) * right).sum(axis=1, keepdims=True)
        return ((left / totals).T @ right * self.model.transition)[None]

    def argmax(self, scores: np.ndarray) -> np.ndarray:
        return scores.argmax(axis=0)

    def new_emission(
        self, sequences: list[np.ndarray], occupancies: list[np.ndarray], rules: Rules = PLAIN
    ) -> dict[str, np.ndarray]:
        if self.model.emission.family == "categorical":
            return super().new_emission(sequences, occupancies, rules)
        x, weights = np.concatenate(sequences), np.concatenate(occupancies).T
        if self._spec.family is REGRESSION:
            return self._least_squares(in_context(self._spec.emission, x, self.inputs), weights)
        matrices = np.array([np.cov(x.T, aweights=column, ddof=0) for column in weights])
        full = self.model.emission.covariance_type == "full"
        means = weights @ x / weights.sum(axis=1, keepdims=True)
        return {"means": means, "covariances": matrices if full else matrices.diagonal(axis1=1, axis2=2)}

    def _least_squares(self, rows: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
        """Of one feature."""
        x, design = rows[:, 0], np.column_stack([np.ones(len(rows)), rows[:, 1:]])
        slopes = np.array([np.linalg.solve(design.T * own @ design, design.T * own @ x) for own in weights])
        variances = (weights * (x - slopes @ design.T) ** 2).sum(axis=1) / weights.sum(axis=1)
        parts = [*np.split(slopes, [1, 1 + self._spec.input_count], axis=1), variances]
        named = zip(("intercepts", "weights", "lag_weights", "covariances"), parts, strict=True)
        return {name: table.reshape(self._spec.tables[name].shape) for name, table in named if table.size}

    def expectation(self, operation: Operation, dtype: Dtype) -> Expectation:
        """Of the stopwatch's answer."""
        with np.errstate(divide="ignore"):
            tolerances = [self._tolerance(dtype, index) for index in (0, -1)]
            if operation is Operation.LOG_LIKELIHOOD:
                whole = Tolerance(dtype, [self._conditioning(n) for n in range(len(self._sequences))])
                return Expectation.of("log_likelihood", score(sum(self._scores), whole))
            if operation is Operation.EM_STEP:
                tables = Model(self.em_step(self._sequences).to_dict()).tables
                estimates = {name: (table, np.ones_like(table)) for name, table in tables.items()}
                return expect_model(self._spec, estimates, tolerances[0])
            part = self._path if operation is Operation.VITERBI else self._table
            parts = {
                name: part(self._sequences[n], t)
                for name, n, t in zip(("first", "last"), (0, -1), tolerances, strict=True)
            }

        def read(value: object) -> Json:
            answers = tuple_of(*parts)(value).items()
            return {
                name: read_decoding(each)["path"] if operation is Operation.VITERBI else each for name, each in answers
            }

        return Expectation(parts, read)

    def _table(self, sequence: np.ndarray, tolerance: Tolerance) -> Part:
        return Numbers(self.posteriors(sequence), tolerance.probability)

    def _path(self, sequence: np.ndarray, tolerance: Tolerance) -> Part:
        def terms(path: np.ndarray) -> np.ndarray:
            steps = () if self._spec.kind == "constant" else (np.arange(len(path) - 1),)
            matrices = self.matrices(len(path)) if steps else self.model.transition
            moves = np.append(self.model.start[path[0]], matrices[*steps, path[:-1], path[1:]])
            return np.log(moves) + densities[np.arange(len(path)), path]

        def shortfall(path: tuple[int, ...]) -> float:
            with np.errstate(divide="ignore"):
                return float((terms(best) - terms(np.array(path))).sum())

        best, densities = self.viterbi(sequence)[0], self.log_densities(sequence)
        return Path(best, tolerance.probability, self.states, shortfall)

    @cached_property
    def _is_dense(self) -> bool:
        """Then every state is refilled at every step, and leaving log space for one step loses nothing."""
        return self._spec.kind == "constant" and bool(self.model.transition.min() > 1e-9)

    @cached_property
    def _scores(self) -> list[float]:
        return [self.log_likelihood(sequence) for sequence in self._sequences]

    def _conditioning(self, index: int) -> Conditioning:
        """Benchmark data are tame, so only their size counts."""
        steps, magnitude = len(self._sequences[index]), 1 + abs(self._scores[index])
        return Conditioning(
            steps, magnitude, magnitude / steps, np.ones(1), dict.fromkeys(get_args(Dtype), np.zeros(1))
        )

    def _tolerance(self, dtype: Dtype, index: int) -> Tolerance:
        return Tolerance(dtype, [self._conditioning(index)])
