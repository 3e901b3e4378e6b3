"""Unconstrained coordinates for each kind of parameter, so that an optimiser cannot leave the valid models.

A chart maps any array `z` of the parameter's shape to a valid value, and z = 0 to the starting value. Zero
probabilities and rates stay zero, as they do under EM. `pull` turns a gradient in the value into one in z.
"""

from abc import ABC, abstractmethod

import numpy as np

from ownimpl.arrays import Bools, Floats
from ownimpl.core.parameters import Domain, Parameter
from ownimpl.core.probability import log, shares
from ownimpl.emissions.normals import symmetric


class Chart(ABC):
    def __init__(self, parameter: Parameter) -> None:
        self.parameter, self.origin = parameter, parameter.value

    @property
    def held(self) -> Bools:
        """The entries of z that would only repeat what the others can do."""
        return np.broadcast_to(self.parameter.held, self.origin.shape)

    @abstractmethod
    def value(self, z: Floats) -> Floats: ...

    @abstractmethod
    def pull(self, z: Floats, gradient: Floats) -> Floats: ...


class Simplex(Chart):
    @property
    def held(self) -> Bools:
        return np.asarray(np.arange(self.origin.shape[-1]) == self.origin.argmax(axis=-1)[..., None])

    def value(self, z: Floats) -> Floats:
        return shares(log(self.origin) + z)

    def pull(self, z: Floats, gradient: Floats) -> Floats:
        value = self.value(z)
        counts = value * np.where(value > 0, gradient, 0.0)
        return np.asarray(counts - value * counts.sum(axis=-1, keepdims=True))


class Positive(Chart):
    def value(self, z: Floats) -> Floats:
        return self.origin * np.exp(z)

    def pull(self, z: Floats, gradient: Floats) -> Floats:
        return self.value(z) * np.where(self.origin > 0, gradient, 0.0)


class Unit(Chart):
    def value(self, z: Floats) -> Floats:
        return shares(np.stack([log(self.origin) + z, log(1 - self.origin)]), axis=0)[0, ...]

    def pull(self, z: Floats, gradient: Floats) -> Floats:
        spread = self.value(z) * (1 - self.value(z))
        return spread * np.where(spread > 0, gradient, 0.0)


class Real(Chart):
    """It moves in its own units, so the data's scale does not matter."""

    def value(self, z: Floats) -> Floats:
        return self.origin + self.parameter.unit * z

    def pull(self, z: Floats, gradient: Floats) -> Floats:
        return self.parameter.unit * gradient


class PositiveDefinite(Chart):
    """(L M)(L M)', where L is the starting Cholesky factor and M is z's lower triangle, its diagonal in logs."""

    def __init__(self, parameter: Parameter) -> None:
        super().__init__(parameter)
        self.factor = np.linalg.cholesky(self.origin)
        self.diagonal = np.eye(self.origin.shape[-1], dtype=np.bool_)

    @property
    def held(self) -> Bools:
        return np.triu(np.ones(self.origin.shape, dtype=np.bool_), 1)

    def _root(self, z: Floats) -> Floats:
        return np.asarray(self.factor @ np.where(self.diagonal, np.exp(z * self.diagonal), np.tril(z)))

    def value(self, z: Floats) -> Floats:
        return symmetric(self._root(z) @ self._root(z).swapaxes(-1, -2))

    def pull(self, z: Floats, gradient: Floats) -> Floats:
        by_root = 2 * self.factor.swapaxes(-1, -2) @ gradient @ self._root(z)
        return np.asarray(np.tril(by_root) * np.exp(z * self.diagonal))


CHARTS: dict[Domain, type[Chart]] = {
    Domain.SIMPLEX: Simplex,
    Domain.POSITIVE: Positive,
    Domain.UNIT: Unit,
    Domain.REAL: Real,
    Domain.POSITIVE_DEFINITE: PositiveDefinite,
}
