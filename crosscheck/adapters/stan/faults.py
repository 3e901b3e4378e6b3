"""Replays of Stan's known faults, by which they are recognised on input that known.json does not list."""

import copy
from dataclasses import dataclass, replace

import numpy as np

from crosscheck.diagnosis.mistakes.textbook import Mistake
from crosscheck.spec.operations import Operation
from crosscheck.targets.worker.model import AdapterModel

LARGEST_EXPONENT = 709.784  # of Eigen's exp, either way


@dataclass(frozen=True)
class Passes:
    """The recursions in plain probabilities. The defaults are Stan's, and each other value is a repair."""

    model: AdapterModel
    logs: np.ndarray
    scales_posteriors: bool = False
    shifts: bool = False
    clamps: bool = True

    def densities(self) -> tuple[np.ndarray, float]:
        """With the log of what was taken out of them."""
        tops = self.logs.max(axis=1, keepdims=True) if self.shifts else np.zeros(1)
        logs = (self.logs - tops).flatten()
        if self.clamps:  # the entries are taken in pairs, and an odd one at the end gets the system's exp
            paired = logs[: len(logs) // 2 * 2]
            paired[:] = np.maximum(paired, -LARGEST_EXPONENT)
        return np.exp(logs).reshape(self.logs.shape), tops.sum()

    def forward(self, is_scaled: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """The rows, and the log of all that each was divided by."""
        rows: list[np.ndarray] = []
        scales = []
        for density in self.densities()[0]:
            row = density * (rows[-1] @ self.model.transition if rows else self.model.start)
            scales.append(row.max() if is_scaled or not rows else 1.0)
            rows.append(row / scales[-1])
        return np.array(rows), np.log(scales).cumsum()

    def backward(self) -> tuple[np.ndarray, np.ndarray]:
        rows, scales = [np.ones(len(self.model.start))], [1.0]
        for density in self.densities()[0][:0:-1]:
            row = self.model.transition @ (density * rows[-1])
            scales.append(row.max())
            rows.append(row / scales[-1])
        return np.array(rows[::-1]), np.log(scales).cumsum()[::-1]

    def log_likelihood(self) -> float:
        rows, scales = self.forward()
        return np.log(rows[-1].sum()) + scales[-1] + self.densities()[1]

    def posteriors(self) -> np.ndarray:
        joint = self.forward(self.scales_posteriors)[0] * self.backward()[0]
        return joint / joint.sum(axis=1, keepdims=True)

    def slopes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """By the start, the transitions and the log densities."""
        (alpha, before), (beta, after) = self.forward(), self.backward()
        weights = np.exp(np.append(0, before[:-1]) + after - before[-1]) / alpha[-1].sum()
        onward = weights[:, None] * beta * self.densities()[0]
        predicted = np.vstack([self.model.start, alpha[:-1] @ self.model.transition])
        return onward[0], alpha[:-1].T @ onward[1:], predicted * onward


class Stan(Mistake):
    """The faults act together. A wrong answer goes to the one whose repair, after those before it, mends it."""

    operations = (Operation.LOG_LIKELIHOOD, Operation.POSTERIORS, Operation.GRADIENT)

    def _is_to_blame(self, operation: str, sequence: np.ndarray) -> bool:
        passes = self._passes(sequence)
        if operation == "posteriors":  # shifted, or an outlier would cost the textbook its digits too
            logs = passes.logs - passes.logs.max(axis=1, keepdims=True)
            right = self.occupancy(self.forward(logs), self.backward(logs), logs)
        else:
            right = np.array(super().log_likelihood(sequence))
        if np.isneginf(right).any():
            return self.id == Floor.id
        scaled = replace(passes, scales_posteriors=True)
        shifted = replace(scaled, shifts=True)
        repairs = {NoScaling.id: scaled, NotShifted.id: shifted, Floor.id: replace(shifted, clamps=False)}
        answers = ((cause, getattr(mended, operation)()) for cause, mended in repairs.items())
        return self.id == next((c for c, answer in answers if np.allclose(answer, right, 1e-9, 1e-9)), LostMass.id)

    def _passes(self, sequence: np.ndarray) -> Passes:
        return Passes(self.model, self.log_densities(sequence))

    def log_likelihood(self, sequence: np.ndarray) -> float:
        is_felt = self._is_to_blame("log_likelihood", sequence)
        return self._passes(sequence).log_likelihood() if is_felt else super().log_likelihood(sequence)

    def posteriors(self, sequence: np.ndarray) -> np.ndarray:
        is_felt = self._is_to_blame("posteriors", sequence)
        return self._passes(sequence).posteriors() if is_felt else super().posteriors(sequence)

    def gradient(self, sequences: list[np.ndarray]) -> AdapterModel:
        if self.id == NoScaling.id or not any(self._is_to_blame("posteriors", each) for each in sequences):
            raise NotImplementedError
        slopes, emission = copy.deepcopy(self.model), self.model.emission
        starts, moves, occupancies = zip(*(self._passes(each).slopes() for each in sequences), strict=True)
        slopes.start, slopes.transition = np.sum(starts, axis=0), np.sum(moves, axis=0)
        x, weights = np.concatenate(sequences), np.concatenate(occupancies)
        if emission.family == "categorical":
            slopes.emission.probs = weights.T @ np.eye(emission.probs.shape[1])[x] / emission.probs
        elif emission.family == "poisson":
            slopes.emission.rates = weights.T @ x / emission.rates - weights.sum(axis=0)[:, None]
        else:
            pulls = (x[:, None] - emission.means) / emission.covariances
            slopes.emission.means = np.einsum("tk,tkd->kd", weights, pulls)
            slopes.emission.covariances = np.einsum("tk,tkd->kd", weights, pulls**2 - 1 / emission.covariances) / 2
        return slopes


class NoScaling(Stan):
    id = "no-scaling"


class NotShifted(Stan):
    id = "densities-not-shifted"


class Floor(Stan):
    id = "probability-floor"


class LostMass(Stan):
    id = "lost-mass"
