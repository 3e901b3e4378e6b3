"""Independent yes-or-no features."""

from functools import partial
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ownimpl.arrays import Floats, Ints, Logs, Values
from ownimpl.core import validation
from ownimpl.core.batch import Batch
from ownimpl.core.parameters import Domain
from ownimpl.core.priors import Rules
from ownimpl.core.probability import TINY_PARAMETER, log, ratio, slope
from ownimpl.emissions.base import Family
from ownimpl.emissions.independent import IndependentFeatures, weighted_sums


class Bernoulli(IndependentFeatures):
    """`probs[state][feature]` is the probability of a 1."""

    family = "bernoulli"
    parameters: ClassVar = {"probs": Domain.UNIT}
    is_discrete = True

    def __init__(self, probs: ArrayLike) -> None:
        self.probs = validation.non_negative("emission.probs", probs, ("states", "features"))
        validation.require("emission.probs", self.probs, self.probs <= 1, "at most 1")

    def encode(self, batch: Batch) -> Values:
        values = batch.rows(self.probs.shape[1])
        batch.require(lambda piece: (piece == 0) | (piece == 1), "a Bernoulli observation must be 0 or 1")
        return values

    def feature_table(self, column: Floats, feature: int) -> Floats:
        with np.errstate(divide="ignore"):
            return np.where(column == 1, log(self.probs[:, feature]), np.log1p(-self.probs[:, feature]))

    def feature_tails(self, column: Floats, feature: int) -> tuple[Floats, Floats]:
        return column * (1 - self.probs[:, feature]), (1 - column) * self.probs[:, feature]

    def sample(self, states: Ints, rng: np.random.Generator) -> Values:
        return (rng.random((len(states), self.probs.shape[1])) < self.probs[states]).astype(np.int64)

    def statistics(self, values: Values, weights: Floats) -> Floats:
        return np.array([weighted_sums(values, weights), weighted_sums(1 - values, weights)])

    def maximise(self, statistics: Floats, rules: Rules) -> Self:
        ones, zeros = statistics
        return self.replace(probs=ratio(ones, ones + zeros, self.probs))

    def gradient(self, values: Values, weights: Floats, log_slopes: Logs) -> dict[str, Floats]:
        by_outcome = partial(outcome_slopes, self, values, weights, log_slopes)
        return {"probs": by_outcome(values, self.probs) - by_outcome(1 - values, 1 - self.probs)}


def outcome_slopes(
    emission: Family, values: Values, weights: Floats, log_slopes: Logs, happened: Floats, chances: Floats
) -> Floats:
    """(K, D): the log-likelihood's slope in the chance of an outcome, which is a factor where it `happened`."""
    direct = np.zeros(chances.shape)
    for feature in np.flatnonzero((chances < TINY_PARAMETER).any(axis=0)).tolist():
        rows = happened[:, feature] == 1
        others = values[rows]
        others[:, feature] = np.nan
        direct[:, feature] = emission.slopes_at(others, log_slopes[rows]).sum(axis=0)
    return slope(weighted_sums(happened, weights), chances, direct)
