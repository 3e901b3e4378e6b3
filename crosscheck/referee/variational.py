"""One step of variational Bayes, with Dirichlet and Normal-Wishart beliefs."""

from collections.abc import Mapping

import numpy as np
from flint import arb

from crosscheck.referee.balls import Balls, balls, log, total
from crosscheck.referee.emissions.base import Observation
from crosscheck.referee.emissions.gaussian import inverse_and_determinant
from crosscheck.referee.problem import Problem
from crosscheck.referee.training import expected_counts
from crosscheck.spec.tables import GivenTable

Belief = dict[str, Balls]
DIRICHLETS = ("start", "transition", "probs")


def variational_step(
    problem: Problem, prior: Mapping[str, GivenTable], posterior: Mapping[str, GivenTable]
) -> dict[str, Balls | arb]:
    """The next posterior, and under "bound" the evidence lower bound at the given one."""
    p, q = ({name: balls(table) for name, table in belief.items()} for belief in (prior, posterior))
    dirichlets = [name for name in DIRICHLETS if name in q]
    geometric_means = {name: np.exp(np.apply_along_axis(_expected_logs, -1, q[name])) for name in dirichlets}
    model = problem.model.updated(geometric_means)
    divergence = total(
        _dirichlet_divergence(q_row, p_row)
        for name in dirichlets
        for q_row, p_row in zip(np.atleast_2d(q[name]), np.atleast_2d(p[name]), strict=True)
    )
    if "probs" in q:
        lattices = problem.under(model).lattices
    else:
        states = [NormalWishart(q, k) for k in model.states]
        divergence += total(state.divergence(NormalWishart(p, k)) for k, state in enumerate(states))
        densities = [[state.geometric_density(x) for state in states] for x in problem.observations]
        lattices = problem.under(model).lattices_of(densities)

    counts = expected_counts(problem.data, problem.observations, lattices)
    update = _categorical_update if "probs" in q else _gaussian_update
    return {
        "start": p["start"] + counts.start,
        "transition": p["transition"] + sum(tally.counts for tally in counts.moves),
        **update(p, problem.observations, counts.occupancy),
        "bound": total(log(lattice.likelihood) for lattice in lattices) - divergence,
    }


def _expected_logs(concentrations: Balls) -> Balls:
    return np.array([a.digamma() - total(concentrations).digamma() for a in concentrations])


def _dirichlet_divergence(q: Balls, p: Balls) -> arb:
    def log_beta(concentrations: Balls) -> arb:
        return total(a.lgamma() for a in concentrations) - total(concentrations).lgamma()

    return log_beta(p) - log_beta(q) + total((q - p) * _expected_logs(q))


def _categorical_update(prior: Belief, symbols: list[Observation], occupancy: Balls) -> Belief:
    return {"probs": prior["probs"] + occupancy.T @ balls(np.eye(prior["probs"].shape[1])[symbols])}


def _gaussian_update(prior: Belief, observations: list[Observation], occupancy: Balls) -> Belief:
    x, counts = np.array(observations), occupancy.sum(axis=0)
    mean_weights = prior["mean_weights"] + counts
    means = (prior["means"] * prior["mean_weights"][:, None] + occupancy.T @ x) / mean_weights[:, None]
    scatters = [
        ((x - mean).T * occupancy[:, k]) @ (x - mean) + np.outer(shift, shift) * prior["mean_weights"][k]
        for k, (mean, shift) in enumerate(zip(means, means - prior["means"], strict=True))
    ]
    dofs = prior["dofs"] + counts
    return {"means": means, "mean_weights": mean_weights, "dofs": dofs, "scatters": prior["scatters"] + scatters}


class NormalWishart:
    """precision ~ Wishart(inverse of scatter, dof), and mean ~ Normal(mean, inverse of weight * precision)."""

    def __init__(self, belief: Belief, k: int) -> None:
        self.mean, self.scatter = belief["means"][k], belief["scatters"][k]
        self.weight: arb = belief["mean_weights"][k]
        self.dof: arb = belief["dofs"][k]
        self.features = len(self.mean)
        self.scale, determinant = inverse_and_determinant(self.scatter)
        halves = [(self.dof - d) / 2 for d in range(self.features)]
        log_volume = self.features * arb(2).log() - determinant.log()
        self.expected_log_determinant = total(half.digamma() for half in halves) + log_volume
        # Less the power of pi, which cancels in a divergence.
        self.log_normaliser = total(half.lgamma() for half in halves) + self.dof / 2 * log_volume

    def expected_distance(self, x: Observation) -> arb:
        offset = np.array(x) - self.mean
        distance: arb = offset.dot(self.scale).dot(offset)
        return self.features / self.weight + self.dof * distance

    def geometric_density(self, x: Observation) -> arb:
        """exp E[log N(x | mean, precision)]"""
        constant = self.features * (2 * arb.pi()).log()
        return ((self.expected_log_determinant - constant - self.expected_distance(x)) / 2).exp()

    def divergence(self, prior: "NormalWishart") -> arb:
        normal = self.features * ((self.weight / prior.weight).log() - 1)
        normal += prior.weight * self.expected_distance(prior.mean)
        wishart = (self.dof - prior.dof) * self.expected_log_determinant
        wishart += self.dof * (total((prior.scatter @ self.scale).diagonal()) - self.features)
        divergence: arb = (normal + wishart) / 2 + prior.log_normaliser - self.log_normaliser
        return divergence
