"""Replays of librosa's known faults, by which they are recognised on input that known.json does not list."""

import numpy as np

from crosscheck.diagnosis.mistakes.textbook import Mistake


class TinyAdded(Mistake):
    id = "probability-floor"

    def log(self, probabilities: np.ndarray) -> np.ndarray:
        return np.log(probabilities + np.finfo(float).tiny)

    def log_densities(self, sequence: np.ndarray) -> np.ndarray:
        return self.log(np.exp(self.model.log_densities(sequence)))
