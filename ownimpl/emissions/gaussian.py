"""One Gaussian a state."""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ownimpl.arrays import Decimals, Floats, Ints, Logs, Setting, Values
from ownimpl.core import validation
from ownimpl.core.batch import Batch
from ownimpl.core.parameters import Domain, Parameter
from ownimpl.core.priors import Rules
from ownimpl.emissions import moments, normal_update
from ownimpl.emissions.base import Family, Tails
from ownimpl.emissions.densities import Densities
from ownimpl.emissions.moments import Moments
from ownimpl.emissions.normals import Normals, unit_covariances


class NormalFamily(Family):
    """What a Gaussian and a mixture of Gaussians have in common."""

    settings = ("covariance_type",)
    options = normal_update.OPTIONS
    has_outliers = True
    normals: Normals
    means: Floats
    covariances: Floats
    covariance_type: str

    def __init__(self, means: Floats, covariances: ArrayLike, covariance_type: str) -> None:
        normals = Normals(means, covariances, covariance_type)
        vars(self).update(normals=normals, means=means, covariances=normals.covariances, covariance_type=normals.kind)

    @property
    def size(self) -> int:
        return len(self.means)

    def encode(self, batch: Batch) -> Values:
        return batch.rows(self.normals.width)

    @property
    def width(self) -> int:
        return self.normals.width

    def coordinates(self, values: Values) -> dict[str, Parameter]:
        means, covariances = self.normals.coordinates()
        return super().coordinates(values) | {"means": means, "covariances": covariances}


class Gaussian(NormalFamily):
    """`means` (K, D), and `covariances` by type: spherical (K,), diag (K, D), full (K, D, D) or tied (D, D)."""

    family = "gaussian"
    parameters: ClassVar = {"means": Domain.REAL, "covariances": Domain.POSITIVE}

    def __init__(self, means: ArrayLike, covariances: ArrayLike, covariance_type: str = "diag") -> None:
        centres = validation.numbers("emission.means", means, ("states", "features"))
        super().__init__(centres, covariances, covariance_type)
        self.has_independent_features = not self.normals.is_full

    @classmethod
    def blank(cls, size: int, batch: Batch, covariance_type: str = "diag", **settings: Setting) -> Self:
        covariances = unit_covariances((size,), batch.width, covariance_type)
        return cls(np.zeros((size, batch.width)), covariances, covariance_type, **settings)

    def densities(self, values: Values, size: int) -> Densities:
        return self.normals.densities(values)

    def exact_densities(self, values: Floats) -> Decimals:
        return self.normals.exact_densities(values)

    def tails(self, values: Values) -> Tails:
        return self.normals.tails(values)

    def sample(self, states: Ints, rng: np.random.Generator) -> Values:
        return self.normals.sample(states, rng)

    def statistics(self, values: Values, weights: Floats) -> Moments:
        return self.normals.moments(values, weights)

    def merge(self, first: Moments, second: Moments) -> Moments:
        return moments.merge(first, second)

    def maximise(self, statistics: Moments, rules: Rules) -> Self:
        return self.replace(**normal_update.updated(self.normals, statistics, rules))

    def gradient(self, values: Values, weights: Floats, log_slopes: Logs) -> dict[str, Floats]:
        return self.normals.gradient(values, weights)

    def free_parameters(self) -> int:
        return self.normals.free_parameters()
