"""What every family offers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from importlib import import_module
from typing import Any, ClassVar, NamedTuple

import numpy as np
from flint import arb
from scipy.special import expit, logit

from crosscheck.referee.balls import ONE, ZERO, Balls, Number, Row, balls
from crosscheck.referee.climbing import as_floats, as_shares, by_differences, climb, lengths_of
from crosscheck.referee.rules import Estimate, Rules
from crosscheck.spec.emission import Emission
from crosscheck.spec.paths import within
from crosscheck.spec.sequences import Step
from crosscheck.spec.tables import Floats, Tables

# A symbol, or one ball a feature. None is a missing value. The compiled pass gives a `Column` in place of a ball.
Observation = Any


class ExactEmission(ABC):
    def __init__(self, parameters: dict[str, Balls], spec: Emission) -> None:
        self.parameters, self.spec, self.features = parameters, spec, spec.features
        self.states = range(len(next(iter(parameters.values()))))

    @staticmethod
    def of(emission: Emission, tables: dict[str, Balls]) -> "ExactEmission":
        """The family `gaussian_mixture` is the class `GaussianMixture` in `gaussian_mixture.py`, and so on."""
        name = emission.family.name
        family: type[ExactEmission] = getattr(import_module(f"{__package__}.{name}"), name.title().replace("_", ""))
        return family({name: tables[name] for name in emission.parameters}, emission)

    @cached_property
    def children(self) -> dict[str, "ExactEmission"]:
        return {prefix: self.of(child, within(prefix, self.parameters)) for prefix, child in self.spec.children.items()}

    def passed_to(self, prefix: str, observation: Observation) -> Observation:
        """An observation as one of the children sees it."""
        return observation

    @abstractmethod
    def densities(self, observation: Observation) -> Row:
        """P(observation | state), for each state."""

    @abstractmethod
    def refit(self, observations: list[Observation], weights: Balls, rules: Rules) -> dict[str, Estimate]:
        """The parameters that maximise the sum of weights[t, k] * log P(observation t | state k)."""

    @abstractmethod
    def midpoints(self, observation: Observation) -> list[Row | None]:
        """For each feature that has a value, and each state: the chance of a lower one, and half that of this one."""

    def read(self, step: Step, number: Number = arb) -> Observation:
        """A step in its context."""
        values = (
            step if isinstance(step, list) else [step] * (self.features * (1 + self.spec.lags) + self.spec.input_count)
        )
        return [None if value is None else number(value) for value in values]


class IndependentFeatures(ExactEmission):
    """A family whose parameters are all (K, D), and whose density is a product over the features observed."""

    @abstractmethod
    def density(self, x: arb, k: int, d: int) -> arb: ...

    @abstractmethod
    def at_most(self, x: arb, k: int, d: int) -> arb: ...

    def densities(self, observation: Observation) -> Row:
        seen = [(d, x) for d, x in enumerate(observation) if x is not None]
        return [math.prod((self.density(x, k, d) for d, x in seen), start=ONE) for k in self.states]

    def midpoints(self, observation: Observation) -> list[Row | None]:
        def midpoint(x: arb, k: int, d: int) -> arb:
            return self.at_most(x, k, d) - (self.density(x, k, d) / 2 if self.spec.family.support.is_whole else 0)

        return [None if x is None else [midpoint(x, k, d) for k in self.states] for d, x in enumerate(observation)]


class Searched(NamedTuple):
    """How a parameter is searched for: as a number that may be anything, between two bounds."""

    free: Callable[[Floats], Floats]
    back: Callable[[Floats], Floats]
    low: float = -np.inf
    high: float = np.inf


IN_LOGS = Searched(lambda x: np.log(x.clip(min=1e-30)), np.exp, -70)
IN_LOGITS = Searched(lambda p: logit(p.clip(1e-3, 1 - 1e-3)), expit, -30, 30)


class Counted(IndependentFeatures):
    """Its zeros mix with those of a zero-inflated emission, whose M-step must then search for its parameters too."""

    ways: ClassVar[Mapping[str, Searched]]
    in_floats: ClassVar[Callable[..., Floats]]


def searched(
    old: Mapping[str, Balls],
    ways: Mapping[str, Searched],
    log_density: Callable[..., Floats],
    observations: list[Observation],
    weights: Balls,
    rules: Rules,
) -> dict[str, Estimate]:
    """(K, D) parameters that climb the weighted sum of `log_density(x, **parameters)`, a formula in floats."""
    mass, values = weighted_sum(observations, weights, one), as_floats(observations, lengths_of(weights))
    shares = as_shares(weights, mass.sum(axis=1))[:, :, None] * ~np.isnan(values)[:, None]
    shares, x = shares / shares.sum(axis=0).clip(min=1e-300), np.nan_to_num(values)[:, None]
    floats, names = (
        {name: table.astype(float) for name, table in old.items()},
        [each for each in ways if each not in rules.frozen],
    )

    def tables(points: Floats) -> Tables:
        return {name: ways[name].back(column.reshape(mass.shape)) for name, column in zip(names, points.T, strict=True)}

    def objective(points: Floats) -> Floats:
        return np.where(shares > 0, shares * log_density(x, **floats | tables(points)), 0).sum(axis=0).ravel()

    start = np.array([ways[name].free(floats[name]).ravel() for name in names]).reshape(len(names), mass.size).T
    bounds = (np.array([getattr(ways[name], side) for name in names]) for side in ("low", "high"))
    new = old | {name: balls(table) for name, table in tables(climb(by_differences(objective), start, *bounds)).items()}  # type: ignore[operator]
    return {name: Estimate(np.where(mass == 0, old[name], new[name]), mass) for name in old}


def normal_at_most(score: arb) -> arb:
    return (-score / arb(2).sqrt()).erfc() / 2


def tabulate(observations: list[Observation], statistic: Callable[[arb], arb]) -> Balls:
    """The (T, D) table of a statistic, with 0 where the value is missing."""
    return np.array([[ZERO if x is None else statistic(x) for x in step] for step in observations], dtype=object)


def weighted_sum(observations: list[Observation], weights: Balls, statistic: Callable[[arb], arb]) -> Balls:
    """For each state and feature, the sum over the observed steps of weight * statistic."""
    return np.asarray(weights.T @ tabulate(observations, statistic))


def one(_: arb) -> arb:
    return ONE


def itself(x: arb) -> arb:
    return x


def logarithm(x: arb) -> arb:
    return x.log()
