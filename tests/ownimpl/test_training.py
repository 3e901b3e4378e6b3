"""One step of each maximum-likelihood method against counts from enumeration."""

import numpy as np
import pytest
from scipy import optimize, special, stats

from ownimpl import (
    HMM,
    Batch,
    Categorical,
    CollapseError,
    Emission,
    Exponential,
    Gamma,
    Gaussian,
    GaussianMixture,
    Priors,
    UnsupportedError,
    fit_from_paths,
)
from ownimpl.emissions import evidence
from tests.ownimpl import oracle
from tests.ownimpl.models import (
    COVARIANCE_TYPES,
    FAMILIES,
    random_model,
    random_sequences,
    takes_partial_rows,
    with_gaps,
)
from tests.ownimpl.oracle import assert_close, assert_same_model, numeric_fields, rows


def averages(cells, gamma):
    return gamma.T @ np.nan_to_num(cells) / (gamma.T @ ~np.isnan(cells))


def normal_step(x, gamma, kind, means=None, m0=0.0, kappa=0.0, psi=0.0, nu=0.0):
    mass = gamma.T @ ~np.isnan(x)
    means = (kappa * m0 + gamma.T @ np.nan_to_num(x)) / (kappa + mass) if means is None else np.array(means)
    apart = np.nan_to_num(x[:, None] - means)
    scatter = np.einsum("tk,tkd,tke->kde", gamma, apart, apart) + kappa * np.einsum(
        "kd,ke->kde", means - m0, means - m0
    )
    squares, prior = np.einsum("kdd->kd", scatter) + psi, psi * np.eye(x.shape[1])
    covariances = {
        "spherical": squares.sum(axis=1) / (mass + nu).sum(axis=1),
        "diag": squares / (mass + nu),
        "full": (scatter + prior) / (mass + nu)[:, :, None],
        "tied": (scatter.sum(axis=0) + prior) / (mass[:, 0].sum() + nu),
    }
    return {"means": means, "covariances": covariances[kind]}


def mixture_step(e, x, gamma):
    divided = [gamma[:, [k]] * rows(np.array([oracle.component_densities(e, k, row) for row in x])) for k in range(3)]
    steps = [normal_step(x, weights, e["covariance_type"]) for weights in divided]
    return {"weights": rows(np.sum(divided, axis=1)), **{name: [step[name] for step in steps] for name in steps[0]}}


def solve(equation, targets):
    return np.vectorize(lambda target: optimize.brentq(lambda a: equation(a) - target, 1e-3, 1e4, xtol=1e-15))(targets)


def gamma_step(e, x, gamma):
    shapes = solve(lambda a: np.log(a) - special.digamma(a), np.log(averages(x, gamma)) - averages(np.log(x), gamma))
    return {"shapes": shapes, "rates": shapes / averages(x, gamma)}


def lognormal_step(e, x, gamma):
    of_logs = normal_step(np.log(x), gamma, "diag")
    return {"log_means": of_logs["means"], "log_variances": of_logs["covariances"]}


M_STEPS = {
    "categorical": lambda e, x, gamma: {"probs": rows(gamma.T @ (x == np.arange(4)))},
    "multinomial": lambda e, x, gamma: {"probs": rows(gamma.T @ x)},
    "poisson": lambda e, x, gamma: {"rates": averages(x, gamma)},
    "bernoulli": lambda e, x, gamma: {"probs": averages(x, gamma)},
    "exponential": lambda e, x, gamma: {"rates": 1 / averages(x, gamma)},
    "gamma": gamma_step,
    "lognormal": lognormal_step,
    "gaussian": lambda e, x, gamma: normal_step(x, gamma, e["covariance_type"]),
    "gaussian_mixture": mixture_step,
}


# The other steps are judged by the referee, in test_trained_parameters.py.
WITH_FORMULAS = [family for family in FAMILIES if random_model(family).emission.family in M_STEPS]


def expected_step(model, sequences, **options):
    fields, x = model.to_dict(), oracle.stacked(sequences)
    start, exits, gamma = oracle.counts(fields, sequences, **options)
    seen = ~np.isnan(x).all(axis=1)
    emission = M_STEPS[fields["emission"]["family"]](fields["emission"], x[seen], gamma[seen])
    ending = {"end": rows(exits)[:, 3]} if "end" in fields else {}
    return {"start": rows(start), "transition": rows(exits)[:, :3], **ending, "emission": emission}


@pytest.mark.parametrize("family", WITH_FORMULAS)
def test_em_step(family):
    model = random_model(family)
    sequences = random_sequences(model)
    assert_same_model(model.em_step(sequences), expected_step(model, sequences))


@pytest.mark.parametrize("family", WITH_FORMULAS)
def test_em_step_with_end_gaps_weights_and_known_states(family):
    model = random_model(family, end=True)
    is_partial = takes_partial_rows(family) and not family.endswith(("full", "tied"))
    sequences, weights = with_gaps(random_sequences(model), is_partial), [0.5, 2, 3, 0]
    known, mask = [None, [2], [None, [0, 1], None, None], None], np.ones((4, 3))
    mask[1, 2] = 0
    expected = expected_step(model, sequences, weights=weights, allowed=[1, np.eye(3)[[2]], mask, 1])
    assert_same_model(model.em_step(sequences, weights, known), expected)


@pytest.mark.parametrize("family", FAMILIES)
def test_frozen_parameters_are_bit_identical(family):
    model = random_model(family, end=True)
    sequences, old = random_sequences(model, (30, 20)), numeric_fields(model.to_dict())
    groups = {"transition": ("transition", "end"), "emission": model.emission.tables()}
    for frozen in ("start", "transition", "emission", *model.emission.tables()):
        fit = model.fit(sequences, 2, None, frozen=[frozen], weights=[1, 2.5])
        unchanged = {
            name for name, new in numeric_fields(fit.model.to_dict()).items() if np.array_equal(new, old[name])
        }
        assert unchanged == set(groups.get(frozen, [frozen]))
        assert fit.history[0] < fit.history[1] < fit.history[2]


@pytest.mark.parametrize("kind", COVARIANCE_TYPES)
def test_gaussian_priors_frozen_means_and_floor(kind):
    model = random_model(f"gaussian-{kind}")
    sequences = random_sequences(model)
    x, gamma = oracle.stacked(sequences), oracle.counts(model.to_dict(), sequences)[2]
    priors = Priors(mean=[1.0, -2.0], mean_weight=1.5, scatter=0.7, scatter_weight=2.0)
    for frozen, means in (((), None), (["means"], model.emission.means)):
        found = model.em_step(sequences, priors=priors, frozen=frozen).emission
        expected = normal_step(x, gamma, kind, means, np.array([1.0, -2.0]), 1.5, 0.7, 2.0)
        assert_close(found.means, expected["means"])
        assert_close(found.covariances, expected["covariances"])
    plain = normal_step(x, gamma, kind)["covariances"]
    spectrum, axes = np.linalg.eigh(plain) if kind in ("full", "tied") else (plain, None)
    clipped = np.maximum(spectrum, spectrum.mean())
    expected = clipped if axes is None else axes * clipped[..., None, :] @ axes.swapaxes(-1, -2)
    assert_close(model.em_step(sequences, variance_floor=spectrum.mean()).emission.covariances, expected)


def test_dirichlet_priors_add_counts_and_keep_structural_zeros():
    model = HMM([1, 0], [[0.5, 0.5], [0, 0.6]], Categorical([[0.7, 0.3], [0.2, 0.8]]), end=[0, 0.4])
    sequences = [[0, 1, 1, 0], [0, 1]]
    _, exits, gamma = oracle.counts(model.to_dict(), sequences)
    found = model.em_step(sequences, priors=Priors(start=4, transition=2.5, probs=[1, 3]))
    assert found.start.tolist() == [1, 0]
    assert_close(np.column_stack([found.transition, found.end]), rows(exits + 1.5 * np.array([[1, 1, 0], [0, 1, 1]])))
    assert_close(found.emission.probs, rows(gamma.T @ (oracle.stacked(sequences) == [0, 1]) + [0, 2]))


def test_gamma_with_one_parameter_frozen():
    model = random_model("gamma")
    sequences, old = random_sequences(model), model.emission
    x, gamma = oracle.stacked(sequences), oracle.counts(model.to_dict(), sequences)[2]
    assert_close(model.em_step(sequences, frozen=["shapes"]).emission.rates, old.shapes / averages(x, gamma))
    expected = solve(special.digamma, np.log(old.rates) + averages(np.log(x), gamma))
    assert_close(model.em_step(sequences, frozen=["rates"]).emission.shapes, expected)


@pytest.mark.parametrize("family", [family for family in FAMILIES if family != "gaussian-tied"])
def test_a_state_with_no_mass_keeps_its_parameters(family):
    model = HMM([1, 0], [[1, 0], [0.3, 0.7]], random_model(family, size=2).emission)
    trained = model.em_step(random_sequences(model, [30]))
    for name, old in numeric_fields(model.to_dict()).items():
        assert np.array_equal(numeric_fields(trained.to_dict())[name][1], old[1])


def test_a_component_with_no_weight_keeps_its_parameters():
    model = HMM([1], [[1]], GaussianMixture([[1, 0]], [[[0], [9]]], [[[3], [5]]]))
    expected = {"weights": [[1, 0]], "means": [[[2], [9]]], "covariances": [[[1], [5]]]}
    assert_same_model(model.em_step([[1, 3]]), {"start": [1], "transition": [[1]], "emission": expected})


@pytest.mark.parametrize(
    ("emission", "sequence", "option"),
    [
        (Gaussian([[0.0]], [[1.0]]), [0.1] * 7, "variance_floor"),
        (Gaussian([[0.0, 0.0]], [np.eye(2)], "full"), [[0.1, 0.3], [0.2, 0.6], [0.7, 2.1]], "variance_floor"),
        (Exponential([[1.0]]), [0, 0], "variance_floor"),
        (Gamma([[1.0]], [[1.0]]), [0.1] * 7, "variance_floor"),
    ],
)
def test_a_collapse_names_the_state_and_the_remedy(emission, sequence, option):
    with pytest.raises(CollapseError, match=f"state 0.*{option}"):
        HMM([1], [[1]], emission).em_step([sequence])


def test_history_and_stopping():
    model = random_model("categorical")
    sequences = random_sequences(model)
    fit = model.fit(sequences, max_steps=2, tol=None)
    visited = [model, model.em_step(sequences), fit.model]
    assert_same_model(fit.model, expected_step(visited[1], sequences))
    scores = [sum(np.log(oracle.Enumeration(m.to_dict(), one).likelihood) for one in sequences) for m in visited]
    assert_close(fit.history, scores)
    assert not fit.converged
    assert model.fit(sequences, max_steps=2000).converged


def test_supervised_counting():
    sequences, paths = [["x", "y", "x"], ["y"]], [["a", "a", "b"], ["a"]]
    smoothed = fit_from_paths(sequences, paths, end=True, pseudocount=1)
    expected = {"start": [3 / 4, 1 / 4], "transition": [[2 / 6, 2 / 6], [1 / 4, 1 / 4]], "end": [2 / 6, 2 / 4]}
    assert_same_model(smoothed, expected | {"emission": {"probs": [[2 / 5, 3 / 5], [2 / 3, 1 / 3]]}})
    old = HMM([0.5, 0.5], [[1, 0], [0.2, 0.8]], smoothed.emission, states=["a", "b"])
    assert_close(old.supervised(sequences, paths).transition, [[0.5, 0.5], [0.2, 0.8]])


@pytest.mark.parametrize("family", ["categorical", "poisson"])
def test_viterbi_training_counts_along_the_best_paths(family):
    model = random_model(family, end=True)
    sequences = random_sequences(model)
    joints = [oracle.Enumeration(model.to_dict(), one).joint for one in sequences]
    paths = [max(joint, key=joint.get) for joint in joints]
    assert_same_model(model.viterbi_step(sequences, 0.5), model.supervised(sequences, paths, 0.5))
    fit = model.fit_viterbi(sequences)
    assert_close(fit.history[0], sum(np.log(max(joint.values())) for joint in joints))
    assert fit.converged
    assert min(np.diff(fit.history)) >= 0


class OwnExponential(Emission):
    def __init__(self, rates):
        self.rates = np.asarray(rates)

    def log_density(self, values):
        return stats.expon.logpdf(values[:, None], scale=1 / self.rates).sum(axis=2)

    def sample(self, states, rng):
        return rng.exponential(1 / self.rates[states])

    def refit(self, values, weights):
        return OwnExponential(weights.sum(axis=0)[:, None] / (weights.T @ values))


def test_a_family_of_three_methods():
    built_in = random_model("exponential")
    model = HMM(built_in.start, built_in.transition, OwnExponential(built_in.emission.rates))
    sequences = with_gaps(random_sequences(model), partial=False)
    assert_close(model.em_step(sequences).emission.rates, expected_step(built_in, sequences)["emission"]["rates"])
    assert model.sample(4, seed=0).observations.shape == (4, 2)
    for call in (model.to_dict, lambda: model.gradient(sequences), lambda: model.log_likelihood([[1, None]])):
        with pytest.raises(UnsupportedError, match="not supported for OwnExponential"):
            call()


@pytest.mark.parametrize(
    ("family", "partial", "options"),
    [
        ("multinomial", True, {}),
        ("poisson", False, {"priors": Priors(probs=2)}),
        ("categorical", False, {"priors": Priors(scatter=1)}),
        ("poisson", False, {"variance_floor": 0.1}),
    ],
)
def test_unsupported_combinations_say_so(family, partial, options):
    model = random_model(family)
    with pytest.raises(UnsupportedError, match="not supported"):
        model.em_step([[[1, None, 2, 2]]] if partial else random_sequences(model), **options)


@pytest.mark.parametrize("scale", [2.0**-60, 2.0**60])
def test_the_scale_of_the_weights_does_not_change_when_a_fit_stops(scale):
    model = random_model("poisson")
    sequences, weights = random_sequences(model), np.array([1, 0, 2, 0.5])
    expected, found = (model.fit(sequences, 2000, weights=weights * factor) for factor in (1, scale))
    assert found.converged
    assert len(found.history) == len(expected.history) > 10


def test_the_gamma_density_at_zero():
    emission = Gamma([[1], [2.5]], [[3], [2]])
    assert_close(emission.log_density([0, 1]), stats.gamma.logpdf([[0], [1]], [1, 2.5], scale=[1 / 3, 1 / 2]))
    model = HMM([0.5, 0.5], np.eye(2), emission)
    assert_close(model.em_step([[0, 1, 5]], frozen=["shapes"]).emission.rates, [[1 / 2], [2]])
    assert_close(model.log_likelihood([0, 1e200]), -3e200)
    assert model.gradient([[0, 1]])["emission"]["shapes"].tolist() == [[-np.inf], [0]]
    with pytest.raises(CollapseError, match=r"include a 0.*zero_inflated"):
        model.em_step([[0, 1, 5]])


def test_a_gamma_rate_beyond_the_largest_float_is_a_collapse():
    with pytest.raises(CollapseError, match="all but 0"):
        HMM([1], [[1]], Gamma([[1e9]], [[1]])).em_step([[1e-300, 2e-300]], frozen=["shapes"])


class Autoregressive(Emission):
    sample = None

    def __init__(self, slopes, lag=1):
        self.slopes, self.lag = np.asarray(slopes), lag

    def log_density(self, values):
        return stats.norm.logpdf(values[:, None], np.r_[np.zeros(self.lag), values][: len(values), None] * self.slopes)

    def refit(self, values, weights):
        return Autoregressive((values[1:] * values[:-1]) @ weights[1:] / (values[:-1] ** 2 @ weights[1:]))


def autoregressive(slopes=(0.9, -0.5), lag=1):
    return HMM([0.6, 0.4], [[0.7, 0.3], [0.4, 0.6]], Autoregressive(slopes, lag))


@pytest.mark.parametrize("block", [4, 1000])
def test_a_family_that_reads_the_previous_row_sees_one_whole_sequence_at_a_time(block, monkeypatch):
    monkeypatch.setattr(evidence, "BLOCK_CELLS", block)
    model, sequences = autoregressive(), [np.array([0.5, 2, 1, -1, 3]), np.array([1.0]), np.array([-2, 0.3])]
    chain = {"start": model.start, "transition": model.transition}
    truths = [oracle.Enumeration(chain, None, table=np.exp(model.emission.log_density(one))) for one in sequences]
    assert_close(np.exp(model.log_likelihood(Batch(sequences))), [truth.likelihood for truth in truths])
    assert_close(np.vstack(model.posteriors(Batch(sequences))), np.vstack([truth.posteriors() for truth in truths]))
    refitted = model.emission.refit(sequences[0], truths[0].posteriors())
    assert_close(model.em_step(sequences[:1]).emission.slopes, refitted.slopes)


@pytest.mark.parametrize(("slopes", "lag"), [((0.9, -0.5), 1), ((1e-7, 2e-7), 1), ((0.9, -0.5), 365)])
def test_however_rarely_weakly_or_far_back_it_reads(slopes, lag):
    model, sequences = autoregressive(slopes, lag), [np.r_[np.zeros(1000), 3], np.r_[1.5, np.zeros(900)]]
    assert_close(model.log_likelihood(Batch(sequences)), [model.log_likelihood(one) for one in sequences], rtol=1e-14)


@pytest.mark.parametrize(
    "call",
    [
        lambda: autoregressive().log_likelihood([1, None, 2]),
        lambda: autoregressive().em_step([[1, 2, 3], [4, 6]]),
        lambda: autoregressive([0, 0]).em_step([[1, 2, 3], [4, 6]]),
        lambda: autoregressive().supervised([[1, 2, 3], [4, 6]], [[0, 1, 0], [0, 1]]),
        lambda: list(map(autoregressive().stream().update, [1, 2])),
        lambda: list(map(autoregressive(lag=365).stream().update, range(366))),
        lambda: autoregressive(lag=365).em_step([np.arange(300), np.arange(300)]),
        lambda: autoregressive().em_step([np.r_[np.zeros(1000), 3], np.r_[1.5, np.zeros(900)]]),
        lambda: autoregressive().forecast_log_density([1], [2], 1),
    ],
)
def test_it_is_refused_where_the_previous_row_is_not_the_previous_step(call):
    with pytest.raises(UnsupportedError, match="reads other rows"):
        call()


def test_your_own_family_does_not_take_a_table_for_many_short_sequences():
    with pytest.raises(ValueError, match="could be one sequence or many"):
        autoregressive().fit(np.ones((40, 3)))
