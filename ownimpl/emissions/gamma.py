"""Independent positive amounts."""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ownimpl import validation
from ownimpl.arrays import Floats, Ints, Values
from ownimpl.batch import Batch
from ownimpl.emissions.base import Weighted
from ownimpl.emissions.independent import IndependentFeatures, observed_mass, refuse_collapse, weighted_sums
from ownimpl.kernels.poisson import deviance, log_peak
from ownimpl.priors import Rules
from ownimpl.probability import LEAST_MASS, STARVED, ratio

_NEWTON_STEPS = 12  # Both solvers start within a few tens of percent and double their digits each step.


class Gamma(IndependentFeatures):
    """`shapes[state][feature]` and `rates[state][feature]`; the mean is shape / rate."""

    family = "gamma"
    parameters = ("shapes", "rates")
    domains: ClassVar = {"shapes": "positive", "rates": "positive"}

    def __init__(self, shapes: ArrayLike, rates: ArrayLike) -> None:
        self.shapes = validation.positive("emission.shapes", shapes, ("states", "features"))
        self.rates = validation.positive("emission.rates", rates, self.shapes.shape)

    def encode(self, batch: Batch) -> Values:
        values = batch.rows(self.rates.shape[1])
        batch.require(lambda piece: piece > 0, "a gamma observation must be positive")
        return values

    def feature_table(self, column: Floats, feature: int) -> Floats:
        # Gamma(x; a, b) = a / x * Poisson(a; b x), a form that keeps its digits at large shapes.
        shapes, rates = self.shapes[:, feature], self.rates[:, feature]
        underflowed = shapes * (np.log(shapes) - np.log(rates) - np.log(column) - 1)
        deviances = np.where(rates * column < LEAST_MASS, underflowed, deviance(shapes, rates * column))
        return np.asarray(np.log(shapes) - np.log(column) + log_peak(shapes) - deviances)

    def sample(self, states: Ints, rng: np.random.Generator) -> Values:
        # A small shape draws values that round to 0, which is outside the support.
        return np.maximum(rng.gamma(self.shapes[states], 1 / self.rates[states]), np.nextafter(0, 1))

    def maximise(self, statistics: Weighted, rules: Rules) -> Self:
        mass = observed_mass(*statistics)
        means = ratio(weighted_sums(*statistics), mass, 0.0)
        alive = means > 0
        means = np.where(alive, means, 1.0)
        shapes = self.shapes
        if "rates" in rules.frozen:
            mean_logs = ratio(weighted_sums(np.log(statistics.values), statistics.weights), mass, 0.0)
            return self.replace(shapes=np.where(alive, _inverse_digamma(np.log(self.rates) + mean_logs), shapes))
        if "shapes" not in rules.frozen:
            gaps = _log_mean_less_mean_log(statistics, means, mass)
            refuse_collapse((gaps < 1e-290) & (mass >= STARVED), "are all equal", "shapes")
            alive &= gaps >= 1e-290
            shapes = np.where(alive, _shapes_for(np.where(alive, gaps, 1.0)), shapes)
        return self.replace(shapes=shapes, rates=np.where(alive, shapes / means, self.rates))

    def gradient(self, values: Values, weights: Floats, log_slopes: Floats) -> dict[str, Floats]:
        from scipy.special import digamma

        mass = observed_mass(values, weights)
        return {
            "shapes": weighted_sums(np.log(values), weights) + mass * (np.log(self.rates) - digamma(self.shapes)),
            "rates": mass * self.shapes / self.rates - weighted_sums(values, weights),
        }


def _log_mean_less_mean_log(statistics: Weighted, means: Floats, mass: Floats) -> Floats:
    """As a mean of terms that are each positive: the plain difference is all rounding for tight data."""
    gaps = np.zeros(means.shape)
    for feature, column in enumerate(statistics.values.T):
        observed = ~np.isnan(column)
        values, weights = column[observed, None], ratio(statistics.weights[observed], mass[:, feature], 0.0)
        centre = means[:, feature] + (weights * (values - means[:, feature])).sum(axis=0)
        centre = np.where(centre > 0, centre, means[:, feature])
        residual = (weights * (values - centre)).sum(axis=0) / centre
        gaps[:, feature] = (weights * deviance(centre, values)).sum(axis=0) / centre - residual**2 / 2
    return gaps


def _shapes_for(gaps: Floats) -> Floats:
    """Solve log a - digamma(a) = gap by Newton's method in 1 / a, where the left side is nearly straight."""
    from scipy.special import digamma, polygamma

    inverse = np.where(gaps < 1, 2 * gaps, gaps)
    for _ in range(_NEWTON_STEPS):
        # For large shapes the two terms cancel, so their difference comes from its asymptotic series.
        large, shapes = inverse < 1 / 20, 1 / np.maximum(inverse, 1 / 20)
        s = np.minimum(inverse, 1) ** 2
        series = inverse / 2 + s * (1 / 12 - s * (1 / 120 - s * (1 / 252 - s * (1 / 240 - s / 132))))
        value = np.where(large, series, np.log(shapes) - digamma(shapes))
        derivative = np.where(large, 1 / 2 + inverse / 6, shapes * (shapes * polygamma(1, shapes) - 1))
        inverse = inverse - (value - gaps) / derivative
    return 1 / inverse


def _inverse_digamma(targets: Floats) -> Floats:
    from scipy.special import digamma, polygamma

    # digamma(a) is near log(a - 1/2) for large a, and near -1/a - Euler's constant for small a.
    shapes = np.where(targets > -2, np.exp(targets) + 0.5, -1 / (np.minimum(targets, -2) + np.euler_gamma))
    for _ in range(_NEWTON_STEPS):
        shapes = shapes - (digamma(shapes) - targets) / polygamma(1, shapes)
    return shapes
