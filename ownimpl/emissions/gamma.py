"""Independent amounts, 0 or more."""

from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ownimpl.arrays import Decimals, Floats, Ints, Logs, Values
from ownimpl.core import validation
from ownimpl.core.batch import Batch
from ownimpl.core.decimals import decimals, floats, ln, x_ln_y
from ownimpl.core.optimise import uphill
from ownimpl.core.parameters import Domain
from ownimpl.core.priors import Rules
from ownimpl.core.probability import LEAST_MASS, STARVED, ratio
from ownimpl.emissions.densities import Densities
from ownimpl.emissions.independent import IndependentFeatures, observed_mass, refuse_collapse, weighted_sums
from ownimpl.emissions.moments import common_mean
from ownimpl.emissions.poisson import log_factorial
from ownimpl.kernels.poisson import MOST_COUNT, deviance, log_peak

_NEWTON_STEPS = 12  # Both solvers start within a few tens of percent and double their digits each step.


class GammaStatistics(NamedTuple):
    """(K, D) weighted sums of: 1; x - centre; x / centre - 1 - log(x / centre); log x; and 1 where x is 0.

    The terms of `spread` are each positive. It gives log(mean) - mean(log), which as a plain difference is all
    rounding for tight data. Neither it nor `logs` counts the zeros.
    """

    mass: Floats
    centre: Floats
    first: Floats
    spread: Floats
    logs: Floats
    zeros: Floats

    def spread_about(self, centre: Floats) -> Floats:
        old, new = _usable(self.centre), _usable(centre)
        moved = self.mass * (deviance(new, old) / new) + self.first / old * ((old - new) / new)
        return np.where(self.centre > 0, self.spread + moved, 0.0)


def _usable(means: Floats) -> Floats:
    return np.where(means > 0, means, 1.0)


class Gamma(IndependentFeatures):
    """`shapes[state][feature]` and `rates[state][feature]`; the mean is shape / rate."""

    family = "gamma"
    parameters: ClassVar = {"shapes": Domain.POSITIVE, "rates": Domain.POSITIVE}
    options = ("variance_floor",)
    has_outliers = True

    def __init__(self, shapes: ArrayLike, rates: ArrayLike) -> None:
        self.shapes = validation.positive("emission.shapes", shapes, ("states", "features"))
        self.rates = validation.positive("emission.rates", rates, self.shapes.shape)

    def encode(self, batch: Batch) -> Values:
        values, bounded = batch.rows(self.rates.shape[1]), (self.shapes >= 1).all(axis=0)
        batch.require(lambda piece: piece >= 0, "a gamma observation must be 0 or more")
        if batch.extremes[0] == 0 or batch.has_missing:
            batch.require(
                lambda piece: (piece > 0) | (bounded if piece.ndim == 2 else bounded.all()),
                "it must be positive where a state's shape is below 1: that density is infinite at 0",
            )
        return values

    def densities(self, values: Values, size: int) -> Densities:
        if self.shapes.max() > MOST_COUNT:
            return Densities(floats(self.exact_densities(values)))
        return super().densities(values, size)

    def feature_table(self, column: Floats, feature: int) -> Floats:
        # Gamma(x; a, b) = a / x * Poisson(a; b x), a form that keeps its digits at large shapes.
        shapes, rates, x = self.shapes[:, feature], self.rates[:, feature], _usable(column)
        underflowed = shapes * (np.log(shapes) - np.log(rates) - np.log(x) - 1)
        deviances = np.where(rates * x < LEAST_MASS, underflowed, deviance(shapes, rates * x))
        table: Floats = np.log(shapes) - np.log(x) + log_peak(shapes) - deviances
        table[column[:, 0] == 0] = np.where(shapes == 1, np.log(rates), -np.inf)
        return table

    def exact_feature_table(self, column: Floats, feature: int) -> Decimals:
        shapes, rates, x = decimals(self.shapes[:, feature]), decimals(self.rates[:, feature]), decimals(column)
        normalisers = shapes * ln(rates) + ln(shapes) - log_factorial(shapes)
        return np.asarray(normalisers + x_ln_y(shapes - 1, x) - rates * x)

    def feature_tails(self, column: Floats, feature: int) -> tuple[Floats, Floats]:
        from scipy.special import gammainc, gammaincc

        shapes, scaled = self.shapes[:, feature], self.rates[:, feature] * column
        return gammainc(shapes, scaled), gammaincc(shapes, scaled)

    def sample(self, states: Ints, rng: np.random.Generator) -> Values:
        # A small shape draws values that round to 0, where its density is infinite.
        return np.maximum(rng.gamma(self.shapes[states], 1 / self.rates[states]), np.nextafter(0, 1))

    def statistics(self, values: Values, weights: Floats) -> GammaStatistics:
        sums, mass = super().statistics(values, weights)
        centres, first, spread = ratio(sums, mass, 0.0), np.zeros(mass.shape), np.zeros(mass.shape)
        for feature, column in enumerate(values.T):
            observed, mean = ~np.isnan(column), centres[:, feature]
            x, chances = column[observed, None], ratio(weights[observed], mass[:, feature], 0.0)
            centre = mean + (chances * (x - mean)).sum(axis=0)
            centres[:, feature] = centre = np.where(centre > 0, centre, mean)
            first[:, feature] = (chances * (x - centre)).sum(axis=0)
            spread[:, feature] = (chances * deviance(_usable(centre), _usable(x))).sum(axis=0) / _usable(centre)
        logs = weighted_sums(np.log(np.where(values == 0, 1.0, values)), weights)
        zeros = np.zeros(mass.shape) if values.all() else weighted_sums((values == 0) * 1.0, weights)
        return GammaStatistics(mass, centres, mass * first, mass * spread, logs, zeros)

    def merge(self, first: GammaStatistics, second: GammaStatistics) -> GammaStatistics:
        centre, both = common_mean(first, second), (first, second)
        sums = [(b.mass, b.first + b.mass * (b.centre - centre), b.spread_about(centre), b.logs, b.zeros) for b in both]
        mass, *others = np.sum(sums, axis=0)
        return GammaStatistics(mass, centre, *others)

    @np.errstate(over="ignore", divide="ignore")
    def maximise(self, statistics: GammaStatistics, rules: Rules) -> Self:
        mass, alive, means, shapes = statistics.mass, statistics.centre > 0, _usable(statistics.centre), self.shapes
        floors = rules.floors(self.width)
        if "shapes" in rules.frozen:
            refuse_collapse(~alive & (mass >= STARVED) & (floors == 0), "are all 0")
            rates = np.minimum(np.where(alive, shapes / means, np.inf), np.sqrt(shapes / floors))
            rates = np.where(alive | ((mass >= STARVED) & (floors > 0)), rates, self.rates)
        else:
            reason = "include a 0, where a shape below 1 has infinite density"
            refuse_collapse(statistics.zeros > 0, reason, "Use a zero_inflated gamma, pass frozen=['shapes']")
            if "rates" in rules.frozen:
                best = _inverse_digamma(np.log(self.rates) + ratio(statistics.logs, mass, 0.0))
                return self.replace(shapes=np.where(alive, np.maximum(best, floors * self.rates**2), shapes))
            gaps = ratio(statistics.spread, mass, 0.0) - (ratio(statistics.first, mass, 0.0) / means) ** 2 / 2
            is_point = gaps < 1e-26  # Any narrower, and rounding the rate would move the mean out of the data.
            refuse_collapse(is_point & (mass >= STARVED) & (floors == 0), "are all equal")
            alive &= ~is_point | (floors > 0)
            shapes = np.where(alive, _shapes_for(np.maximum(np.where(alive, gaps, 1.0), 1e-290)), shapes)
            rates = np.where(alive, shapes / means, self.rates)
            if (narrow := alive & (means / rates < floors)).any():
                least = np.broadcast_to(floors, means.shape)[narrow]
                shapes[narrow] = _shapes_at_variance(least, means[narrow], gaps[narrow])
                rates[narrow] = np.sqrt(shapes[narrow] / least)
        refuse_collapse(rates == np.inf, "are all but 0")
        return self.replace(shapes=shapes, rates=rates)

    def gradient(self, values: Values, weights: Floats, log_slopes: Logs) -> dict[str, Floats]:
        from scipy.special import digamma

        mass, zeros = observed_mass(values, weights), weighted_sums((values == 0) * 1.0, weights)
        logs = np.where(zeros > 0, -np.inf, weighted_sums(np.log(np.where(values == 0, 1.0, values)), weights))
        return {
            "shapes": logs + mass * (np.log(self.rates) - digamma(self.shapes)),
            "rates": mass * self.shapes / self.rates - weighted_sums(values, weights),
        }


def digamma_remainder(values: Floats) -> Floats:
    """log a - digamma(a) - 1 / (2 a). For a large a the terms cancel, so it comes from the asymptotic series."""
    from scipy.special import digamma

    small, s = np.minimum(values, 10), (1 / np.maximum(values, 10)) ** 2
    series = s * np.polyval([-3617 / 8160, 1 / 12, -691 / 32760, 1 / 132, -1 / 240, 1 / 252, -1 / 120, 1 / 12], s)
    return np.where(values > 10, series, np.log(small) - digamma(small) - 1 / (2 * small))


def _shapes_for(gaps: Floats) -> Floats:
    """Solve log a - digamma(a) = gap by Newton's method in 1 / a, where the left side is nearly straight."""
    from scipy.special import polygamma

    inverse = np.where(gaps < 1, 2 * gaps, gaps)
    for _ in range(_NEWTON_STEPS):
        large, shapes = inverse < 1 / 20, 1 / np.maximum(inverse, 1 / 20)
        derivative = np.where(large, 1 / 2 + inverse / 6, shapes * (shapes * polygamma(1, shapes) - 1))
        inverse = inverse - (inverse / 2 + digamma_remainder(1 / inverse) - gaps) / derivative
    return 1 / inverse


def _shapes_at_variance(variances: Floats, means: Floats, gaps: Floats) -> Floats:
    """The best shapes among the gammas that have these variances."""

    def slope(logs: Floats) -> Floats:
        shapes = np.exp(logs)
        excess = means / np.sqrt(shapes * variances)
        return 1 / (2 * shapes) + digamma_remainder(shapes) - gaps - deviance(np.ones(1), excess) + (excess - 1) / 2

    return np.exp(uphill(slope, 2 * np.log(means) - np.log(variances), -300.0, 300.0))


def _inverse_digamma(targets: Floats) -> Floats:
    from scipy.special import digamma, polygamma

    # digamma(a) is near log(a - 1/2) for large a, and near -1/a - Euler's constant for small a.
    shapes = np.where(targets > -2, np.exp(targets) + 0.5, -1 / (np.minimum(targets, -2) + np.euler_gamma))
    for _ in range(_NEWTON_STEPS):
        shapes = shapes - (digamma(shapes) - targets) / polygamma(1, shapes)
    return shapes
