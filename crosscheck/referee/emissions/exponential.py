import numpy as np
from flint import arb

from crosscheck.referee.balls import Balls
from crosscheck.referee.emissions.base import IndependentFeatures, Observation, itself, one, weighted_sum
from crosscheck.referee.rules import Estimate, Rules, ratio


class Exponential(IndependentFeatures):
    def density(self, x: arb, k: int, d: int) -> arb:
        rate: arb = self.parameters["rates"][k, d]
        return rate * (-rate * x).exp()

    def refit(self, observations: list[Observation], weights: Balls, rules: Rules) -> dict[str, Estimate]:
        events, time = weighted_sum(observations, weights, one), weighted_sum(observations, weights, itself)
        rates = ratio(events, time, self.parameters["rates"]).value
        unbounded = (time == 0) & ~(events == 0)
        return {"rates": Estimate(np.where(unbounded, np.array(arb("inf")), rates), events)}

    def at_most(self, x: arb, k: int, d: int) -> arb:
        return -(-self.parameters["rates"][k, d] * x).expm1()
