from functools import cached_property
from typing import NamedTuple

import numpy as np
from flint import arb, arb_mat

from crosscheck.referee.balls import ONE, ZERO, Balls, Imprecise, Row, Undecided, balls
from crosscheck.referee.emissions.base import ExactEmission, Observation, itself, normal_at_most, one, tabulate
from crosscheck.referee.rules import Estimate, Rules, ratio


class Normal(NamedTuple):
    """About a mean of 0."""

    precision: Balls  # a matrix or, for independent features, its diagonal
    peak: arb

    @classmethod
    def of(cls, covariance: Balls) -> "Normal":
        is_matrix = covariance.ndim == 2
        precision, determinant = (
            inverse_and_determinant(covariance) if is_matrix else (1 / covariance, covariance.prod())
        )
        return cls(precision, 1 / ((2 * arb.pi()) ** len(covariance) * determinant).sqrt())

    def density(self, offset: Balls) -> arb:
        weighted = offset.dot(self.precision) if self.precision.ndim == 2 else offset * self.precision
        distance: arb = weighted.dot(offset)
        return self.peak * (-distance / 2).exp()


def inverse_and_determinant(table: Balls) -> tuple[Balls, arb]:
    matrix = arb_mat(table.tolist())
    try:
        return np.array(matrix.inv().tolist(), dtype=object), matrix.det()
    except ZeroDivisionError:
        raise Imprecise from None


class Gaussian(ExactEmission):
    @cached_property
    def _marginals(self) -> dict[tuple[int, ...], list[Normal]]:
        return {}

    def covariance(self, k: int, seen: list[int]) -> Balls:
        """Of these features: a matrix or, where they are independent, their variances."""
        stored = self.parameters["covariances"]
        own: Balls = stored if self.spec.covariance_type == "tied" else stored[k]
        return own[np.ix_(seen, seen)] if self.spec.has_matrices else np.broadcast_to(own, self.features)[seen]

    def identity(self) -> Balls:
        return balls(np.eye(self.features))

    def means(self, observation: Observation) -> Balls:
        """(K, D)."""
        return self.parameters["means"]

    def _seen(self, observation: Observation) -> list[int]:
        return [d for d, x in enumerate(observation[: self.features]) if x is not None]

    def _marginal(self, seen: list[int]) -> list[Normal]:
        if tuple(seen) not in self._marginals:
            self._marginals[tuple(seen)] = [Normal.of(self.covariance(k, seen)) for k in self.states]
        return self._marginals[tuple(seen)]

    def densities(self, observation: Observation) -> Row:
        if not (seen := self._seen(observation)):
            return [ONE] * len(self.states)
        offsets = np.array(observation, dtype=object)[seen] - self.means(observation)[:, seen]
        return list(map(Normal.density, self._marginal(seen), offsets))

    def midpoints(self, observation: Observation) -> list[Row | None]:
        def midpoint(k: int, d: int) -> arb:
            return normal_at_most(
                (observation[d] - self.means(observation)[k, d]) / self.covariance(k, [d]).item().sqrt()
            )

        return [None if observation[d] is None else [midpoint(k, d) for k in self.states] for d in range(self.features)]

    def completed(self, observations: list[Observation], weights: Balls, k: int) -> tuple[Balls, Balls, Balls]:
        """One state's (T, D) values, with 0 where missing; a 1 for each that is there; and what the scatter lacks.

        Under a covariance matrix, a missing value is replaced by what the rest of its row predicts, and its variance
        about that goes into the scatter. That is the EM step of Dempster, Laird and Rubin for missing values.
        """
        rows = [observation[: self.features] for observation in observations]
        x, marks, doubt = tabulate(rows, itself), tabulate(rows, one), np.array(ZERO)
        every = list(range(self.features))
        for t, observation in enumerate(observations if self.spec.has_matrices else ()):
            if 0 < len(seen := self._seen(observation)) < self.features:
                covariance, mean = self.covariance(k, every), self.means(observation)[k]
                unseen = np.array([d not in seen for d in every])
                gains = covariance[:, seen] @ self._marginal(seen)[k].precision
                x[t, unseen], marks[t] = (mean + gains.dot(x[t, seen] - mean[seen]))[unseen], ONE
                left = np.where(np.outer(unseen, unseen), covariance - gains @ covariance[seen], np.array(ZERO))
                doubt = doubt + left * (weights[t, k] * ONE)
        return x, marks, doubt

    def scatter(self, offsets: Balls, weights: Balls) -> Balls:
        return (offsets.T * weights) @ offsets if self.spec.has_matrices else weights @ (offsets * offsets)

    def refit(self, observations: list[Observation], weights: Balls, rules: Rules) -> dict[str, Estimate]:
        old, alike = (
            self.parameters["means"],
            None if self.spec.has_matrices else self.completed(observations, weights, 0),
        )
        data = [alike or self.completed(observations, weights, k) for k in self.states]
        sums, counts = (np.array([weights[:, k] @ data[k][n] for k in self.states]) for n in (0, 1))
        means = ratio(sums + rules.mean * rules.mean_weight, counts + rules.mean_weight, old)
        centres = old if "means" in rules.frozen or rules.about_previous_mean else means.value
        prior_scatters = np.broadcast_to(rules.scatter, old.shape)
        scatters = []
        for k, ((x, marks, doubt), centre, shift) in enumerate(zip(data, centres, centres - rules.mean, strict=True)):
            if self.spec.has_matrices:
                prior = self.identity() * prior_scatters[k] + np.outer(shift, shift) * rules.mean_weight
            else:
                prior = prior_scatters[k] + shift * shift * rules.mean_weight
            scatters.append(self.scatter((x - centre) * marks, weights[:, k]) + prior + doubt)
        return {"means": means, "covariances": self.pooled(np.array(scatters), counts, prior_scatters, rules)}

    def pooled(self, scatters: Balls, counts: Balls, prior_scatters: Balls, rules: Rules) -> Estimate:
        old, extra = self.parameters["covariances"], rules.scatter_weight
        if self.spec.has_matrices and np.any(rules.variance_floor):
            raise Undecided("the referee floors only diagonal and spherical variances")
        if self.spec.covariance_type == "full":
            return ratio(scatters, counts[:, :1, None] + extra, old)
        if self.spec.covariance_type == "tied":
            repeated_priors = self.identity() * sum(prior_scatters[1:], ZERO)
            return ratio(scatters.sum(axis=0) - repeated_priors, counts[:, 0].sum() + extra, old)
        squares, counts = scatters, counts + extra
        if self.spec.covariance_type == "spherical":
            if rules.features_weigh_equally:
                squares = ratio(squares, counts, squares).value * counts.mean(axis=1, keepdims=True)
            squares, counts = squares.sum(axis=1), counts.sum(axis=1)
        variances = ratio(squares, counts, old)
        floor = balls(np.max(rules.variance_floor) if squares.ndim == 1 else rules.variance_floor)
        return Estimate(np.where(variances.value < floor, floor, variances.value), variances.mass)
