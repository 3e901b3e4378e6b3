"""Replays of depmixS4's known faults, by which they are recognised on input that known.json does not list."""

from collections.abc import Mapping

import numpy as np

from crosscheck.adapters.hiddenmarkov import faults as scaled
from crosscheck.diagnosis.mistakes.textbook import EVERYTHING, PLAIN, TRAINING, Mistake, Rounding
from crosscheck.referee.rules import Rules
from crosscheck.spec.model import Model
from crosscheck.spec.operations import Operation
from crosscheck.spec.tables import Tables
from crosscheck.targets.worker.densities import lags_of

Arrays = list[np.ndarray]


class SharedScales(scaled.Scaled):
    """HiddenMarkov's forward pass. The backward pass is divided by the same sums."""

    operations = (*EVERYTHING, Operation.SCALED_BETA, Operation.INFORMATION_CRITERIA)

    def backward(self, densities: np.ndarray) -> np.ndarray:
        if not self.fails_on(densities):
            return super().backward(densities)
        sums = self.filtered(densities)[1]
        rows = [np.full(self.states, 1 / sums[-1])]
        for t, moves in reversed([*enumerate(self.matrices(len(densities)))]):
            rows.append((moves * np.exp(densities[t + 1]) * rows[-1]).sum(axis=1) / sums[t])
        return np.log(rows[::-1]) + np.log(sums)[::-1].cumsum()[::-1, None]

    def scaled_beta(self, sequence: np.ndarray) -> np.ndarray:
        beta = self.log_beta(sequence)
        return np.exp(beta - beta.max(axis=1, keepdims=True))

    def information_criteria(self, sequences: Arrays) -> tuple[float, float]:
        count, deviance = Model(self.model.to_dict()).free_parameters, -2 * sum(map(self.log_likelihood, sequences))
        return deviance + 2 * count, deviance + np.log(sum(map(len, sequences))) * count


class Impossible(SharedScales, scaled.Impossible):
    id = "impossible-scores-nan"


class Outlier(SharedScales, scaled.Outlier):
    id = "outlier-gives-nan"

    def extend(self, before: np.ndarray, moves: np.ndarray, density: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return super().extend(before, moves, np.log(np.exp(density)))


class LostMass(SharedScales, scaled.LostMass):
    id = "lost-mass"

    def extend(self, before: np.ndarray, moves: np.ndarray, density: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return super().extend(np.log(np.exp(before - before.max())) + before.max(), moves, density)


class NextCovariates(Mistake):
    id = "viterbi-reads-next-covariates"
    operations = (Operation.VITERBI,)

    def matrices(self, steps: int) -> np.ndarray:
        # The adapter fills the row past the end with zeros.
        inputs = None if self.inputs is None else np.vstack([self.inputs, 0 * self.inputs[:1]])
        return self.model.matrices(np.empty(steps + 1 + lags_of(self.model.emission)), inputs)[1:]


def _zeroed(probabilities: np.ndarray) -> np.ndarray:
    kept = np.where(probabilities < 1e-6, 0, probabilities)
    return kept / kept.sum(axis=-1, keepdims=True)


class SmallProbabilitiesZeroed(Mistake):
    id = "small-probabilities-zeroed"
    operations = TRAINING

    def new_start(self, occupancies: Arrays) -> np.ndarray:
        return _zeroed(super().new_start(occupancies))

    def new_emission(self, sequences: Arrays, occupancies: Arrays, rules: Rules = PLAIN) -> Tables:
        new = super().new_emission(sequences, occupancies, rules)
        if self.model.emission.family == "bernoulli":
            return {"probs": _zeroed(np.dstack([new["probs"], 1 - new["probs"]]))[..., 0]}
        return {name: _zeroed(table) if name == "probs" else table for name, table in new.items()}


class RatesStayPositive(Rounding):
    id = "rates-stay-positive"
    operations = TRAINING

    def reach(self, sequences: Arrays, right: Mapping[str, np.ndarray], epsilon: float) -> Tables:
        """A rate is halved until the deviance changes by less than glm.fit's 1e-8."""
        return {name: np.where(table == 0, 1e-8, 0) for name, table in right.items() if name == "rates"}
