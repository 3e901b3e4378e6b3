"""Independent counts that vary more than Poisson's."""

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
from ownimpl.core.probability import LEAST_MASS, TINY_PARAMETER, ratio, slope
from ownimpl.emissions.densities import Densities
from ownimpl.emissions.gamma import digamma_remainder
from ownimpl.emissions.independent import IndependentFeatures, observed_mass
from ownimpl.emissions.poisson import log_factorial, one_fewer, read_counts
from ownimpl.kernels.poisson import MOST_COUNT, deviance, log_peak

MOST_SIZE = 1e8
"""Counts that vary no more than Poisson's have no best size. They get this one, times their mean if that is above 1."""


class Tally(NamedTuple):
    """The distinct counts of one feature, as a column, with each one's weight in each state."""

    feature: int
    counts: Floats
    weights: Floats


class NegativeBinomial(IndependentFeatures):
    """`means` and `sizes` are (K, D). The variance is mean + mean^2 / size."""

    family = "negative_binomial"
    parameters: ClassVar = {"means": Domain.POSITIVE, "sizes": Domain.POSITIVE}
    has_outliers = is_discrete = True

    def __init__(self, means: ArrayLike, sizes: ArrayLike) -> None:
        self.means = validation.non_negative("emission.means", means, ("states", "features"))
        self.sizes = validation.positive("emission.sizes", sizes, self.means.shape)

    def encode(self, batch: Batch) -> Values:
        return read_counts(batch, self.width)

    def densities(self, values: Values, size: int) -> Densities:
        found = super().densities(np.where(values > MOST_COUNT, np.nan, values), size)
        if len(huge := np.flatnonzero((values > MOST_COUNT).any(axis=1))):
            found.table[huge] = floats(self.exact_densities(values[huge]))
        return found

    def feature_table(self, column: Floats, feature: int) -> Floats:
        # size / (size + x) times a binomial, in the form that keeps its digits: see `kernels.poisson`.
        means, sizes = self.means[:, feature], self.sizes[:, feature]
        counts, rows = np.unique(column, return_inverse=True)
        x = counts[:, None]
        stretch, apart = (sizes + x) / (sizes + means), (x - means) / (sizes + means)
        of_sizes = sizes * np.where(np.abs(apart) < 0.5, _excess_over_log(apart), apart - np.log(stretch))
        peaks = log_peak(sizes) + log_peak(x) - log_peak(sizes + x) - np.log1p(x / sizes)
        return np.asarray(peaks - of_sizes - deviance(x, stretch * means))[rows.ravel()]

    def exact_feature_table(self, column: Floats, feature: int) -> Decimals:
        means, sizes, x = decimals(self.means[:, feature]), decimals(self.sizes[:, feature]), decimals(column)
        orders = log_factorial(x + sizes) - ln(1 + x / sizes) - log_factorial(sizes) - log_factorial(x)
        return np.asarray(orders - sizes * ln(1 + means / sizes) + x_ln_y(x, means / (means + sizes)))

    def feature_tails(self, column: Floats, feature: int) -> tuple[Floats, Floats]:
        from scipy.special import betainc, betaincc

        means, sizes = self.means[:, feature], self.sizes[:, feature]
        # Of the two chances that sum to 1, only the smaller has its digits.
        p, q, is_small = sizes / (sizes + means), means / (sizes + means), means < sizes
        below = np.where(is_small, betaincc(column, sizes, q), betainc(sizes, column, p))
        above = np.where(is_small, betainc(column + 1, sizes, q), betaincc(sizes, column + 1, p))
        return np.where(column > 0, below, 0.0), above

    def sample(self, states: Ints, rng: np.random.Generator) -> Values:
        return rng.poisson(rng.gamma(self.sizes[states], (self.means / self.sizes)[states]))

    def statistics(self, values: Values, weights: Floats) -> list[Tally]:
        tallies = []
        for feature, column in enumerate(values.T):
            observed = ~np.isnan(column)
            counts, rows = np.unique(column[observed], return_inverse=True)
            sums = [np.bincount(rows, own, len(counts)) for own in weights[observed].T]
            tallies.append(Tally(feature, counts[:, None], np.transpose(sums)))
        return tallies

    def maximise(self, statistics: list[Tally], rules: Rules) -> Self:
        means, sizes = self.means.copy(), self.sizes.copy()
        for d in range(self.width):
            x, weights = map(np.concatenate, zip(*(each[1:] for each in statistics if each.feature == d), strict=True))
            mass = weights.sum(axis=0)
            shares = ratio(weights, mass, 0.0)
            if "means" not in rules.frozen:  # The best mean is the same at any size.
                means[:, d] = np.where(mass >= LEAST_MASS, (shares * x).sum(axis=0), means[:, d])
            if "sizes" not in rules.frozen:
                is_open = (mass < LEAST_MASS) | (means[:, d] == 0)
                sizes[:, d] = np.where(is_open, sizes[:, d], _best_sizes(x, shares, means[:, d], sizes[:, d]))
        return self.replace(means=means, sizes=sizes)

    def gradient(self, values: Values, weights: Floats, log_slopes: Logs) -> dict[str, Floats]:
        x, weighted = values[:, None], weights[:, :, None]
        deviations = np.nansum(weighted * (x - self.means), axis=0) * self.sizes / (self.sizes + self.means)
        # At a mean of 0, only the densities of 0 and 1 have a slope: -1 and 1.
        direct = -observed_mass(values, weights)
        for feature in np.flatnonzero((self.means < TINY_PARAMETER).any(axis=0)).tolist():
            lowered, rows = one_fewer(values, feature)
            factors = 1 + lowered[:, feature, None] / self.sizes[:, feature]
            direct[:, feature] += (factors * self.slopes_at(lowered, log_slopes[rows])).sum(axis=0)
        by_size = np.nansum(weighted * _size_slopes(x, self.means, self.sizes), axis=0)
        return {"means": slope(deviations, self.means, direct), "sizes": by_size}


def _excess_over_log(u: Floats) -> Floats:
    """u - log(1 + u), with its digits near 0."""
    small = u.clip(-0.01, 0.01)
    series = small**2 * np.polyval([(-1) ** n / (n + 2) for n in range(8, -1, -1)], small)
    return np.where(u == small, series, u - np.log1p(u.clip(min=-1 + 1e-16)))


def _size_slopes(x: Floats, means: Floats, sizes: Floats) -> Floats:
    """The slope of the log density in the size. It falls as 1 / size^2, so it is built from terms that do too."""
    apart = (x - means) / (sizes + means)
    excess = np.where(apart > -0.5, _excess_over_log(apart), apart - np.log((sizes + x) / (sizes + means)))
    return np.asarray(x / (2 * sizes * (sizes + x)) + digamma_remainder(sizes) - digamma_remainder(sizes + x) - excess)


def _best_sizes(x: Floats, shares: Floats, means: Floats, old: Floats) -> Floats:
    def scaled_slope(logs: Floats) -> Floats:
        sizes = np.exp(logs)
        return np.asarray((shares * _size_slopes(x, means, sizes)).sum(axis=0) * sizes * (1 + sizes))

    return np.exp(uphill(scaled_slope, np.log(old), -100.0, np.log(MOST_SIZE * np.maximum(means, 1))))
