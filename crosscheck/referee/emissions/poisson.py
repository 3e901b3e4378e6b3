from typing import ClassVar

from flint import arb
from scipy.special import gammaln, xlogy

from crosscheck.referee.balls import Balls, power
from crosscheck.referee.emissions.base import IN_LOGS, Counted, Observation, itself, one, weighted_sum
from crosscheck.referee.rules import Estimate, Rules, ratio
from crosscheck.spec.tables import Floats


class Poisson(Counted):
    ways: ClassVar = {"rates": IN_LOGS}

    def density(self, x: arb, k: int, d: int) -> arb:
        rate: arb = self.parameters["rates"][k, d]
        return power(rate, x) * (-rate).exp() / (x + 1).gamma()

    def refit(self, observations: list[Observation], weights: Balls, rules: Rules) -> dict[str, Estimate]:
        events, steps = weighted_sum(observations, weights, itself), weighted_sum(observations, weights, one)
        return {"rates": ratio(events, steps, self.parameters["rates"])}

    def at_most(self, x: arb, k: int, d: int) -> arb:
        return self.parameters["rates"][k, d].gamma_upper(x + 1, regularized=1)

    @staticmethod
    def in_floats(x: Floats, rates: Floats) -> Floats:
        return xlogy(x, rates) - rates - gammaln(x + 1)
