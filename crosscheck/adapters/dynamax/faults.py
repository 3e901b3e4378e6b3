"""Replays of dynamax's known faults, by which they are recognised on input that known.json does not list."""

import numpy as np

from crosscheck.diagnosis.mistakes.textbook import FORWARD, SMOOTHING, Mistake


class Scaled(Mistake):
    """A filter that is scaled at each step, and a smoother that works back from it."""

    floor = 0.0
    dropped_below = 0.0
    skips_impossible_steps = False
    operations = FORWARD

    def _filtered(self, densities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each step's probabilities, and the log of what they were divided by."""
        rows, scales, predicted = [], [], self.model.start
        for density, moves in zip(densities, [*self.matrices(len(densities)), np.eye(self.states)], strict=True):
            row = predicted * np.exp(density - density.max())
            row = np.where(row == 0, 0, np.maximum(row, self.floor))
            whole = 1.0 if self.skips_impossible_steps and row.sum() == 0 else row.sum()
            rows.append(row / whole)
            scales.append(np.log(whole) + density.max())
            predicted = rows[-1] @ moves
        return np.array(rows), np.array(scales)

    def log_likelihood(self, sequence: np.ndarray) -> float:
        if not self.skips_impossible_steps and super().log_likelihood(sequence) == -np.inf:
            return -np.inf
        return self._filtered(self.log_densities(sequence))[1].sum()

    def filter(self, sequence: np.ndarray) -> np.ndarray:
        return self._filtered(self.log_densities(sequence))[0]

    def expectations(self, sequence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        filtered = self.filter(sequence)
        smoothed, counts = [filtered[-1]], np.zeros((self.states, self.states))
        for row, moves in zip(filtered[-2::-1], self.matrices(len(filtered))[::-1], strict=True):
            predicted = row @ moves
            pairs = row[:, None] * moves * np.where(predicted <= self.dropped_below, 0, smoothed[-1] / predicted)
            smoothed.append(pairs.sum(axis=1) / pairs.sum())
            counts += pairs / pairs.sum()
        return np.array(smoothed[::-1]), counts

    def posteriors(self, sequence: np.ndarray) -> np.ndarray:
        return self.expectations(sequence)[0]


class ProbabilityFloor(Scaled):
    id = "probability-floor"
    variants = ({"floor": 1e-15}, {"floor": 1e-15, "dropped_below": 1e-8})


class DropsUnlikelyStates(Scaled):
    id = "smoother-drops-unlikely-states"
    operations = SMOOTHING
    dropped_below = 1e-8


class ImpossibleGetsAScore(Scaled):
    id = "impossible-gets-a-score"
    variants = ({"skips_impossible_steps": True}, {"skips_impossible_steps": True, "floor": 1e-15})
