"""Independent waiting times."""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ownimpl.arrays import Decimals, Floats, Ints, Logs, Values
from ownimpl.core import validation
from ownimpl.core.batch import Batch
from ownimpl.core.decimals import decimals
from ownimpl.core.parameters import Domain
from ownimpl.core.priors import Rules
from ownimpl.core.probability import LEAST_MASS, STARVED, ratio
from ownimpl.emissions.independent import IndependentFeatures, observed_mass, refuse_collapse, weighted_sums


class Exponential(IndependentFeatures):
    """`rates[state][feature]`; the mean is 1 / rate."""

    family = "exponential"
    parameters: ClassVar = {"rates": Domain.POSITIVE}
    options = ("variance_floor",)
    has_outliers = True

    def __init__(self, rates: ArrayLike) -> None:
        self.rates = validation.positive("emission.rates", rates, ("states", "features"))

    def encode(self, batch: Batch) -> Values:
        values = batch.rows(self.rates.shape[1])
        batch.require(lambda piece: piece >= 0, "an exponential observation must be 0 or more")
        return values

    def feature_table(self, column: Floats, feature: int) -> Floats:
        return np.asarray(np.log(self.rates[:, feature]) - self.rates[:, feature] * column)

    def exact_feature_table(self, column: Floats, feature: int) -> Decimals:
        rates = self.rates[:, feature]
        return np.asarray(decimals(np.log(rates)) - decimals(rates) * decimals(column))

    def feature_tails(self, column: Floats, feature: int) -> tuple[Floats, Floats]:
        return -np.expm1(-self.rates[:, feature] * column), np.exp(-self.rates[:, feature] * column)

    def sample(self, states: Ints, rng: np.random.Generator) -> Values:
        return rng.exponential(1 / self.rates[states])

    def maximise(self, statistics: Floats, rules: Rules) -> Self:
        sums, mass = statistics
        means = np.maximum(ratio(sums, mass, 0.0), np.sqrt(rules.floors(self.width))) * (mass >= LEAST_MASS)
        refuse_collapse((means < LEAST_MASS) & (mass >= STARVED), "are all 0")
        return self.replace(rates=ratio(np.ones(means.shape), means, self.rates))

    def gradient(self, values: Values, weights: Floats, log_slopes: Logs) -> dict[str, Floats]:
        return {"rates": observed_mass(values, weights) / self.rates - weighted_sums(values, weights)}
