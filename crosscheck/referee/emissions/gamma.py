import numpy as np
from flint import arb, ctx

from crosscheck.referee.balls import Balls, Imprecise, Undecided, power, proven
from crosscheck.referee.emissions.base import IndependentFeatures, Observation, itself, logarithm, one, weighted_sum
from crosscheck.referee.rules import Estimate, Rules

# With a smaller gap the values are equal to every digit of a float, and no finite shape fits them.
SMALLEST_GAP = arb(2) ** -110


class Gamma(IndependentFeatures):
    def density(self, x: arb, k: int, d: int) -> arb:
        shape: arb = self.parameters["shapes"][k, d]
        rate: arb = self.parameters["rates"][k, d]
        if shape < 1 and np.any(x.is_zero()):
            raise Undecided("a gamma density with a shape below 1 is infinite at 0")
        return rate**shape * power(x, shape - 1) * (-rate * x).exp() / shape.gamma()

    def at_most(self, x: arb, k: int, d: int) -> arb:
        return (self.parameters["rates"][k, d] * x).gamma_lower(self.parameters["shapes"][k, d], regularized=1)

    def refit(self, observations: list[Observation], weights: Balls, rules: Rules) -> dict[str, Estimate]:
        if "rates" in rules.frozen and "shapes" not in rules.frozen:
            raise Undecided("the referee does not fit gamma shapes to frozen rates")
        if any(x is not None and np.any(x.is_zero()) for observation in observations for x in observation):
            raise Undecided("no gamma shape fits a value of 0, whose log is -inf")
        mass, sums, logs = (weighted_sum(observations, weights, statistic) for statistic in (one, itself, logarithm))
        shapes, rates = self.parameters["shapes"].copy(), self.parameters["rates"].copy()
        for cell in zip(*np.nonzero(~(mass == 0)), strict=True):
            mean = sums[cell] / mass[cell]
            if "shapes" not in rules.frozen:
                shapes[cell] = _shape(mean.log() - logs[cell] / mass[cell])
            rates[cell] = shapes[cell] / mean if shapes[cell].is_finite() else shapes[cell]
        return {"shapes": Estimate(shapes, mass), "rates": Estimate(rates, mass)}


def _shape(gap: arb) -> arb:
    """Solve log(a) - digamma(a) = gap by Newton's method, then prove the root by a change of sign."""
    if gap < SMALLEST_GAP:
        return arb("inf")
    proven(gap)

    def excess(a: arb) -> arb:
        return a.log() - a.digamma() - gap

    a = (1 / (2 * gap)).mid()  # below the root, from where the steps rise steadily
    nudge = arb(2) ** -(ctx.prec // 3)
    for _ in range(ctx.prec.bit_length() + 6):
        here = excess(a)
        step = (here * a * nudge / (excess(a + a * nudge) - here)).mid()
        if (a := (a - step).mid()) * nudge**2 > abs(step):
            break
    margin = (8 * a**2 * gap.rad() + a * arb(2) ** (-ctx.prec * 3 // 4)).mid()
    if not excess(a - margin) > 0 > excess(a + margin):
        raise Imprecise
    return (a - margin).union(a + margin)
