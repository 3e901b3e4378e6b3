import math

from crosscheck.referee.balls import ONE, Balls, Row
from crosscheck.referee.emissions.base import ExactEmission, Observation
from crosscheck.referee.rules import Estimate, Rules
from crosscheck.spec.paths import under


class Product(ExactEmission):
    def passed_to(self, prefix: str, observation: Observation) -> Observation:
        own = [observation[place] for place in self.spec.places[prefix]]
        if not self.spec.children[prefix].family.is_categorical:
            return own
        return None if own[0] is None else round(float(own[0]))

    def densities(self, observation: Observation) -> Row:
        rows = [part.densities(self.passed_to(prefix, observation)) for prefix, part in self.children.items()]
        return [math.prod(factors, start=ONE) for factors in zip(*rows, strict=True)]

    def midpoints(self, observation: Observation) -> list[Row | None]:
        return [
            row for prefix, part in self.children.items() for row in part.midpoints(self.passed_to(prefix, observation))
        ]

    def refit(self, observations: list[Observation], weights: Balls, rules: Rules) -> dict[str, Estimate]:
        found: dict[str, Estimate] = {}
        for prefix, part in self.children.items():
            if not rules.within(prefix).frozen.issuperset(part.parameters):
                own = [self.passed_to(prefix, observation) for observation in observations]
                found |= under(prefix, part.refit(own, weights, rules.within(prefix)))
        return found
