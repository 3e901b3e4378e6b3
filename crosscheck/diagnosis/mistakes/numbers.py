"""Mistakes in floating point."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from crosscheck.diagnosis.mistakes.textbook import BACKWARD, FORWARD, SCORES, Mistake, each
from crosscheck.targets.worker.model import AdapterModel

FLOORS = (
    *(10.0**-n for n in (10, 300, 12, 3, 4, 5, 6, 7, 8, 9, 14, 15, 16, 20, 30, 32, 50, 100, 200, 308)),
    *(float(value) for dtype in (np.float64, np.float32) for value in (np.finfo(dtype).eps, np.finfo(dtype).tiny)),
)
SENTINELS = (
    *(-(10.0**n) for n in (9, 10, 2, 3, 4, 5, 6, 8, 18, 20, 30, 100, 300)),
    -999.0,
    -3.14e100,
    -1e300 * math.log(2),  # from code that works in log base 2
)


class NoScaling(Mistake):
    """Plain probabilities shrink at every step, and reach zero after some hundreds."""

    id = "no-scaling"
    title = "probabilities are multiplied without scaling, and underflow"
    fix = "Work in log space to the very end, or divide each step by its sum and add up the logs of those sums."
    variants = each("held_at_each_step", True, False)
    held_at_each_step: bool

    def total(self, alpha: np.ndarray) -> float:
        total = super().total(alpha)
        return total if self.held_at_each_step else float(_as_a_float(np.array(total)))

    def arrive(self, before: np.ndarray, moves: np.ndarray, densities: np.ndarray, t: int) -> np.ndarray:
        return self._held(super().arrive(before, moves, densities, t))

    def depart(self, after: np.ndarray, moves: np.ndarray, densities: np.ndarray, t: int) -> np.ndarray:
        return self._held(super().depart(after, moves, densities, t))

    def extend(self, before: np.ndarray, moves: np.ndarray, density: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores = self._held(before[:, None] + moves)
        return self._held(scores.max(axis=0) + density), self.argmax(scores)

    def normalised(self, joint: np.ndarray, alpha: np.ndarray) -> np.ndarray:
        return super().normalised(self._held(joint), alpha)

    def _held(self, logs: np.ndarray) -> np.ndarray:
        held = _as_a_float(logs) if self.held_at_each_step else logs
        self.met_a_subnormal |= self.held_at_each_step and bool(-np.inf < held.max() < np.log(np.finfo(float).tiny))
        return held


def _as_a_float(logs: np.ndarray, dtype: DTypeLike = np.float64) -> np.ndarray:
    """What is left of these logs once their probabilities have been held in a float."""
    return np.log(np.exp(logs).astype(dtype).astype(float))


class LostMass(Mistake):
    """Each step is scaled by one common factor, so a state that falls 745 nats behind (104 in float32) becomes zero.

    If nothing leads back into it, it stays lost, even when later observations show that it was the right one.
    """

    id = "lost-mass"
    title = "a state far behind the leader underflows, and is lost for good"
    fix = "Keep the recursion in log space, with a logsumexp for each state."
    operations = (*FORWARD, *BACKWARD)
    variants = [{"held_in": dtype, "held_as_logs": logs} for dtype in ("float64", "float32") for logs in (False, True)]
    held_in: DTypeLike
    held_as_logs: bool

    def _scaled(self, logs: np.ndarray) -> np.ndarray:
        return _as_a_float(logs - logs.max(), self.held_in) + logs.max() if logs.max() > -np.inf else logs

    def arrive(self, before: np.ndarray, moves: np.ndarray, densities: np.ndarray, t: int) -> np.ndarray:
        column = super().arrive(self._scaled(before), moves, densities, t)
        return column if self.held_as_logs else self._scaled(column)

    def depart(self, after: np.ndarray, moves: np.ndarray, densities: np.ndarray, t: int) -> np.ndarray:
        return super().depart(self._scaled(after + densities[t + 1]), moves, np.zeros((t + 2, 1)), t)


class Floored(Mistake):
    """Zero and tiny probabilities are raised to a fixed value, so enough evidence buys a forbidden move."""

    id = "floored-probabilities"
    title = "zeros are floored, or log 0 is a finite number"
    fix = "Let log 0 be -inf: it is exact, and sums and maxima handle it."
    variants = [
        *({"floor": floor, "floor_rule": rule} for floor in FLOORS for rule in ("add", "max", "zeros")),
        *({"floor": sentinel, "floor_rule": "sentinel"} for sentinel in SENTINELS),
    ]
    floor: float
    floor_rule: str

    @classmethod
    def acts_on(cls, model: AdapterModel, **variant: Any) -> bool:
        """Spares replaying each of the many variants on long input that has nothing to floor."""
        moves = model.transition  # logistic ones have no table, and can come as near to 0 as they like
        moves = moves if isinstance(moves, np.ndarray) else getattr(moves, "matrices", np.zeros(1))
        tables = model.start, moves, model.end, getattr(model.emission, "probs", None)
        reach = {"add": variant["floor"] * 1e17, "max": variant["floor"]}.get(variant["floor_rule"], 0)
        return any(table is not None and table.min() <= reach for table in tables)

    def log(self, probabilities: np.ndarray) -> np.ndarray:
        if self.floor_rule == "sentinel":
            return np.where(probabilities == 0, self.floor, super().log(probabilities))
        if self.floor_rule == "zeros":
            return super().log(np.where(probabilities == 0, self.floor, probabilities))
        return super().log((np.add if self.floor_rule == "add" else np.maximum)(probabilities, self.floor))


class ImpossibleIsNan(Mistake):
    """Once every state has probability zero, scaling divides 0 by 0, or subtracts -inf from itself."""

    id = "impossible-scores-nan"
    title = "an impossible sequence scores NaN, not -inf"
    fix = "Return -inf as soon as a step sums to zero."
    operations = SCORES
    variants = each("nan_from_the_end", 2, 1)
    nan_from_the_end: int

    def total(self, alpha: np.ndarray) -> float:
        return (
            np.nan
            if np.isneginf(alpha[: len(alpha) + 1 - self.nan_from_the_end]).all(axis=1).any()
            else super().total(alpha)
        )


class LogOfZeroIsZero(Mistake):
    """Where a probability is zero its log is skipped, which makes the impossible certain."""

    id = "log-of-zero-is-zero"
    title = "log 0 is taken as 0"
    fix = "Let log 0 be -inf."

    def log(self, probabilities: np.ndarray) -> np.ndarray:
        return super().log(np.where(probabilities == 0, 1, probabilities))


class Float32(Mistake):
    """Seven digits cannot split near ties, and long sums drift."""

    id = "float32-inside"
    title = "the arithmetic is float32"
    fix = 'Compute in float64, or declare DTYPE = "float32" to be judged at that precision.'
    variants = each("rounds_logs", True, False)
    rounds_logs: bool

    def log(self, probabilities: np.ndarray) -> np.ndarray:
        single = np.float32
        return (
            super().log(probabilities).astype(single) if self.rounds_logs else super().log(probabilities.astype(single))
        )

    def argmax(self, scores: np.ndarray) -> np.ndarray:
        # Here the ties are the symptom, so they excuse nothing.
        best = super().argmax(scores)
        self.met_a_tie = False
        return best
