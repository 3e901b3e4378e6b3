import numpy as np
from flint import arb

from crosscheck.referee.balls import ONE, ZERO, Balls, Number, Row
from crosscheck.referee.emissions.base import ExactEmission, Observation
from crosscheck.referee.rules import Estimate, Rules, proportions
from crosscheck.spec.sequences import Step


class Categorical(ExactEmission):
    def read(self, step: Step, number: Number = arb) -> Observation:
        return step

    def densities(self, observation: Observation) -> Row:
        probs = self.parameters["probs"]
        return [ONE] * len(probs) if observation is None else list(probs[:, observation])

    def refit(self, observations: list[Observation], weights: Balls, rules: Rules) -> dict[str, Estimate]:
        old = self.parameters["probs"]
        counts = np.full(old.shape, ZERO, dtype=object)
        for symbol, weight in zip(observations, weights, strict=True):
            if symbol is not None:
                counts[:, symbol] += weight * ONE
        return {"probs": proportions(rules.counting("probs", counts), old)}

    def midpoints(self, observation: Observation) -> list[Row | None]:
        """Symbols have no order."""
        return [None]
