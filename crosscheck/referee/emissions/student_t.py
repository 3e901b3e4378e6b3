import numpy as np
from flint import arb
from scipy.special import betaln

from crosscheck.referee.balls import Balls
from crosscheck.referee.climbing import as_floats, as_shares, lengths_of
from crosscheck.referee.emissions.base import IN_LOGS, IndependentFeatures, Observation, Searched, searched
from crosscheck.referee.rules import Estimate, Rules
from crosscheck.spec.tables import Floats

MOST_DOFS = 1e5  # with more, the formula in floats is too coarse to climb


class StudentT(IndependentFeatures):
    def _cell(self, x: arb, k: int, d: int) -> tuple[arb, arb, arb]:
        dofs, location, scale = (self.parameters[name][k, d] for name in ("dofs", "locations", "scales"))
        return dofs, scale, (x - location) / scale

    def density(self, x: arb, k: int, d: int) -> arb:
        dofs, scale, score = self._cell(x, k, d)
        peak = ((dofs + 1) / 2).gamma() / ((dofs / 2).gamma() * (dofs * arb.pi()).sqrt() * scale)
        return (1 + score * score / dofs) ** (-(dofs + 1) / 2) * peak

    def at_most(self, x: arb, k: int, d: int) -> arb:
        dofs, _, score = self._cell(x, k, d)
        within = (score * score / (dofs + score * score)).beta_lower(arb(0.5), dofs / 2, regularized=1)
        return (1 - within if score < 0 else 1 + within) / 2

    def refit(self, observations: list[Observation], weights: Balls, rules: Rules) -> dict[str, Estimate]:
        """Once one value has dofs / (dofs + 1) of the weight, the likelihood rises for ever as the scale shrinks onto
        it. From half of that share a solver may slide there, so the scale comes out as 0, a collapse.
        """
        centres, units = (self.parameters[name].astype(float) for name in ("locations", "scales"))
        ways = {
            "dofs": IN_LOGS._replace(high=np.log(MOST_DOFS)),
            "locations": Searched(lambda x: np.arcsinh((x - centres) / units), lambda z: centres + units * np.sinh(z)),
            "scales": Searched(lambda x: np.log(x / units), lambda z: units * np.exp(z), -30),
        }
        found = searched(self.parameters, ways, _in_floats, observations, weights, rules)
        dofs = np.minimum(found["dofs"].value.astype(float), self.parameters["dofs"].astype(float))
        shares = as_shares(weights, found["dofs"].mass.sum(axis=1))
        for d, column in enumerate(
            as_floats(observations, lengths_of(weights)).T if "scales" not in rules.frozen else ()
        ):
            own, values = shares[~np.isnan(column)], np.unique(column[~np.isnan(column)], return_inverse=True)[1]
            largest = np.array([np.bincount(values, state, 1).max() for state in own.T])
            found["scales"].value[2 * largest * (dofs[:, d] + 1) > own.sum(axis=0) * dofs[:, d], d] = arb(0)
        return found


def _in_floats(x: Floats, dofs: Floats, locations: Floats, scales: Floats) -> Floats:
    spread = np.logaddexp(0, 2 * np.log(abs(x - locations) / scales) - np.log(dofs))
    return -betaln(dofs / 2, 0.5) - np.log(dofs) / 2 - np.log(scales) - (dofs + 1) / 2 * spread
