"""A mixture of Gaussians in each state."""

from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ownimpl.arrays import Decimals, Floats, Ints, Logs, Setting, Values
from ownimpl.core import validation
from ownimpl.core.batch import Batch
from ownimpl.core.decimals import decimals, floats, precision
from ownimpl.core.parameters import Domain
from ownimpl.core.priors import Rules
from ownimpl.core.probability import TINY_PARAMETER, draw, log, log_sum, normalised, shares, slope
from ownimpl.emissions import moments, normal_update
from ownimpl.emissions.base import Tails
from ownimpl.emissions.clustering import soft_clusters
from ownimpl.emissions.densities import Densities, outlier_limit
from ownimpl.emissions.gaussian import NormalFamily
from ownimpl.emissions.moments import Moments
from ownimpl.emissions.normals import unit_covariances
from ownimpl.kernels.emissions import contested, mix


class MixtureStatistics(NamedTuple):
    counts: Floats
    moments: Moments


class GaussianMixture(NormalFamily):
    """`weights` (K, M) and `means` (K, M, D). `covariances` have M after K, except tied ones: (K, D, D)."""

    family = "gaussian_mixture"
    parameters: ClassVar = {"weights": Domain.SIMPLEX, "means": Domain.REAL, "covariances": Domain.POSITIVE}

    def __init__(
        self, weights: ArrayLike, means: ArrayLike, covariances: ArrayLike, covariance_type: str = "diag"
    ) -> None:
        self.weights = validation.distributions("emission.weights", weights, ("states", "components"))
        centres = validation.numbers("emission.means", means, (*self.weights.shape, "features"))
        super().__init__(centres, covariances, covariance_type)

    @classmethod
    def blank(
        cls, size: int, batch: Batch, components: int = 2, covariance_type: str = "diag", **settings: Setting
    ) -> Self:
        shape, width = (size, validation.whole_number("components", components, 1)), batch.width
        covariances = unit_covariances(shape, width, covariance_type)
        return cls(np.full(shape, 1 / components), np.zeros((*shape, width)), covariances, covariance_type, **settings)

    def guess(self, values: Values, weights: Floats, rules: Rules, rng: np.random.Generator) -> Self:
        count = self.weights.shape[1]
        divided = np.hstack([state[:, None] * soft_clusters(values, count, rng, state) for state in weights.T])
        return self.maximise(self._statistics(values, divided), rules)

    def _components(self, values: Values, exact: bool = False) -> Logs:
        """(T, K, M) log densities."""
        table = self.normals.exact_densities(values) if exact else self.normals.densities(values).table
        return table.reshape(len(values), *self.weights.shape)

    def _mixed(self, values: Values) -> tuple[Floats, Floats]:
        """Each state's log density, and (T, K, M) responsibilities, which are 0 at a missing step."""
        responsibilities, table = self._components(values), np.empty((len(values), self.size))
        mix(responsibilities, self.weights, table)
        if np.isnan(values).any():
            missing = ~self.observed(values)
            table[missing], responsibilities[missing] = 0.0, 0.0
        return table, responsibilities

    def densities(self, values: Values, size: int) -> Densities:
        return Densities(self._mixed(values)[0])

    def exact_densities(self, values: Floats) -> Decimals:
        with precision():
            table = log_sum(self._components(values, exact=True) + decimals(log(self.weights)))
        return np.where(self.observed(values)[:, None], table, decimals(np.zeros(1)))

    @np.errstate(invalid="ignore")
    def tails(self, values: Values) -> Tails:
        by_component = np.reshape(self.normals.tails(values), (3, len(values), *self.means.shape))
        return Tails(*np.logaddexp.reduce(by_component + log(self.weights)[..., None], axis=3))

    def sample(self, states: Ints, rng: np.random.Generator) -> Values:
        return self.normals.sample(states * self.weights.shape[1] + draw(self.weights, states, rng), rng)

    def _by_component(self, values: Values, weights: Floats) -> Floats:
        """(T, K * M): each state's weight, divided among its components."""
        (table, responsibilities), limit = self._mixed(values), outlier_limit(self.normals.width)
        if table.min() < -limit and weights[table < -limit].any():
            logs = (self._components(values) + log(self.weights)).reshape(table.size, -1)
            rows = np.flatnonzero((contested(logs, limit).reshape(table.shape) & (weights > 0)).any(axis=1))
            with precision():
                exact = self._components(values[rows], exact=True) + decimals(log(self.weights))
                responsibilities[rows] = shares(exact)
        return np.asarray(np.einsum("tkm,tk->tkm", responsibilities, weights).reshape(len(values), -1))

    def statistics(self, values: Values, weights: Floats) -> MixtureStatistics:
        return self._statistics(values, self._by_component(values, weights))

    def _statistics(self, values: Values, divided: Floats) -> MixtureStatistics:
        return MixtureStatistics(divided.sum(axis=0).reshape(self.weights.shape), self.normals.moments(values, divided))

    def merge(self, first: MixtureStatistics, second: MixtureStatistics) -> MixtureStatistics:
        return MixtureStatistics(first.counts + second.counts, moments.merge(first.moments, second.moments))

    def maximise(self, statistics: MixtureStatistics, rules: Rules) -> Self:
        weights = self.weights if "weights" in rules.frozen else normalised(statistics.counts, self.weights)
        return self.replace(weights=weights, **normal_update.updated(self.normals, statistics.moments, rules))

    def gradient(self, values: Values, weights: Floats, log_slopes: Logs) -> dict[str, Floats]:
        divided, direct = self._by_component(values, weights), np.zeros(self.weights.shape)
        if (self.weights < TINY_PARAMETER).any():
            components, observed = self._components(values, log_slopes.dtype == object), self.observed(values)
            with precision():
                direct = np.exp(floats(log_slopes[observed, :, None] + components[observed])).sum(axis=0)
        counts = divided.sum(axis=0).reshape(self.weights.shape)
        return {"weights": slope(counts, self.weights, direct), **self.normals.gradient(values, divided)}

    def free_parameters(self) -> int:
        return self.weights.size - self.size + self.normals.free_parameters()
