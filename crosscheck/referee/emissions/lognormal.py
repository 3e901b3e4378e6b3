from flint import arb

from crosscheck.referee.balls import Balls
from crosscheck.referee.emissions.base import (
    IndependentFeatures,
    Observation,
    logarithm,
    normal_at_most,
    one,
    tabulate,
    weighted_sum,
)
from crosscheck.referee.rules import Estimate, Rules, ratio


class Lognormal(IndependentFeatures):
    def density(self, x: arb, k: int, d: int) -> arb:
        offset, variance = x.log() - self.parameters["log_means"][k, d], self.parameters["log_variances"][k, d]
        return (-offset * offset / (2 * variance)).exp() / (x * (2 * arb.pi() * variance).sqrt())

    def refit(self, observations: list[Observation], weights: Balls, rules: Rules) -> dict[str, Estimate]:
        old, mass = self.parameters, weighted_sum(observations, weights, one)
        means = ratio(weighted_sum(observations, weights, logarithm), mass, old["log_means"])
        centres = old["log_means"] if "log_means" in rules.frozen else means.value
        offsets = (tabulate(observations, logarithm)[:, None] - centres) * tabulate(observations, one)[:, None]
        squares = (offsets * weights[:, :, None] * offsets).sum(axis=0)
        return {"log_means": means, "log_variances": ratio(squares, mass, old["log_variances"])}

    def at_most(self, x: arb, k: int, d: int) -> arb:
        mean, variance = self.parameters["log_means"][k, d], self.parameters["log_variances"][k, d]
        return x if x.is_zero() else normal_at_most((x.log() - mean) / variance.sqrt())
