"""Replays of Pyro's known faults, by which they are recognised on input that known.json does not list."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from numpy.typing import DTypeLike

from crosscheck.diagnosis.mistakes import libraries
from crosscheck.diagnosis.mistakes.textbook import Mistake, Rounding, Textbook, each, log_sum
from crosscheck.spec.families import VON_MISES
from crosscheck.spec.operations import Operation
from crosscheck.spec.tables import Tables

BESSEL_ERROR = 1e-6


class Paired(Textbook):
    """The steps' matrices are multiplied in pairs, as plain numbers, with one shift for each row and each column."""

    moves_first = True
    held_in: DTypeLike = "float64"
    least_product = 1.0  # of those that are not truly 0
    has_zero = False

    def _product(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        rows, columns = (np.nan_to_num(m.max(axis=axis, keepdims=True)) for m, axis in ((left, 1), (right, 0)))
        plain = np.exp(left - rows).astype(self.held_in) @ np.exp(right - columns).astype(self.held_in)
        is_possible = np.isfinite(left) @ np.isfinite(right)
        self.least_product = plain[is_possible].min(initial=self.least_product)
        self.has_zero |= not plain.all()
        return np.log(plain.astype(float)) + rows + columns

    def across(self, sequence: np.ndarray) -> np.ndarray:
        """From the silent state to the last one."""
        logs = [self.log_transition("forward") + density for density in self.log_densities(sequence)]
        while len(logs) > 1:
            logs = [*map(self._product, logs[::2], logs[1::2]), *logs[len(logs) // 2 * 2 :]]
        return logs[0]


class LostMass(Paired, Mistake):
    id = "lost-mass"
    operations: ClassVar[tuple[Operation, ...]] = (Operation.LOG_LIKELIHOOD, Operation.FILTER)
    variants = each("held_in", "float64", "float32")

    def _last(self, sequence: np.ndarray) -> np.ndarray:
        return log_sum(self.log(self.model.start)[:, None] + self.across(sequence), axis=0)

    def _where_lost(self, answer: np.ndarray) -> np.ndarray:
        if self.least_product >= np.finfo(self.held_in).tiny:
            raise NotImplementedError
        return answer

    def log_likelihood(self, sequence: np.ndarray) -> float:
        return float(self._where_lost(log_sum(self._last(sequence))))

    def filter(self, sequence: np.ndarray) -> np.ndarray:
        alpha = np.array([self._last(sequence[: t + 1]) for t in range(len(sequence))])
        return self._where_lost(np.exp(alpha - log_sum(alpha, axis=1, keepdims=True)))


class GradientNan(Paired, Rounding):
    """Slopes are not replayed. They may be anything where the data rule out one of the silent states."""

    id = "gradient-nan-with-zeros"
    operations = (Operation.GRADIENT,)

    def reach(self, sequences: list[np.ndarray], right: Mapping[str, np.ndarray], epsilon: float) -> Tables:
        acts = any(np.isneginf(self.across(sequence)).all(axis=1).any() for sequence in sequences)
        return {name: np.full(table.shape, np.inf) for name, table in right.items() if acts}


class GradientClamped(Paired, Rounding):
    """Slopes are not replayed. They may be anything where a product falls below the clamp."""

    id = "gradient-clamped"
    operations = (Operation.GRADIENT,)

    def reach(self, sequences: list[np.ndarray], right: Mapping[str, np.ndarray], epsilon: float) -> Tables:
        for sequence in sequences:
            self.across(sequence)
        return {name: np.full(table.shape, np.inf) for name, table in right.items() if self.least_product < epsilon}


class BesselPolynomial(Rounding):
    id = "bessel-to-7-digits"
    operations = (Operation.LOG_LIKELIHOOD, Operation.FILTER, Operation.GRADIENT)
    families = (VON_MISES,)

    def reach(self, sequences: list[np.ndarray], right: Mapping[str, np.ndarray], epsilon: float) -> Tables:
        values = sum(sequence.size for sequence in sequences)
        return {name: np.full(table.shape, BESSEL_ERROR * values) for name, table in right.items()}


class FilterLosesDigits(libraries.LogTablesLoseDigits):
    id = "log-tables-lose-digits"
    operations = (Operation.FILTER, Operation.GRADIENT)
    moves_first = True
