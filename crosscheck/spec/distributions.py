"""What one state emits: how to draw from it, and events with known probabilities by which to judge a sampler."""

import bisect
import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from crosscheck.spec.tables import Bools, Floats

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
MOST_TRIALS = 6


class Region(NamedTuple):
    """A set of observations, with its probability."""

    name: str
    holds: Callable[[Floats], Bools]
    probability: float
    below: tuple[int, float] | None = None  # the feature and the bound, if that is all there is to it

    @classmethod
    def of(cls, name: str, directions: ArrayLike, bounds: ArrayLike, probability: float) -> "Region":
        """The observations x with `directions @ x <= bounds` in every row."""
        rows, limits = np.atleast_2d(directions), np.asarray(bounds)
        below = (int(rows.argmax()), float(limits.item())) if np.count_nonzero(rows) == 1 else None
        return cls(name, lambda draws: np.asarray((draws @ rows.T <= limits).all(axis=1)), probability, below)

    def after(self, change: Callable[[Floats], Floats]) -> "Region":
        return Region(self.name, lambda draws: self.holds(change(draws)), self.probability)


class Distribution(ABC):
    @abstractmethod
    def draw(self, rng: np.random.Generator) -> ArrayLike: ...

    @abstractmethod
    def regions(self) -> Iterable[Region]: ...

    def chances_of_zero(self) -> Floats | float:
        return 0.0


def pick(weights: Iterable[float], rng: np.random.Generator) -> int:
    bounds = list(itertools.accumulate(weights))
    return bisect.bisect(bounds, rng.random() * bounds[-1])


@dataclass
class OneSymbol(Distribution):
    probs: Floats

    def draw(self, rng: np.random.Generator) -> int:
        return pick(self.probs.tolist(), rng)

    def regions(self) -> Iterator[Region]:
        for symbol, probability in enumerate(self.probs):
            yield Region.of(f"symbol {symbol}", [[1], [-1]], [symbol, -symbol], probability)


@dataclass
class SymbolCounts(Distribution):
    probs: Floats

    def draw(self, rng: np.random.Generator) -> ArrayLike:
        return rng.multinomial(rng.integers(1, MOST_TRIALS + 1), self.probs)

    def regions(self) -> list[Region]:
        """None, since the model does not say how many trials to draw."""
        return []


class Independent(Distribution):
    """A distribution of `scipy.stats`, by name, with one set of arguments for each feature."""

    def __init__(self, name: str, *shapes: Floats, **scale: Floats) -> None:
        from scipy import stats  # a second to import, and few commands need it

        self._features = getattr(stats, name)(*shapes, **scale)

    def draw(self, rng: np.random.Generator) -> ArrayLike:
        return np.atleast_1d(self._features.rvs(random_state=rng))

    def regions(self) -> Iterator[Region]:
        bounds = self._features.ppf(np.array(QUANTILES)[:, None])
        chances, axes = self._features.cdf(bounds), np.eye(bounds.shape[1])
        for q, d in np.ndindex(bounds.shape):
            yield Region.of(f"feature {d} at most {bounds[q, d]:.3g}", axes[d], bounds[q, d], chances[q, d])
        median = QUANTILES.index(0.5)
        yield Region.of("every feature at most its median", axes, bounds[median], chances[median].prod())

    def chances_of_zero(self) -> Floats | float:
        return self._features.pmf(0) if hasattr(self._features, "pmf") else 0.0


class Angles(Independent):
    """Any number that stands for the same angle will do."""

    def __init__(self, directions: Floats, concentrations: Floats) -> None:
        super().__init__("vonmises", concentrations.clip(min=1e-300))
        self._directions = directions

    def draw(self, rng: np.random.Generator) -> ArrayLike:
        return _wrapped(np.add(super().draw(rng), self._directions))

    def regions(self) -> Iterator[Region]:
        for region in super().regions():
            turned = region.after(lambda draws: _wrapped(draws - self._directions))
            yield turned._replace(name=f"{region.name}, from its direction")


def _wrapped(angles: Floats) -> Floats:
    return (angles + np.pi) % (2 * np.pi) - np.pi


@dataclass
class SideBySide(Distribution):
    parts: Sequence[Distribution]
    columns: Sequence[slice]

    def draw(self, rng: np.random.Generator) -> ArrayLike:
        return np.hstack([part.draw(rng) for part in self.parts])

    def regions(self) -> Iterator[Region]:
        middling = []
        for n, (part, span) in enumerate(zip(self.parts, self.columns, strict=True)):
            own = [region.after(itemgetter((..., span))) for region in part.regions()]
            yield from (region._replace(name=f"part {n}: {region.name}") for region in own)
            middling += sorted(own, key=lambda region: abs(region.probability - 0.5))[:1]
        for one, other in itertools.combinations(middling, 2):
            name = f"{one.name} in one part and {other.name} in a later one"
            yield Region(name, partial(_both, one, other), one.probability * other.probability)

    def chances_of_zero(self) -> Floats:
        pairs = zip(self.parts, self.columns, strict=True)
        return np.hstack([np.broadcast_to(part.chances_of_zero(), span.stop - span.start) for part, span in pairs])


def _both(one: Region, other: Region, draws: Floats) -> Bools:
    return one.holds(draws) & other.holds(draws)


@dataclass
class WithZeros(Distribution):
    zero_probs: Floats
    base: Distribution

    def draw(self, rng: np.random.Generator) -> ArrayLike:
        return np.where(rng.random(len(self.zero_probs)) < self.zero_probs, 0, self.base.draw(rng))

    def regions(self) -> Iterator[Region]:
        zeros = self.zero_probs + (1 - self.zero_probs) * self.base.chances_of_zero()
        axes = np.eye(len(zeros))
        for d, axis in enumerate(axes):
            yield Region.of(f"feature {d} is 0", [axis, -axis], [0, 0], zeros[d])
        yield Region.of("every feature is 0", [*axes, *-axes], np.zeros(2 * len(axes)), zeros.prod())
        for region in self.base.regions():
            if region.below:
                extra = self.zero_probs[region.below[0]]
                yield region._replace(probability=extra * (region.below[1] >= 0) + (1 - extra) * region.probability)


@dataclass
class Normal(Distribution):
    means: Floats
    covariances: Floats  # one variance, one for each feature, or a matrix

    def draw(self, rng: np.random.Generator) -> ArrayLike:
        if self.covariances.ndim == 2:
            return rng.multivariate_normal(self.means, self.covariances, method="cholesky")
        return rng.normal(self.means, np.sqrt(self.covariances))

    def regions(self) -> Iterator[Region]:
        return NormalMixture(np.ones(1), self.means[None], self.covariances[None]).regions()

    def along(self, direction: Floats) -> NormalDist:
        matrix = self.covariances if self.covariances.ndim == 2 else np.eye(len(self.means)) * self.covariances
        return NormalDist(float(self.means @ direction), float(direction @ matrix @ direction) ** 0.5)


class NormalMixture(Distribution):
    def __init__(self, weights: Floats, means: Floats, covariances: Floats) -> None:
        self._weights, self._components = weights, list(map(Normal, means, covariances))

    def draw(self, rng: np.random.Generator) -> ArrayLike:
        return self._components[pick(self._weights.tolist(), rng)].draw(rng)

    def regions(self) -> Iterator[Region]:
        """Sums and differences of two features show their correlation."""
        axes = np.eye(len(self._components[0].means))
        directions = {f"feature {d}": axis for d, axis in enumerate(axes)}
        for d, e in itertools.combinations(range(len(axes)), 2):
            directions[f"feature {d} + feature {e}"] = axes[d] + axes[e]
            directions[f"feature {d} - feature {e}"] = axes[d] - axes[e]
        for name, direction in directions.items():
            normals = [component.along(direction) for component in self._components]
            for bound in (normal.inv_cdf(quantile) for normal in normals for quantile in QUANTILES):
                probability = self._weights @ [normal.cdf(bound) for normal in normals]
                yield Region.of(f"{name} at most {bound:.3g}", direction, bound, float(probability))
