"""Variational Bayes against enumeration, and against the exact evidence where there is one state."""

import numpy as np
import pytest
from scipy import integrate, stats
from scipy.special import digamma, multigammaln

from ownimpl import Belief, UnsupportedError, fit_variational, variational_step
from tests.ownimpl import oracle
from tests.ownimpl.models import covariances
from tests.ownimpl.oracle import assert_close


def random_belief(family, seed, size=2):
    rng = np.random.default_rng(seed)
    chain = rng.uniform(1, 4, size), rng.uniform(1, 4, (size, size))
    if family == "categorical":
        return Belief(*chain, rng.uniform(1, 4, (size, 2)))
    weights, dofs = rng.uniform(2, 5, (2, size))
    scatters = covariances(rng, (size,), "full")
    return Belief(*chain, means=rng.normal(size=(size, 2)), mean_weights=weights, dofs=dofs, scatters=scatters)


def geometric_means(concentrations):
    return np.exp(digamma(concentrations) - digamma(concentrations.sum(axis=-1, keepdims=True)))


def beta_divergence(q, p):
    q, p = stats.beta(*q), stats.beta(*p)
    return integrate.quad(lambda x: q.pdf(x) * (q.logpdf(x) - p.logpdf(x)), 0, 1, epsabs=1e-12, epsrel=1e-12)[0]


def test_a_categorical_step():
    prior, posterior, sequences = (
        random_belief("categorical", 0),
        random_belief("categorical", 1),
        [[0, 1, None, 1], [1]],
    )
    fields = {name: geometric_means(getattr(posterior, name)) for name in ("start", "transition")}
    fields["emission"] = {"family": "categorical", "probs": geometric_means(posterior.probs)}
    start, moves, gamma = oracle.counts(fields, sequences)
    step = variational_step(prior, Belief(**posterior.to_dict()), sequences)
    assert_close(step.posterior.start, prior.start + start)
    assert_close(step.posterior.transition, prior.transition + moves)
    assert_close(step.posterior.probs, prior.probs + gamma.T @ (oracle.stacked(sequences) == [0, 1]))
    divergence = sum(map(beta_divergence, *(np.vstack([b.start, b.transition, b.probs]) for b in (posterior, prior))))
    assert_close(step.bound, sum(np.log(oracle.Enumeration(fields, one).likelihood) for one in sequences) - divergence)


def test_with_one_state_the_bound_is_the_exact_evidence():
    prior, x = random_belief("gaussian", 0, size=1), np.random.default_rng(0).normal(size=(9, 2))
    weight, dof, apart = prior.mean_weights[0], prior.dofs[0], x.mean(axis=0) - prior.means[0]
    scatter = prior.scatters[0] + 9 * np.cov(x.T, bias=True) + 9 * weight / (9 + weight) * np.outer(apart, apart)
    evidence = (
        multigammaln((dof + 9) / 2, 2)
        - multigammaln(dof / 2, 2)
        + (dof * np.linalg.slogdet(prior.scatters[0])[1] - (dof + 9) * np.linalg.slogdet(scatter)[1]) / 2
        + np.log(weight / (weight + 9))
        - 9 * np.log(np.pi)
    )
    exact = variational_step(prior, random_belief("gaussian", 1, size=1), [x]).posterior
    assert_close(exact.scatters[0], scatter)
    assert_close(variational_step(prior, exact, [x]).bound, evidence)


@pytest.mark.parametrize("family", ["categorical", "gaussian"])
def test_the_bound_never_falls(family):
    truth = random_belief(family, 7, size=3).mean_model()
    sequences = [truth.sample(80, seed).observations for seed in range(3)]
    history = fit_variational(random_belief(family, 0, 3), random_belief(family, 1, 3), sequences, 40, None).history
    assert min(np.diff(history)) > 0


def test_concentrations_whose_weights_underflow():
    belief = Belief([1, 1], [[1, 1e-4], [1e-4, 1]], [[1, 1e-5], [1e-5, 1]])
    # Changing state costs about 1e4 nats, and emitting the other state's symbol about 1e5.
    assert_close(variational_step(belief, belief, [[0, 1]]).posterior.transition, [[1, 1 + 1e-4], [1e-4, 1]])


def test_what_does_not_fit_says_so():
    gaussian = random_belief("gaussian", 0)
    with pytest.raises(ValueError, match="the prior has shapes"):
        variational_step(gaussian, random_belief("categorical", 0), [[0]])
    with pytest.raises(UnsupportedError, match="partly missing"):
        variational_step(gaussian, gaussian, [[[1, None]]])
    with pytest.raises(ValueError, match="either probs"):
        Belief([1], [[1]], means=[[0]])
