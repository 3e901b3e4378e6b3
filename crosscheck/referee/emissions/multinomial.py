import math

from flint import arb

from crosscheck.referee.balls import ONE, Balls, Row, power, total
from crosscheck.referee.emissions.base import ExactEmission, Observation, itself, weighted_sum
from crosscheck.referee.rules import Estimate, Rules, proportions


class Multinomial(ExactEmission):
    def densities(self, observation: Observation) -> Row:
        probs = self.parameters["probs"]
        if all(count is None for count in observation):
            return [ONE] * len(probs)
        arrangements = (total(observation) + 1).gamma() / math.prod((count + 1).gamma() for count in observation)
        return [math.prod(map(power, row, observation), start=arrangements) for row in probs]

    def refit(self, observations: list[Observation], weights: Balls, rules: Rules) -> dict[str, Estimate]:
        counts = rules.counting("probs", weighted_sum(observations, weights, itself))
        return {"probs": proportions(counts, self.parameters["probs"])}

    def midpoints(self, observation: Observation) -> list[Row | None]:
        """Each count on its own is binomial."""

        def at_least(count: arb, chance: arb) -> arb:
            if count.is_zero() or count > trials:
                return arb(int(count.is_zero()))
            return chance.beta_lower(count, trials - count + 1, regularized=1)

        trials = total(count for count in observation if count is not None)
        return [
            None if x is None else [1 - (at_least(x, p) + at_least(x + 1, p)) / 2 for p in probs]
            for x, probs in zip(observation, self.parameters["probs"].T, strict=True)
        ]
