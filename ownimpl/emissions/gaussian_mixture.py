"""A mixture of Gaussians in each state."""

from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ownimpl import validation
from ownimpl.arrays import Floats, Ints, Values
from ownimpl.clustering import soft_clusters
from ownimpl.densities import Densities
from ownimpl.emissions import moments, normal_update
from ownimpl.emissions.gaussian import NormalFamily
from ownimpl.emissions.moments import Moments
from ownimpl.emissions.normals import unit_covariances
from ownimpl.kernels.emissions import mix
from ownimpl.priors import Rules
from ownimpl.probability import draw, normalised, slope


class MixtureStatistics(NamedTuple):
    counts: Floats
    moments: Moments


class GaussianMixture(NormalFamily):
    """`weights` (K, M) and `means` (K, M, D). `covariances` have M after K, except tied ones: (K, D, D)."""

    family = "gaussian_mixture"
    parameters = ("weights", "means", "covariances")
    domains: ClassVar = {"weights": "simplex", "means": "location", "covariances": "covariance"}

    def __init__(
        self, weights: ArrayLike, means: ArrayLike, covariances: ArrayLike, covariance_type: str = "diag"
    ) -> None:
        self.weights = validation.distributions("emission.weights", weights, ("states", "components"))
        centres = validation.numbers("emission.means", means, (*self.weights.shape, "features"))
        super().__init__(centres, covariances, covariance_type)

    @classmethod
    def placeholder(
        cls, size: int, width: int, components: int = 2, covariance_type: str = "diag", **settings: Any
    ) -> Self:
        shape = (size, validation.whole_number("components", components, 1))
        covariances = unit_covariances(shape, width, covariance_type)
        return cls(np.full(shape, 1 / components), np.zeros((*shape, width)), covariances, covariance_type, **settings)

    def guess(self, values: Values, weights: Floats, rules: Rules, rng: np.random.Generator) -> Self:
        count = self.weights.shape[1]
        divided = np.hstack([state[:, None] * soft_clusters(values, count, rng, state) for state in weights.T])
        return self.maximise(self._statistics(values, divided), rules)

    def _mixed(self, values: Values) -> tuple[Densities, Floats]:
        """Each state's density, and (T, K, M) responsibilities, which are 0 at a missing step."""
        components = self.normals.densities(values)
        shares, table = components.table.reshape(len(values), *self.weights.shape), np.empty((len(values), self.size))
        mix(shares, self.weights, table)
        if np.isnan(values).any():
            missing = ~self.observed(values)
            table[missing], shares[missing] = 0.0, 0.0
        return components._replace(table=table), shares

    def densities(self, values: Values, size: int) -> Densities:
        return self._mixed(values)[0]

    def sample(self, states: Ints, rng: np.random.Generator) -> Values:
        return self.normals.sample(states * self.weights.shape[1] + draw(self.weights, states, rng), rng)

    def _by_component(self, values: Values, weights: Floats) -> Floats:
        """(T, K * M): each state's weight, divided among its components."""
        return np.asarray(np.einsum("tkm,tk->tkm", self._mixed(values)[1], weights).reshape(len(values), -1))

    def statistics(self, values: Values, weights: Floats) -> MixtureStatistics:
        return self._statistics(values, self._by_component(values, weights))

    def _statistics(self, values: Values, divided: Floats) -> MixtureStatistics:
        return MixtureStatistics(divided.sum(axis=0).reshape(self.weights.shape), self.normals.moments(values, divided))

    def merge(self, parts: list[MixtureStatistics]) -> MixtureStatistics:
        counts, blocks = zip(*parts, strict=True)
        return MixtureStatistics(np.sum(counts, axis=0), moments.merge(list(blocks)))

    def maximise(self, statistics: MixtureStatistics, rules: Rules) -> Self:
        weights = self.weights if "weights" in rules.frozen else normalised(statistics.counts, self.weights)
        return self.replace(weights=weights, **normal_update.updated(self.normals, statistics.moments, rules))

    def gradient(self, values: Values, weights: Floats, log_slopes: Floats) -> dict[str, Floats]:
        observed = self.observed(values)
        divided = self._by_component(values, weights)
        components = self.normals.densities(values).absolute().reshape(len(values), *self.weights.shape)
        direct = np.exp(log_slopes[observed, :, None] + components[observed]).sum(axis=0)
        counts = divided.sum(axis=0).reshape(self.weights.shape)
        return {"weights": slope(counts, self.weights, direct), **self.normals.gradient(values, divided)}

    def free_parameters(self) -> int:
        return self.weights.size - self.size + self.normals.free_parameters()
