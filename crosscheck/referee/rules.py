"""What an M-step is asked to do, and what it gives back."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from crosscheck.referee.balls import ZERO, Balls, balls
from crosscheck.spec.families import GAUSSIAN_PRIORS
from crosscheck.spec.fixture import Fixture
from crosscheck.spec.paths import is_chain, selected, within


@dataclass(frozen=True)
class Rules:
    """The defaults are plain maximum likelihood."""

    frozen: frozenset[str] = frozenset()
    pseudocounts: Mapping[str, Balls | float] = field(default_factory=dict)
    mean: Balls | float = 0
    mean_weight: Balls | float = 0
    scatter: Balls | float = 0
    scatter_weight: Balls | float = 0
    variance_floor: float | list[float] = 0.0
    about_previous_mean: bool = False
    learns_end: bool = False
    features_weigh_equally: bool = False  # in a spherical variance, however many values each is missing
    # By parameter: what is added to its numerator and to its mass, and the least mass that it is divided by.
    added: Mapping[str, tuple[Balls | float, Balls | float]] = field(default_factory=dict)
    least_mass: dict[str, float] = field(default_factory=dict)
    least_value: dict[str, float] = field(default_factory=dict)  # a floor that comes after those
    # A loop ends this many steps after one that gains less in log-likelihood.
    least_gain: float | None = None
    steps_past_least_gain: int = 0

    def within(self, prefix: str) -> "Rules":
        """As one part of an emission sees them. A pseudocount for `probs` is for every part that has symbols."""
        return replace(self, frozen=frozenset(within(prefix, dict.fromkeys(self.frozen))))

    def pulls_on(self, paths: Collection[str]) -> bool:
        """Whether a prior or a floor holds any of these tables back from the likelihood's own maximum."""
        named = {*self.pseudocounts, *self.added, *self.least_mass, *self.least_value}
        of_normals = self.mean_weight, self.scatter, self.scatter_weight, self.variance_floor
        has_normals = any(path.endswith("covariances") for path in paths)
        return bool(named & set(paths)) or (has_normals and any(np.any(np.array(each) != 0) for each in of_normals))

    def regularised(self, name: str, estimate: "Estimate") -> "Estimate":
        if name in self.frozen or name not in {*self.added, *self.least_mass, *self.least_value}:
            return estimate
        to_numerator, to_mass = self.added.get(name, (0, 0))
        mass, least = estimate.mass + to_mass, balls(self.least_mass.get(name, 0))
        numerator = estimate.value * estimate.mass + to_numerator
        value = ratio(numerator, np.where(mass < least, least, mass), estimate.value).value
        floor = balls(self.least_value.get(name, -np.inf))
        return Estimate(np.where(value < floor, floor, value), mass)

    def counting(self, name: str, counts: Balls) -> Balls:
        """With the pseudocounts. Those of a concentration below 1 are negative, and stop at a count of 0."""
        if name not in self.pseudocounts:
            return counts
        counts = counts + self.pseudocounts[name]
        return np.where(counts < 0, np.array(ZERO), counts)


class Estimate(NamedTuple):
    """New values, and for each the expected count that it rests on."""

    value: Balls
    mass: Balls
    # Of a regression's coefficients: the change that moves a mean by the data's size, and how far rounding the sums of
    # the normal equations by all of themselves could move each.
    unit: Balls | int = 0
    blur: Balls | int = 0


def ratio(numerator: ArrayLike, mass: ArrayLike, old: Balls) -> Estimate:
    """numerator / mass; where there is no mass, the old value."""
    numerator, mass = np.broadcast_to(numerator, old.shape), np.broadcast_to(mass, old.shape)
    divide = np.frompyfunc(lambda top, bottom, kept: kept if bottom == 0 else top / bottom, 3, 1)
    return Estimate(divide(numerator, mass, old), mass)


def proportions(counts: Balls, old: Balls) -> Estimate:
    return ratio(counts, counts.sum(axis=-1, keepdims=True), old)


def rules_of(fixture: Fixture) -> Rules:
    tables, options = fixture.model.tables, fixture.options
    frozen = frozenset(path for name in options.get("frozen", ()) for path in selected(name, tables))
    priors = options.get("priors", {})
    concentrations = {path: priors.get("transition" if path == "end" else path.partition(".")[0]) for path in tables}
    pseudocounts = {
        # A forbidden move stays forbidden.
        path: balls((np.array(concentration) - 1) * (path == "probs" or np.array(tables[path]) > 0))
        for path, concentration in concentrations.items()
        if concentration is not None and (is_chain(path) or path == "probs")
    }
    mean, mean_weight, scatter, scatter_weight = (balls(priors.get(name, 0)) for name in GAUSSIAN_PRIORS)
    floor = options.get("feature_floors") or options.get("variance_floor", 0.0)
    return Rules(frozen, pseudocounts, mean, mean_weight, scatter, scatter_weight, floor)
