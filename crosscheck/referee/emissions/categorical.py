from typing import Any

import numpy as np
from flint import arb

from crosscheck.referee.balls import ONE, ZERO, Balls, Number, Row
from crosscheck.referee.emissions.base import Emission, Observation
from crosscheck.referee.rules import Estimate, Rules, proportions


class Categorical(Emission):
    def read(self, step: Any, number: Number = arb) -> Observation:
        return step

    def densities(self, observation: Observation) -> Row:
        probs = self.parameters["probs"]
        return [ONE] * len(probs) if observation is None else list(probs[:, observation])

    def refit(self, observations: list[Observation], weights: Balls, rules: Rules) -> dict[str, Estimate]:
        old = self.parameters["probs"]
        counts = np.full(old.shape, ZERO, dtype=object)
        for symbol, weight in zip(observations, weights, strict=True):
            if symbol is not None:
                counts[:, symbol] += weight
        return {"probs": proportions(counts + rules.pseudocounts.get("probs", 0), old)}

    def free_parameters(self) -> int:
        return super().free_parameters() - len(self.parameters["probs"])
