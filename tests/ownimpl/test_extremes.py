"""Inputs that break plain float64, against 80-digit decimal arithmetic whose exponents cannot underflow."""

import decimal
import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

from ownimpl import HMM, Categorical, Gamma, Gaussian, GaussianMixture, Multinomial, Poisson
from tests.ownimpl.models import COVARIANCE_TYPES, random_model
from tests.ownimpl.oracle import assert_close

exact = np.vectorize(lambda value: Decimal(float(value)), otypes=[object])
ln = np.vectorize(Decimal.ln, otypes=[object])
TWO_PI = 2 * Decimal("3.14159265358979323846264338327950288")


@pytest.fixture(autouse=True)
def wide_decimals():
    with decimal.localcontext(prec=80, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX):
        yield


def exact_densities(emission, sequence):
    if isinstance(emission, Categorical):
        return exact(emission.probs).T[sequence]
    x, variances = exact(np.reshape(sequence, (len(sequence), 1, -1))), exact(emission.covariances)
    return (np.exp(-((x - exact(emission.means)) ** 2) / variances / 2) / np.sqrt(TWO_PI * variances)).prod(axis=2)


def assert_exact(model, sequence):
    densities, transition = exact_densities(model.emission, sequence), exact(model.transition)
    alpha = [exact(model.start) * densities[0]]
    beta = [exact(np.ones(len(model.start)) if model.end is None else model.end)]
    for t in range(1, len(sequence)):
        alpha.append(alpha[-1] @ transition * densities[t])
        beta.append(transition @ (densities[-t] * beta[-1]))
    alpha, beta = np.array(alpha), np.array(beta[::-1])
    likelihood = alpha[-1] @ beta[-1]
    for method in ("forward", "backward"):
        assert_close(model.log_likelihood(sequence, method=method), likelihood.ln(), rtol=1e-13)
    assert_close(model.posteriors(sequence), alpha * beta / likelihood, atol=1e-300)
    assert_close(model.filter(sequence), alpha / alpha.sum(axis=1, keepdims=True), atol=1e-300)
    moves = alpha[:-1].T @ (densities * beta)[1:] * transition / likelihood
    assert_close(model.expected_transitions(sequence), moves, atol=1e-300)
    scores = [exact(model.start) * densities[0]]
    for density in densities[1:]:
        scores.append((scores[-1][:, None] * transition).max(axis=0) * density)
    path = [(scores[-1] * beta[-1]).argmax()]
    for row in scores[-2::-1]:
        path.append((row * transition[:, path[-1]]).argmax())
    assert model.viterbi(sequence).path.tolist() == path[::-1]
    assert_close(model.viterbi(sequence).log_probability, (scores[-1] * beta[-1]).max().ln(), rtol=1e-13)
    some = slice(None, None, max(len(sequence) // 10, 1))
    assert_close(model.log_alpha(sequence)[some], ln(alpha[some]), rtol=1e-13)
    assert_close(model.log_beta(sequence)[some], ln(beta[some]), rtol=1e-13)


def normal_model(start, transition, means, variances=1.0, **options):
    means = np.reshape(means, (len(start), -1))
    return HMM(start, transition, Gaussian(means, np.reshape(variances, (-1, 1)) * np.ones(means.shape)), **options)


DENSE, ONE_WAY = [[0.7, 0.3], [0.4, 0.6]], [[0.5, 0.5], [0, 1]]
THREE_ONE_WAY = [[0.6, 0.3, 0.1], [0, 0.8, 0.2], [0, 0, 1]]
CASES = {
    "mass-recovers": (normal_model([1, 0], ONE_WAY, [0, 30]), [0, 30, 30, 0, 0, 0]),
    "outlier-40": (normal_model([0.6, 0.4], DENSE, [0, 1]), [0.2, 40, 0.7]),
    "outlier-1e6": (normal_model([0.6, 0.4], DENSE, [0, 1]), [0.2, 1e6, 0.7, -1e6, 0.1]),
    "outlier-1e9": (normal_model([0.6, 0.4], DENSE, [0, 1], [1, 2]), [0.2, 1e9, 0.7]),
    "outlier-favours-an-unreachable-state": (
        normal_model([0.6, 0.4, 0], [[0.7, 0.3, 0], [0.4, 0.6, 0], [0, 0, 1]], [0, 1, 0], [1, 1, 9]),
        [0.2, 0.4, 1e9, 0.7],
    ),
    "outlier-favours-a-dead-end": (
        normal_model(
            [0.5, 0.3, 0.2], [[0.5, 0.3, 0.1], [0.3, 0.4, 0.1], [0, 0, 1]], [0, 1, 0], [1, 1, 9], end=[0.1, 0.2, 0]
        ),
        [0.2, 1e9, 0.7, 0.1, 0.9],
    ),
    "outlier-in-a-shared-feature": (
        normal_model([0.6, 0.4], DENSE, [[0.1, 0], [0.1, 1.5]], 0.7),
        [[0, 0.2], [1e9, 0.9], [-1e6, 0.3], [0, 1]],
    ),
    "opposite-outliers-cancel": (normal_model([0.6, 0.4], np.eye(2), [0, 1]), [0.3, 1e6 + 0.1, 0.2, -1e6]),
    "far-apart-states": (normal_model([0.6, 0.4], DENSE, [0, 37]), [0, 37, 0.5, 18.4, 36]),
    "near-1e8": (normal_model([0.6, 0.4], DENSE, [1e8, 1e8 + 1.5], [0.7, 1.3]), 1e8 + np.array([0.1, 1.7, -0.4, 2.2])),
    "tiny-probabilities": (
        HMM([1, 1e-300], [[1, 1e-300], [1e-300, 1]], Categorical([[1, 1e-300, 0], [1e-300, 0.5, 0.5]])),
        [0, 1, 0, 0, 2, 1, 0],
    ),
    "long-one-way": (
        HMM([1, 0, 0], THREE_ONE_WAY, Categorical([[0.9, 0.1], [0.5, 0.5], [0.1, 0.9]])),
        [1] * 1500 + [0] * 3000,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_hard_cases(name):
    assert_exact(*CASES[name])


def test_the_case_that_scaled_recursions_get_wrong():
    model, sequence = CASES["mass-recovers"]
    assert model.viterbi(sequence).path.tolist() == [0] * 6
    assert_close(model.log_likelihood(sequence), -900 - 5 * math.log(2) - 3 * math.log(2 * math.pi))


def test_100_000_steps():
    model, period = random_model("categorical", size=2), [0, 3, 1, 1, 2]
    steps = [exact(model.transition) * row for row in exact_densities(model.emission, period)]
    cycle = np.linalg.matrix_power(steps[0] @ steps[1] @ steps[2] @ steps[3] @ steps[4], 20_000)
    likelihood = (exact(model.start) * exact(model.emission.probs[:, 2]) @ cycle).sum()
    sequence = [2, *period * 20_000]
    assert_close(model.log_likelihood(sequence), likelihood.ln(), rtol=1e-14)
    assert_close(model.posteriors(sequence).sum(axis=1), np.ones(100_001), rtol=1e-13)
    assert_close(model.expected_transitions(sequence).sum(), 100_000, rtol=1e-13)
    best = model.viterbi(sequence)
    assert_close(best.log_probability, model.path_log_probability(sequence, best.path), rtol=1e-14)


@pytest.mark.parametrize("family", [f"{name}-{kind}" for name in ("gaussian", "mixture") for kind in COVARIANCE_TYPES])
def test_moving_the_data_to_1e8_changes_nothing(family):
    def on_a_grid(values):  # So that adding 1e8 is exact.
        return np.round(values * 1024) / 1024

    model = random_model(family)
    x, means = on_a_grid(model.sample(30_000, seed=0).observations), on_a_grid(model.emission.means)
    near, far = (HMM(model.start, model.transition, model.emission.replace(means=means + at)) for at in (0, 1e8))
    assert_close(far.log_likelihood(x + 1e8), near.log_likelihood(x), rtol=1e-14)
    assert_close(far.em_step([x + 1e8]).emission.covariances, near.em_step([x]).emission.covariances, rtol=1e-12)


def test_a_mean_that_starts_far_away_leaves_the_variance_its_digits():
    x = 1e8 + np.random.default_rng(0).normal(size=50)
    values = [Fraction(value) for value in x]
    variance = sum(value**2 for value in values) / 50 - (sum(values) / 50) ** 2
    assert_close(normal_model([1], [[1]], [0]).em_step([x]).emission.covariances, [[variance]], rtol=1e-14)


def log_factorial(n):
    """Stirling's series; at n near 1e6 the first term left out is 1e-33."""
    n = Decimal(n)
    return n * n.ln() - n + (TWO_PI * n).ln() / 2 + 1 / (12 * n) - 1 / (360 * n**3)


def test_densities_of_counts_near_a_million():
    k, rate = 1_000_700, Decimal("1000000.5")
    assert_close(Poisson([[rate]]).log_density([k]), [[k * rate.ln() - rate - log_factorial(k)]], rtol=1e-14)
    by_gamma = (k + 1) * Decimal(2).ln() + k * (rate / 2).ln() - rate - log_factorial(k)
    assert_close(Gamma([[k + 1]], [[2]]).log_density([float(rate / 2)]), [[by_gamma]], rtol=1e-14)
    counts, probs = [300_400, 699_900], [0.3, 0.7]
    by_counts = log_factorial(sum(counts)) + counts @ ln(exact(probs)) - sum(map(log_factorial, counts))
    assert_close(Multinomial([probs]).log_density([counts]), [[by_counts]], rtol=1e-13)


def test_a_poisson_rate_of_zero_emits_only_zeros():
    assert Poisson([[0.0]]).log_density([0, 1]).tolist() == [[0], [-np.inf]]


def test_the_gamma_shape_of_tight_data():
    x = 1e6 + np.array([-1.0, 0.25, 2.0])
    gap = (exact(x).sum() / 3).ln() - ln(exact(x)).sum() / 3
    # log a - digamma(a) = 1 / (2 a) + 1 / (12 a^2) + ..., and the next term is 1e-48 here.
    shape = (1 + (1 + 4 * gap / 3).sqrt()) / (4 * gap)
    assert_close(HMM([1], [[1]], Gamma([[1]], [[1]])).em_step([x]).emission.shapes, [[shape]], rtol=1e-13)


def test_a_starved_state_never_becomes_nan():
    model = normal_model([0.5, 0.5], DENSE, [0, 100])
    trained = model.fit([[0, 1, 2]], 2, None).model.emission
    assert_close(np.hstack([trained.means, trained.covariances]), [[1, 2 / 3], [100, 1]])


def test_identical_components_keep_their_weights_at_an_outlier():
    model = HMM([1], [[1]], GaussianMixture([[0.3, 0.7]], [[[0], [0]]], [[[1], [1]]]))
    assert_close(model.em_step([[0, 1e9, 1]]).emission.weights, [[0.3, 0.7]])


@pytest.mark.parametrize(
    ("emission", "outlier", "odds"),
    [
        # Given the first feature, the second is N(mean + 0.5 x, 0.75), with means 0 and 1.
        (Gaussian([[0, 0], [0, 1]], [[1, 0.5], [0.5, 1]], "tied"), [1e9, 5e8 + 2], math.exp(2)),
        (GaussianMixture([[1], [1]], [[[0, 0]], [[0, 1]]], [[1], [1]], "spherical"), [1e9, 2], math.exp(1.5)),
        (Poisson([[3, 1], [3, 2]]), [1e12, 3], 8 / math.e),
    ],
)
def test_an_outlier_in_one_feature_leaves_the_other_its_say(emission, outlier, odds):
    model, expected = HMM([0.5, 0.5], DENSE, emission), [1 / (1 + odds), odds / (1 + odds)]
    assert_close([model.posteriors([outlier])[0], model.stream().update(outlier)], [expected, expected])


def test_a_correlation_of_nearly_one():
    variance, covariance, x = 0.7, 0.7 * (1 - 1e-8), [0.3, 0.3001]
    v, c, (a, b) = Decimal(variance), Decimal(covariance), exact(x)
    expected = -(v * a * a - 2 * c * a * b + v * b * b) / (v * v - c * c) / 2 - (v * v - c * c).ln() / 2 - TWO_PI.ln()
    emission = Gaussian([[0, 0]], [[variance, covariance], [covariance, variance]], "tied")
    assert_close(emission.log_density([x]), [[expected]], rtol=1e-12)
