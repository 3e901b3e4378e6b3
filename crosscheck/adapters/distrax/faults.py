"""Replays of distrax's known faults, by which they are recognised on input that known.json does not list."""

import numpy as np
from numpy.typing import DTypeLike

from crosscheck.diagnosis.mistakes.textbook import Mistake, each
from crosscheck.spec.operations import Operation

FLOOR = 1e-15


class Scaled(Mistake):
    """Plain densities, and rows that are floored and then scaled. A subclass answers only where its own fault acts."""

    operations: tuple[Operation, ...] = (  # type: ignore[misc]
        Operation.LOG_LIKELIHOOD,
        Operation.FILTER,
        Operation.SCALED_BETA,
        Operation.POSTERIORS,
    )
    variants = each("held_in", "float64", "float32")
    held_in: DTypeLike
    has_floored = has_emptied = False

    def is_at_work(self, is_possible: bool) -> bool:
        raise NotImplementedError

    def _held(self, values: np.ndarray) -> np.ndarray:
        """XLA has no subnormal numbers."""
        return np.where(values < np.finfo(self.held_in).tiny, 0, values)

    def _scaled(self, row: np.ndarray) -> tuple[np.ndarray, float]:
        row = self._held(row)
        self.has_floored |= bool(((row > 0) & (row < FLOOR)).any())
        self.has_emptied |= not row.any()
        row = np.where(row == 0, 0, np.maximum(row, FLOOR))
        return row / (row.sum() or 1), np.log(row.sum() or 1)

    def _tables(self, sequence: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        densities, moves = self._held(np.exp(self.log_densities(sequence))), self.model.transition
        alpha, beta, score = list[np.ndarray](), [np.ones(self.states)], 0.0
        for density in densities:
            row, scale = self._scaled(density * (alpha[-1] @ moves if alpha else self.model.start))
            alpha.append(row)
            score += scale
        for density in densities[:0:-1]:
            beta.append(self._scaled(moves @ (beta[-1] * density))[0])
        gamma = [self._scaled(a * b)[0] for a, b in zip(alpha, beta[::-1], strict=True)]
        if not self.is_at_work(super().log_likelihood(sequence) > -np.inf):
            raise NotImplementedError
        return np.array(alpha), np.array(beta[::-1]), np.array(gamma), score

    def filter(self, sequence: np.ndarray) -> np.ndarray:
        return self._tables(sequence)[0]

    def scaled_beta(self, sequence: np.ndarray) -> np.ndarray:
        return self._tables(sequence)[1]

    def posteriors(self, sequence: np.ndarray) -> np.ndarray:
        return self._tables(sequence)[2]

    def log_likelihood(self, sequence: np.ndarray) -> float:
        return self._tables(sequence)[3]


class ProbabilityFloor(Scaled):
    id = "probability-floor"

    def is_at_work(self, is_possible: bool) -> bool:
        return is_possible and self.has_floored and not self.has_emptied


class DensitiesUnderflow(Scaled):
    id = "densities-underflow"

    def is_at_work(self, is_possible: bool) -> bool:
        return is_possible and (self.has_emptied or not self.has_floored)


class ImpossibleGetsAScore(Scaled):
    id = "impossible-gets-a-score"

    def is_at_work(self, is_possible: bool) -> bool:
        return not is_possible


class PaddingZeroesPosteriors(Mistake):
    id = "padding-zeroes-posteriors"
    operations = (Operation.BATCH_POSTERIORS,)

    def batch_posteriors(self, batch: list[np.ndarray], lengths: list[int]) -> list[np.ndarray]:
        return [
            self.posteriors(steps) if length == max(lengths) else np.zeros((length, self.states))
            for steps, length in zip(batch, lengths, strict=True)
        ]
