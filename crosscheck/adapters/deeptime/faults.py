"""Replays of deeptime's known faults, by which they are recognised on input that known.json does not list."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from crosscheck.diagnosis.mistakes.textbook import EVERYTHING, TRAINING, Mistake
from crosscheck.spec.families import GAUSSIAN
from crosscheck.spec.operations import Operation
from crosscheck.targets.worker.model import AdapterModel

Arrays = list[np.ndarray]


def _scaled(rows: np.ndarray) -> np.ndarray:
    """A row of zeros stays as it is."""
    totals = rows.sum(axis=-1, keepdims=True)
    return rows / np.where(totals == 0, 1, totals)


class LostMass(Mistake):
    """Passes in plain probabilities, each step divided by its own sum."""

    id = "lost-mass"
    operations = (*EVERYTHING, Operation.SCALED_BETA)

    def densities(self, sequence: np.ndarray) -> np.ndarray:
        return np.exp(self.log_densities(sequence))

    def _unscaled_alpha(self, sequence: np.ndarray) -> np.ndarray:
        rows, predicted = [], self.model.start
        for density in self.densities(sequence):
            rows.append(predicted * density)
            predicted = _scaled(rows[-1]) @ self.model.transition
        return np.array(rows)

    def log_likelihood(self, sequence: np.ndarray) -> float:
        return np.log(self._unscaled_alpha(sequence).sum(axis=1)).sum()

    def filter(self, sequence: np.ndarray) -> np.ndarray:
        return _scaled(self._unscaled_alpha(sequence))

    def scaled_beta(self, sequence: np.ndarray) -> np.ndarray:
        rows = [np.full(self.states, 1 / self.states)]
        for density in self.densities(sequence)[:0:-1]:
            rows.append(_scaled((self.model.transition * density) @ rows[-1]))
        return np.array(rows[::-1])

    def posteriors(self, sequence: np.ndarray) -> np.ndarray:
        return _scaled(self.filter(sequence) * self.scaled_beta(sequence))

    def expectations(self, sequence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        pairs = self.filter(sequence)[:-1, :, None] * self.model.transition
        pairs = pairs * self.densities(sequence)[1:, None] * self.scaled_beta(sequence)[1:, None]
        return self.posteriors(sequence), (pairs / pairs.sum(axis=(1, 2), keepdims=True)).sum(axis=0)

    def trellis(self, sequence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        first, *others = self.densities(sequence)
        rows, pointers = [_scaled(self.model.start * first)], [np.zeros(self.states, dtype=int)]
        for density in others:
            scores = rows[-1][:, None] * self.model.transition
            pointers.append(scores.argmax(axis=0))
            rows.append(_scaled(density * scores.max(axis=0)))
        return np.log(rows), np.array(pointers)


class OutliersIgnored(Mistake):
    id = "outliers-ignored"
    operations, families = (*EVERYTHING, Operation.SCALED_BETA), (GAUSSIAN,)

    def log_densities(self, sequence: np.ndarray) -> np.ndarray:
        logs = super().log_densities(sequence)
        return np.where(np.exp(logs).any(axis=1, keepdims=True), logs, 0)

    def scaled_beta(self, sequence: np.ndarray) -> np.ndarray:
        beta = self.log_beta(sequence)
        return np.exp(beta - beta.max(axis=1, keepdims=True))


class ShortSequencesDropped(Mistake):
    id = "length-1-dropped"
    operations = TRAINING

    def em_step(self, sequences: Arrays) -> AdapterModel:
        return super().em_step([sequence for sequence in sequences if len(sequence) > 1])


class RareStateCutOff(Mistake):
    id = "rare-state-cut-off"
    operations = TRAINING

    def new_moves(self, counts: np.ndarray, old: np.ndarray, occupancies: Arrays) -> np.ndarray:
        groups = connected_components(counts >= 1e-16, directed=False)[1]
        return self.rows("transition", counts * (groups[:, None] == groups), np.eye(self.states))
