import numpy as np
from flint import acb, arb
from scipy.optimize import brentq
from scipy.special import i0e, i1e

from crosscheck.referee.balls import Balls
from crosscheck.referee.climbing import as_floats, as_shares, lengths_of
from crosscheck.referee.emissions.base import IndependentFeatures, Observation, one, weighted_sum
from crosscheck.referee.rules import Estimate, Rules


class VonMises(IndependentFeatures):
    def density(self, x: arb, k: int, d: int) -> arb:
        direction, concentration = self.parameters["directions"][k, d], self.parameters["concentrations"][k, d]
        return ((x - direction).cos() * concentration).exp() / (2 * arb.pi() * concentration.bessel_i(0))

    def at_most(self, x: arb, k: int, d: int) -> arb:
        """From -pi, where the circle is cut."""
        angle = x if abs(x) < arb.pi() else arb.atan2(x.sin(), x.cos())
        return acb.integral(lambda t, _: self.density(t, k, d), -arb.pi(), angle).real  # type: ignore[arg-type]

    def refit(self, observations: list[Observation], weights: Balls, rules: Rules) -> dict[str, Estimate]:
        """The direction is that of the mean vector, and the concentration gives the mean cosine about it."""
        mass, values = weighted_sum(observations, weights, one), as_floats(observations, lengths_of(weights))
        shares, new = (
            as_shares(weights, mass.sum(axis=1)),
            {name: table.copy() for name, table in self.parameters.items()},
        )
        for k, d in zip(*np.nonzero(~(mass == 0)), strict=True):
            seen = ~np.isnan(values[:, d])
            x, own = values[seen, d], shares[seen, k] / max(shares[seen, k].sum(), 1e-300)
            if "directions" not in rules.frozen:
                new["directions"][k, d] = arb(np.angle(own @ np.exp(1j * x)))
            new["concentrations"][k, d] = arb(
                _concentration(own @ (2 * np.sin((x - float(new["directions"][k, d])) / 2) ** 2))
            )
        return {name: Estimate(table, mass) for name, table in new.items()}


def _concentration(spread: float) -> float:
    """The one under which 1 - cos has this mean."""
    if spread < 1e-6:
        return np.inf if spread < 1e-28 else 1 / (2 * spread) + 1 / 4
    return 0.0 if spread >= 1 else brentq(lambda each: 1 - i1e(each) / i0e(each) - spread, 0, 1 / spread, xtol=1e-15)
