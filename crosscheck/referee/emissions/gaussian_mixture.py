from functools import cached_property

import numpy as np

from crosscheck.referee.balls import Balls, Row, balls, normalised, total
from crosscheck.referee.emissions.base import ExactEmission, Observation
from crosscheck.referee.emissions.gaussian import Gaussian
from crosscheck.referee.rules import Estimate, Rules, proportions


class GaussianMixture(ExactEmission):
    @cached_property
    def components(self) -> list[Gaussian]:
        """For each state, a Gaussian emission whose "states" are the components."""
        pairs = zip(self.parameters["means"], self.parameters["covariances"], strict=True)
        tables = ({"means": means, "covariances": covariances} for means, covariances in pairs)
        return [Gaussian(each, self.spec) for each in tables]

    def joint(self, observation: Observation, k: int) -> Row:
        """P(observation, component | state k), for each component."""
        return list(self.parameters["weights"][k] * self.components[k].densities(observation))

    def densities(self, observation: Observation) -> Row:
        return [total(self.joint(observation, k)) for k in range(len(self.components))]

    def refit(self, observations: list[Observation], weights: Balls, rules: Rules) -> dict[str, Estimate]:
        observed = [int(any(x is not None for x in observation)) for observation in observations]
        fits = []
        for k, gaussian in enumerate(self.components):
            shares = np.array([normalised(self.joint(observation, k)) for observation in observations])
            shares = shares * weights[:, k, None]
            mixing = proportions(shares.T @ balls(observed), self.parameters["weights"][k])
            fits.append({"weights": mixing, **gaussian.refit(observations, shares, rules)})
        return {name: Estimate(*map(np.array, zip(*(fit[name][:2] for fit in fits), strict=True))) for name in fits[0]}

    def midpoints(self, observation: Observation) -> list[Row | None]:
        by_feature = zip(*(gaussian.midpoints(observation) for gaussian in self.components), strict=True)
        weights = self.parameters["weights"]
        return [None if own[0] is None else list((weights * np.array(own)).sum(axis=1)) for own in by_feature]
