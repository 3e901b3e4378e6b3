from dataclasses import replace
from typing import ClassVar

import numpy as np
from flint import arb
from scipy.special import betaln, xlogy

from crosscheck.referee.balls import Balls, power
from crosscheck.referee.emissions.base import IN_LOGS, Counted, Observation, itself, one, searched, weighted_sum
from crosscheck.referee.rules import Estimate, Rules, ratio
from crosscheck.spec.tables import Floats

MOST_SIZE = 1e5  # with more, the formula in floats is too coarse to climb


class NegativeBinomial(Counted):
    ways: ClassVar = {"means": IN_LOGS, "sizes": IN_LOGS._replace(high=np.log(MOST_SIZE))}

    def density(self, x: arb, k: int, d: int) -> arb:
        mean, size = self.parameters["means"][k, d], self.parameters["sizes"][k, d]
        orders = (x + size + 1).gamma() / (x + size) / ((x + 1).gamma() * size.gamma())
        return orders * (size / (size + mean)) ** size * power(mean / (size + mean), x)

    def at_most(self, x: arb, k: int, d: int) -> arb:
        mean, size = self.parameters["means"][k, d], self.parameters["sizes"][k, d]
        return 1 - (mean / (size + mean)).beta_lower(x + 1, size, regularized=1)

    @staticmethod
    def in_floats(x: Floats, means: Floats, sizes: Floats) -> Floats:
        orders = -betaln(sizes, x + 1) - np.log(sizes + x)
        return orders - sizes * np.log1p(means / sizes) + xlogy(x, means / (means + sizes))

    def refit(self, observations: list[Observation], weights: Balls, rules: Rules) -> dict[str, Estimate]:
        """The best mean is the same at any size."""
        old = self.parameters
        means = ratio(
            weighted_sum(observations, weights, itself), weighted_sum(observations, weights, one), old["means"]
        )
        held = old if "means" in rules.frozen else old | {"means": means.value}
        rules = replace(rules, frozen=rules.frozen | {"means"})
        return searched(held, self.ways, self.in_floats, observations, weights, rules) | {"means": means}
