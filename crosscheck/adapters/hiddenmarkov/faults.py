"""Replays of HiddenMarkov's known faults, by which they are recognised on input that known.json does not list."""

import numpy as np

from crosscheck.diagnosis.mistakes.textbook import Mistake, Textbook, log_sum

LEAST_LOG = np.log(np.finfo(float).tiny)


class Scaled(Mistake):
    """Plain densities, and passes that are scaled at each step. Each fault is the way this fails on some input."""

    normalises_each_step = False

    def is_at_work(self, densities: np.ndarray, totals: np.ndarray) -> bool:
        """`totals` are the right log-likelihoods up to each step."""
        raise NotImplementedError

    def fails_on(self, densities: np.ndarray) -> bool:
        return self.is_at_work(densities, log_sum(Textbook.forward(self, densities), axis=1))

    def filtered(self, densities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each step's probabilities, and what they were divided by."""
        rows, sums, predicted = [], [], self.model.start
        for density, moves in zip(densities, [*self.matrices(len(densities)), np.eye(self.states)], strict=True):
            sums.append((row := predicted * np.exp(density)).sum())
            rows.append(row / sums[-1])
            predicted = rows[-1] @ moves
        return np.array(rows), np.array(sums)

    def forward(self, densities: np.ndarray) -> np.ndarray:
        if not self.fails_on(densities):
            return super().forward(densities)
        rows, sums = self.filtered(densities)
        return np.log(rows) + np.log(sums).cumsum()[:, None]

    def total(self, alpha: np.ndarray) -> float:
        """The score adds up the logs of the sums, so a sum of 0 at the last step gives -inf."""
        is_lost_last = np.isnan(alpha[-1]).all() and not np.isnan(alpha[:-1]).any()
        return -np.inf if is_lost_last else super().total(alpha)

    def backward(self, densities: np.ndarray) -> np.ndarray:
        if not self.fails_on(densities):
            return super().backward(densities)
        beta, row, scale = [np.zeros(self.states)], np.full(self.states, 1 / self.states), np.log(self.states)
        for density, moves in zip(densities[:0:-1], self.matrices(len(densities))[::-1], strict=True):
            row = moves @ (np.exp(density) * row)
            beta.append(np.log(row) + scale)
            row, scale = row / row.sum(), scale + np.log(row.sum())
        return np.array(beta[::-1])


class Impossible(Scaled):
    id = "impossible-scores-nan"

    def is_at_work(self, densities: np.ndarray, totals: np.ndarray) -> bool:
        return bool(totals[-1] == -np.inf)


class Outlier(Scaled):
    id = "outlier-gives-nan"

    def is_at_work(self, densities: np.ndarray, totals: np.ndarray) -> bool:
        least = min(densities[densities > -np.inf].min(initial=0), np.diff(totals, prepend=0).min())
        return bool(totals[-1] > -np.inf and least < LEAST_LOG)


class LostMass(Scaled):
    id = "lost-mass"

    def new_start(self, occupancies: list[np.ndarray]) -> np.ndarray:
        """The first posteriors, as they are: they no longer sum to 1."""
        return np.mean([occupancy[0] for occupancy in occupancies], axis=0)

    def is_at_work(self, densities: np.ndarray, totals: np.ndarray) -> bool:
        return bool(totals[-1] > -np.inf)
