from flint import arb

from crosscheck.referee.balls import Balls, power
from crosscheck.referee.emissions.base import IndependentFeatures, Observation, itself, one, weighted_sum
from crosscheck.referee.rules import Estimate, Rules, ratio


class Poisson(IndependentFeatures):
    def density(self, x: arb, k: int, d: int) -> arb:
        rate: arb = self.parameters["rates"][k, d]
        return power(rate, x) * (-rate).exp() / (x + 1).gamma()

    def refit(self, observations: list[Observation], weights: Balls, rules: Rules) -> dict[str, Estimate]:
        events, steps = weighted_sum(observations, weights, itself), weighted_sum(observations, weights, one)
        return {"rates": ratio(events, steps, self.parameters["rates"])}
