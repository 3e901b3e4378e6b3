"""Replays of statsmodels' known faults, by which they are recognised on input that known.json does not list."""

import numpy as np

from crosscheck.diagnosis.mistakes.textbook import Mistake, log_sum


class UnshiftedSum(Mistake):
    """Each step is divided by a sum that is shifted only where its largest log is above 0."""

    id = "outlier-gives-nan"

    def forward(self, densities: np.ndarray) -> np.ndarray:
        moves = [*self.log_moves("forward", len(densities)), np.zeros((self.states, self.states))]
        alpha, predicted, score = [], self.log_start(), 0.0
        for density, onward in zip(densities, moves, strict=True):
            shift = max((joint := predicted + density).max(), 0)
            whole = shift + np.log(np.exp(joint - shift).sum())
            score += whole
            alpha.append(joint - whole + score)
            predicted = log_sum((joint - whole)[:, None] + onward, axis=0)
        return np.array(alpha)
