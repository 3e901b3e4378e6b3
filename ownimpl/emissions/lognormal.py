"""Positive values whose logs are independent Gaussians."""

from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ownimpl.arrays import Decimals, Floats, Ints, Logs, Setting, Values, read_only
from ownimpl.core import validation
from ownimpl.core.batch import Batch
from ownimpl.core.decimals import decimals, precision
from ownimpl.core.parameters import Domain, Parameter
from ownimpl.core.priors import Rules
from ownimpl.emissions import moments, normal_update
from ownimpl.emissions.base import Family, Tails
from ownimpl.emissions.densities import Densities
from ownimpl.emissions.moments import Moments
from ownimpl.emissions.normals import Normals

OF_THE_LOGS = {"log_means": "means", "log_variances": "covariances"}


class LogNormal(Family):
    """`log_means[state][feature]` and `log_variances` are the mean and the variance of the log of a value."""

    family = "lognormal"
    parameters: ClassVar = {"log_means": Domain.REAL, "log_variances": Domain.POSITIVE}
    has_independent_features = True
    options = ("variance_floor",)
    has_outliers = True

    def __init__(self, log_means: ArrayLike, log_variances: ArrayLike) -> None:
        self.log_means = validation.numbers("emission.log_means", log_means, ("states", "features"))
        self.log_variances = validation.positive("emission.log_variances", log_variances, self.log_means.shape)
        self.normals = Normals(self.log_means, self.log_variances, "diag")

    @classmethod
    def blank(cls, size: int, batch: Batch, **settings: Setting) -> Self:
        return cls(np.zeros((size, batch.width)), np.ones((size, batch.width)), **settings)

    def encode(self, batch: Batch) -> Values:
        values = batch.rows(self.normals.width)
        batch.require(lambda piece: piece > 0, "a lognormal observation must be positive")
        return values

    def densities(self, values: Values, size: int) -> Densities:
        logs = _logs(values)
        return Densities(self.normals.densities(logs).table - np.nansum(logs, axis=1, keepdims=True))

    def exact_densities(self, values: Floats) -> Decimals:
        logs = _logs(values)
        with precision():
            return self.normals.exact_densities(logs) - decimals(np.nansum(logs, axis=1, keepdims=True))

    def tails(self, values: Values) -> Tails:
        with np.errstate(divide="ignore"):
            return self.normals.tails(np.log(values))

    def spread_of(self, values: Values) -> Floats:
        return np.log(values)

    def coordinates(self, values: Values) -> dict[str, Parameter]:
        centres = Parameter(self.log_means, Domain.REAL, np.sqrt(self.log_variances))
        return super().coordinates(values) | {"log_means": centres}

    def sample(self, states: Ints, rng: np.random.Generator) -> Values:
        return np.exp(self.normals.sample(states, rng))

    def statistics(self, values: Values, weights: Floats) -> Moments:
        return self.normals.moments(_logs(values), weights)

    def merge(self, first: Moments, second: Moments) -> Moments:
        return moments.merge(first, second)

    def maximise(self, statistics: Moments, rules: Rules) -> Self:
        frozen = frozenset(OF_THE_LOGS.get(name, name) for name in rules.frozen)
        new = normal_update.updated(self.normals, statistics, replace(rules, frozen=frozen))
        return self.replace(**{own: new[name] for own, name in OF_THE_LOGS.items() if name in new})

    def gradient(self, values: Values, weights: Floats, log_slopes: Logs) -> dict[str, Floats]:
        slopes = self.normals.gradient(_logs(values), weights)
        return {own: slopes[name] for own, name in OF_THE_LOGS.items()}


def _logs(values: Values) -> Floats:
    logs = np.log(values)
    read_only(logs)  # as the kernels were compiled for
    return logs
