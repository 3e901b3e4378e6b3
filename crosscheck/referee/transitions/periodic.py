import numpy as np

from crosscheck.referee.balls import ONE, ZERO, Balls, Table
from crosscheck.referee.rules import Estimate, Rules, proportions, ratio
from crosscheck.referee.transitions.base import ExactTransitions, Moment, Tally
from crosscheck.spec.tables import Floats
from crosscheck.spec.transitions import MATRICES


class Periodic(ExactTransitions):
    def moment(self, step: int, inputs: Floats | None) -> Moment:
        return (self.first_step + step - 1) % len(self.parameters[MATRICES.name])

    def matrix(self, moment: Moment) -> Table:
        return self.parameters[MATRICES.name][moment].tolist()

    def refit(self, tallies: list[Tally], ends: Balls | None, rules: Rules) -> dict[str, Estimate]:
        old = self.parameters[MATRICES.name]
        moves = np.full(old.shape, ZERO)
        for phase, counts in tallies:
            moves[phase] = counts
        moves = rules.counting(MATRICES.name, moves)
        if ends is None:
            return {MATRICES.name: proportions(moves, old)}
        # A state has one chance of ending, which leaves each of its rows the same share.
        shares, ends = proportions(moves, proportions(old, old).value), rules.counting("end", ends)
        going_on, old_end = moves.sum(axis=(0, 2)), self.parameters.get("end", np.full(len(ends), ZERO))
        left = ratio(going_on, going_on + ends, ONE - old_end).value
        return {
            MATRICES.name: Estimate(shares.value * left[:, None], shares.mass),
            "end": ratio(ends, going_on + ends, old_end),
        }
