"""Independent counts."""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ownimpl.arrays import Decimals, Floats, Ints, Logs, Values
from ownimpl.core import validation
from ownimpl.core.batch import Batch
from ownimpl.core.decimals import decimals, floats, x_ln_y
from ownimpl.core.parameters import Domain
from ownimpl.core.priors import Rules
from ownimpl.core.probability import TINY_PARAMETER, ratio, slope
from ownimpl.emissions.independent import IndependentFeatures, observed_mass
from ownimpl.kernels.poisson import deviance, log_peak


class Poisson(IndependentFeatures):
    """`rates[state][feature]`. A rate of 0 emits only zeros."""

    family = "poisson"
    parameters: ClassVar = {"rates": Domain.POSITIVE}
    is_discrete = True
    has_outliers = True

    def __init__(self, rates: ArrayLike) -> None:
        self.rates = validation.non_negative("emission.rates", rates, ("states", "features"))

    def encode(self, batch: Batch) -> Values:
        return read_counts(batch, self.rates.shape[1])

    def feature_table(self, column: Floats, feature: int) -> Floats:
        return log_peak(column) - deviance(column, self.rates[:, feature])

    def exact_feature_table(self, column: Floats, feature: int) -> Decimals:
        rates = decimals(self.rates[:, feature])
        return np.asarray(x_ln_y(decimals(column), rates) - rates - log_factorial(decimals(column)))

    def feature_tails(self, column: Floats, feature: int) -> tuple[Floats, Floats]:
        from scipy.special import gammainc, gammaincc

        rates = self.rates[:, feature]
        return np.where(column > 0, gammaincc(column, rates), 0.0), gammainc(column + 1, rates)

    def sample(self, states: Ints, rng: np.random.Generator) -> Values:
        return rng.poisson(self.rates[states])

    def maximise(self, statistics: Floats, rules: Rules) -> Self:
        sums, mass = statistics
        return self.replace(rates=ratio(sums, mass, self.rates))

    def gradient(self, values: Values, weights: Floats, log_slopes: Logs) -> dict[str, Floats]:
        deviations = np.nansum(weights[:, :, None] * (values[:, None, :] - self.rates), axis=0)
        # The derivative of Poisson(k) in its rate is Poisson(k - 1) - Poisson(k), which holds at rate 0 too.
        direct = -observed_mass(values, weights)
        for feature in np.flatnonzero((self.rates < TINY_PARAMETER).any(axis=0)).tolist():
            lowered, rows = one_fewer(values, feature)
            direct[:, feature] += self.slopes_at(lowered, log_slopes[rows]).sum(axis=0)
        return {"rates": slope(deviations, self.rates, direct)}


def log_factorial(counts: Decimals) -> Decimals:
    """Of any real number, 0 or more. The terms that grow are exact, and `log_peak` is the small remainder."""
    remainder = log_peak(np.minimum(floats(counts), np.finfo(np.float64).max))
    return np.asarray(x_ln_y(counts, counts) - counts - decimals(remainder))


def one_fewer(values: Floats, feature: int) -> tuple[Floats, Ints]:
    """The rows in which a feature's count is positive, with that count lowered by 1; and which rows they are."""
    rows = np.flatnonzero(values[:, feature] > 0)
    lowered = values[rows]
    lowered[:, feature] -= 1
    return lowered, rows


def read_counts(batch: Batch, width: int) -> Values:
    values = batch.rows(width)
    batch.require(lambda piece: (piece >= 0) & (piece % 1 == 0), "a count must be an integer, 0 or more")
    return values
