"""The gradient against differences of the enumerated likelihood, and training by it."""

import math

import numpy as np
import pytest

from crosscheck.spec.model import Model
from ownimpl import HMM, Bernoulli, Categorical, GaussianMixture, Multinomial, Poisson
from tests.ownimpl import oracle
from tests.ownimpl.models import EARTHQUAKES, FAMILIES, random_model, random_sequences, takes_partial_rows, with_gaps
from tests.ownimpl.oracle import Enumeration, assert_close, numeric_fields

# scipy.stats refuses parameters that do not sum to 1 or are negative, which differences need.
POLYNOMIAL_DENSITIES = {
    "multinomial": lambda e, k, x: math.gamma(x.sum() + 1) * np.prod(np.power(e["probs"][k], x) / factorials(x)),
    "poisson": lambda e, k, x: np.prod((np.power(e["rates"][k], x) / np.exp(e["rates"][k]) / factorials(x))[x == x]),
    "bernoulli": lambda e, k, x: np.nanprod(x * e["probs"][k] + (1 - x) * (1 - np.array(e["probs"][k]))),
}
factorials = np.vectorize(lambda count: math.gamma(count + 1))


@pytest.fixture(autouse=True)
def unconstrained_densities(monkeypatch):
    def density(e, k, rows, inputs=None, checked=oracle.density):
        if e["family"] not in POLYNOMIAL_DENSITIES or np.isnan(rows[-1]).all():
            return checked(e, k, rows, inputs)
        return POLYNOMIAL_DENSITIES[e["family"]](e, k, rows[-1])

    monkeypatch.setattr(oracle, "density", density)


def assert_gradient(model, sequences):
    """Compare the slope along a random direction in each parameter with a fourth-order central difference."""
    fields, rng = model.to_dict(), np.random.default_rng(0)
    found = numeric_fields(model.gradient(sequences))
    assert found.keys() == numeric_fields(fields).keys()

    def score(name, value):
        moved = Model(fields).with_tables(**{name: value}).json
        return sum(np.log(Enumeration(moved, sequence).likelihood) for sequence in sequences)

    for name, value in numeric_fields(fields).items():
        direction = rng.normal(size=value.shape)
        if name == "covariances" and model.emission.covariance_type in ("full", "tied"):
            direction = direction + direction.swapaxes(-1, -2)
            assert np.array_equal(found[name], found[name].swapaxes(-1, -2))
        difference = np.dot([1, -8, 8, -1], [score(name, value + h * 1e-5 * direction) for h in (-2, -1, 1, 2)]) / 12e-5
        assert found[name].shape == value.shape
        assert_close((found[name] * direction).sum(), difference, rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize("family", FAMILIES)
def test_gradient(family):
    model = random_model(family, size=2, end=True)
    assert_gradient(model, with_gaps(random_sequences(model, (4, 1)), takes_partial_rows(family)))


@pytest.mark.parametrize(
    ("emission", "sequence"),
    [
        (Categorical([[0.6, 0.4, 0], [0, 0.3, 0.7]]), [0, 1, 1, 2]),
        (Multinomial([[0.6, 0.4, 0], [0, 0.3, 0.7]]), [[1, 1, 0], [1, 2, 0], [0, 2, 0], [0, 1, 1]]),
        (Poisson([[2, 0], [0, 1.5]]), [[1, 0], [1, 0], [0, 0], [0, 1]]),
        (Bernoulli([[1, 0.4], [0.3, 0]]), [[1, 1], [1, 1], [1, 0], [0, 0]]),
        (GaussianMixture([[1, 0], [0.4, 0.6]], [[[0], [1]], [[2], [3]]], [[1, 2], [2, 1]], "spherical"), [0, 1, 2, 3]),
    ],
)
def test_gradient_at_zero_probabilities(emission, sequence):
    assert_gradient(HMM([1, 0], [[0.6, 0.4], [0, 0.7]], emission, end=[0, 0.3]), [sequence])


def test_gradient_training_reaches_the_published_optimum():
    fit = HMM([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], Poisson([[10], [30]])).fit_gradient([EARTHQUAKES], tol=1e-8)
    assert_close(fit.history[-1], -341.8787, atol=5e-5)  # Zucchini and MacDonald (2009), Table 4.1.
    assert min(np.diff(fit.history)) >= 0


@pytest.mark.parametrize(
    "family", ["categorical", "bernoulli", "gamma", "gaussian-diag", "gaussian-full", "gaussian-tied"]
)
def test_gradient_training_reaches_the_optimum_of_em(family):
    model = HMM([0.6, 0.4], [[0.9, 0.1], [0.2, 0.8]], random_model(family, size=2, seed=5).emission)
    sequences = [model.sample(300, seed).observations for seed in range(2)]
    by_gradient = model.fit_gradient(sequences, frozen=["start"])
    assert by_gradient.converged
    assert np.array_equal(by_gradient.model.start, model.start)
    assert_close(by_gradient.history[-1], model.fit(sequences, 5000, 1e-9, frozen=["start"]).history[-1], atol=1e-4)
