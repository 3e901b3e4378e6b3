"""Distributions over a model's parameters, for variational Bayes: Dirichlet and Normal-Wishart."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ownimpl.arrays import Decimals, Fields, Floats, Values
from ownimpl.core import validation
from ownimpl.core.decimals import decimals, precision
from ownimpl.core.immutable import Immutable
from ownimpl.emissions.categorical import Categorical
from ownimpl.emissions.densities import Densities
from ownimpl.emissions.gaussian import Gaussian
from ownimpl.emissions.moments import Moments
from ownimpl.emissions.normals import positive_definite, symmetric
from ownimpl.model import HMM


class Dirichlet:
    """Rows of concentrations."""

    def __init__(self, probs: Floats) -> None:
        self.probs = probs

    def mean(self) -> Floats:
        return np.asarray(self.probs / self.probs.sum(axis=-1, keepdims=True))

    def expected_logs(self) -> Floats:
        from scipy.special import digamma

        return np.asarray(digamma(self.probs) - digamma(self.probs.sum(axis=-1, keepdims=True)))

    def divergence(self, prior: "Dirichlet") -> float:
        from scipy.special import gammaln

        normalisers = (gammaln(self.probs.sum(axis=-1)) - gammaln(prior.probs.sum(axis=-1))).sum()
        terms = gammaln(prior.probs) - gammaln(self.probs) + (self.probs - prior.probs) * self.expected_logs()
        return float(normalisers + terms.sum())

    def updated(self, counts: Floats) -> dict[str, Floats]:
        return {"probs": self.probs + counts}

    def mean_emission(self) -> Categorical:
        return Categorical(self.mean())

    def expected_emission(self) -> Categorical:
        return _ExpectedCategorical(self)


class _ExpectedCategorical(Categorical):
    """Scores a symbol by the expectation of its log probability."""

    def __init__(self, belief: Dirichlet) -> None:
        super().__init__(belief.mean())
        vars(self).update(log_probs=belief.expected_logs())


class NormalWishart:
    """For each state: precision ~ Wishart(inverse of `scatters`, `dofs`), mean ~ N(`means`, covariance / weight)."""

    def __init__(self, means: Floats, mean_weights: Floats, dofs: Floats, scatters: Floats) -> None:
        self.means, self.mean_weights, self.dofs, self.scatters = means, mean_weights, dofs, scatters
        self.width = means.shape[1]
        self.half_dofs = (dofs[:, None] - np.arange(self.width)) / 2

    def divergence(self, prior: "NormalWishart") -> float:
        from scipy.special import digamma, gammaln

        apart, weights = self.means - prior.means, prior.mean_weights / self.mean_weights
        distances = (apart * np.linalg.solve(self.scatters, apart[..., None])[..., 0]).sum(axis=1)
        of_means = self.width * (weights - 1 - np.log(weights)) + prior.mean_weights * self.dofs * distances
        of_precisions = (
            prior.dofs * (np.linalg.slogdet(self.scatters)[1] - np.linalg.slogdet(prior.scatters)[1])
            + self.dofs * (np.trace(np.linalg.solve(self.scatters, prior.scatters), axis1=1, axis2=2) - self.width)
            + 2 * (gammaln(prior.half_dofs) - gammaln(self.half_dofs)).sum(axis=1)
            + (self.dofs - prior.dofs) * digamma(self.half_dofs).sum(axis=1)
        )
        return float((of_means + of_precisions).sum() / 2)

    def updated(self, moments: Moments) -> dict[str, Floats]:
        mass, pull = moments.mass[:, 0], self.mean_weights[:, None]
        to_prior = self.means - moments.centre
        shift = (moments.first + pull * to_prior) / (moments.mass + pull)
        scatter = moments.second_about(shift) + moments.product(pull * (shift - to_prior), shift - to_prior)
        return {
            "means": moments.centre + shift,
            "mean_weights": self.mean_weights + mass,
            "dofs": self.dofs + mass,
            "scatters": symmetric(self.scatters + scatter),
        }

    def mean_emission(self) -> Gaussian:
        return Gaussian(self.means, self.scatters / self.dofs[:, None, None], "full")

    def expected_emission(self) -> Gaussian:
        return _ExpectedGaussian(self)


class _ExpectedGaussian(Gaussian):
    """The expected log density is the log density at the expected precision, less a charge for uncertainty."""

    def __init__(self, belief: NormalWishart) -> None:
        from scipy.special import digamma

        super().__init__(belief.means, belief.mean_emission().covariances, "full")
        of_precision = (np.log(belief.dofs / 2)[:, None] - digamma(belief.half_dofs)).sum(axis=1)
        self.charge = (of_precision + belief.width / belief.mean_weights) / 2

    def densities(self, values: Values, size: int) -> Densities:
        found = super().densities(values, size)
        return Densities(found.table - self.observed(values)[:, None] * self.charge)

    def exact_densities(self, values: Floats) -> Decimals:
        with precision():
            return np.asarray(super().exact_densities(values) - decimals(self.observed(values)[:, None] * self.charge))


class Belief(Immutable):
    """A prior or a posterior over models.

    `start` (K,) and `transition` (K, K) are Dirichlet concentrations. The emission's belief is either `probs`
    (K, symbols), also Dirichlet, or a Normal-Wishart: `means` (K, D), `mean_weights` (K,), `dofs` (K,) and
    `scatters` (K, D, D), the inverses of the Wishart scale matrices.
    """

    def __init__(
        self,
        start: ArrayLike,
        transition: ArrayLike,
        probs: ArrayLike | None = None,
        *,
        means: ArrayLike | None = None,
        mean_weights: ArrayLike | None = None,
        dofs: ArrayLike | None = None,
        scatters: ArrayLike | None = None,
    ) -> None:
        self.start = validation.positive("start", start, ("states",))
        size = len(self.start)
        self.transition = validation.positive("transition", transition, (size, size))
        self.emission: Any
        if probs is not None and all(value is None for value in (means, mean_weights, dofs, scatters)):
            self.probs = validation.positive("probs", probs, (size, "symbols"))
            self.emission = Dirichlet(self.probs)
        elif probs is None and not (means is None or mean_weights is None or dofs is None or scatters is None):
            self.means = validation.numbers("means", means, (size, "features"))
            width = self.means.shape[1]
            self.mean_weights = validation.positive("mean_weights", mean_weights, (size,))
            self.dofs = validation.numbers("dofs", dofs, (size,))
            validation.require("dofs", self.dofs, self.dofs > width - 1, f"above {width - 1}, the features less one")
            self.scatters = positive_definite("scatters", scatters, (size, width, width))
            self.emission = NormalWishart(self.means, self.mean_weights, self.dofs, self.scatters)
        else:
            raise ValueError("a Belief needs either probs, or all of means, mean_weights, dofs and scatters.")

    def to_dict(self) -> Fields:
        return {name: value.tolist() for name, value in vars(self).items() if name != "emission"}

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {name: value.shape for name, value in vars(self).items() if name != "emission"}

    def mean_model(self) -> HMM:
        """The model at the mean probabilities, means and precisions."""
        return HMM(Dirichlet(self.start).mean(), Dirichlet(self.transition).mean(), self.emission.mean_emission())
