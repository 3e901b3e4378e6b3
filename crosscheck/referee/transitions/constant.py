import numpy as np

from crosscheck.referee.balls import ONE, ZERO, Balls, Table
from crosscheck.referee.rules import Estimate, Rules, proportions
from crosscheck.referee.transitions.base import ExactTransitions, Moment, Tally
from crosscheck.spec.tables import Floats


class Constant(ExactTransitions):
    def moment(self, step: int, inputs: Floats | None) -> Moment:
        return 0

    def matrix(self, moment: Moment) -> Table:
        return self.parameters["transition"].tolist()

    def refit(self, tallies: list[Tally], ends: Balls | None, rules: Rules) -> dict[str, Estimate]:
        old = self.parameters["transition"]
        moves = rules.counting("transition", tallies[0].counts if tallies else np.full(old.shape, ZERO))
        if ends is None:
            return {"transition": proportions(moves, old)}
        old = np.column_stack([old, self.parameters.get("end", np.full(len(old), ONE))])
        value, mass, *_ = proportions(np.column_stack([moves, rules.counting("end", ends)]), old)
        return {"transition": Estimate(value[:, :-1], mass[:, :-1]), "end": Estimate(value[:, -1], mass[:, -1])}
