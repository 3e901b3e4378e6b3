from typing import ClassVar

import numpy as np
from flint import arb

from crosscheck.referee.balls import Balls
from crosscheck.referee.columns import either
from crosscheck.referee.emissions.base import IN_LOGITS, Counted, Observation, itself, one, weighted_sum
from crosscheck.referee.rules import Estimate, Rules, ratio
from crosscheck.spec.tables import Floats


class Bernoulli(Counted):
    ways: ClassVar = {"probs": IN_LOGITS}

    def density(self, x: arb, k: int, d: int) -> arb:
        p: arb = self.parameters["probs"][k, d]
        return either(x.is_zero(), 1 - p, p)

    def refit(self, observations: list[Observation], weights: Balls, rules: Rules) -> dict[str, Estimate]:
        successes, trials = weighted_sum(observations, weights, itself), weighted_sum(observations, weights, one)
        return {"probs": ratio(successes, trials, self.parameters["probs"])}

    def at_most(self, x: arb, k: int, d: int) -> arb:
        return 1 - self.parameters["probs"][k, d] * (1 - x)

    @staticmethod
    def in_floats(x: Floats, probs: Floats) -> Floats:
        return np.log(np.where(x == 1, probs, 1 - probs))
