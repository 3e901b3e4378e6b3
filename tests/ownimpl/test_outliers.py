"""Outliers of any size, in every family and algorithm, against the referee."""

import math
from itertools import product

import numpy as np
import pytest

import ownimpl
from crosscheck.referee.balls import log, to_floats, total
from crosscheck.referee.decoding import path_probability
from crosscheck.referee.gradient import gradient
from crosscheck.referee.rules import Rules
from crosscheck.referee.variational import variational_step
from ownimpl import (
    HMM,
    Batch,
    Belief,
    Emission,
    Exponential,
    Gamma,
    Gaussian,
    GaussianMixture,
    HigherOrderHMM,
    ImpossibleSequenceError,
    Multinomial,
    Poisson,
    SequenceClassifier,
)
from ownimpl.emissions import evidence
from tests.ownimpl.models import FAMILIES, random_model
from tests.ownimpl.oracle import assert_close, numeric_fields, rows
from tests.referee.plain import referee_of

FILL = 9.96921e36  # netCDF's
SIZES = [1e3, 1e6, 1e9, 1e20, FILL, 1e150, 1e200, 1e300]
UNBOUNDED = [family for family in FAMILIES if family not in ("categorical", "bernoulli")]
DENSE, STUCK = [[0.7, 0.3], [0.4, 0.6]], np.eye(2)


def close(found, expected):
    assert_close(found, expected, rtol=1e-10, atol=1e-290)


def asker(model, sequence, known=None):
    referee = referee_of(model.to_dict(), [sequence], known and [known])
    return lambda question: referee.ask(lambda problem: question(problem.lattices[0]))


def assert_ranked(ask, found, n):
    """No path that was left out, or put later, is more probable than one before it."""

    def excesses(lattice):
        to_floats(lattice.posteriors)  # Raises the precision until a zero can be told from a tiny ball.
        every = product(lattice.model.states, repeat=len(lattice.densities))
        left = {path: chance for path in every if not (chance := path_probability(lattice, path)).is_zero()}
        assert len(found) == min(n, len(left))
        scores, shortfalls = [], []
        for decoding in found:
            own = left.pop(tuple(decoding.path.tolist()))
            scores.append(log(own))
            shortfalls += [1 / (1 + own / other) for other in left.values()]
        return scores, shortfalls

    scores, shortfalls = ask(excesses)
    assert_close([decoding.log_probability for decoding in found], scores, rtol=1e-12)
    assert (shortfalls < 0.5 + 1e-9).all()


def assert_right_given(model, sequence, known):
    ask = asker(model, sequence, known)
    assert_close(model.log_likelihood(sequence, known_states=known), ask(lambda one: log(one.likelihood)), rtol=1e-12)
    close(model.posteriors(sequence, known_states=known), ask(lambda one: one.posteriors))
    assert_ranked(ask, [model.viterbi(sequence, known_states=known)], 1)


def assert_right(model, sequence):
    ask, steps = asker(model, sequence), range(len(sequence) - 1)
    assert_right_given(model, sequence, None)
    for method in ("backward", "enumerate"):
        assert_close(model.log_likelihood(sequence, method=method), ask(lambda one: log(one.likelihood)), rtol=1e-12)
    for found, table in ((model.log_alpha, lambda one: one.alpha), (model.log_beta, lambda one: one.beta)):
        close(found(sequence), ask(lambda one, table=table: [list(map(log, row)) for row in table(one)]))
    assert_ranked(ask, model.n_best(sequence, 6), 6)
    close(model.expected_transitions(sequence), ask(lambda one: one.expected_transitions))
    if steps:
        close(model.pair_posteriors(sequence), ask(lambda one: [one.pair_posteriors(t) for t in steps]))
    filtered, stream = ask(lambda one: one.filtered()), model.stream()
    close(model.filter(sequence), filtered)
    close([stream.update(step) for step in sequence], filtered)
    assert_close(stream.log_likelihood, ask(lambda one: log(total(one.alpha[-1]))), rtol=1e-12)
    close(model.fixed_lag(sequence, 2), ask(lambda one: one.fixed_lag(2)))
    close(model.forecast(sequence, 2), ask(lambda one: one.forecast(2)))
    drawn = np.eye(len(model.start))[model.sample_paths(sequence, 4000, seed=0)].mean(axis=0)
    assert_close(drawn, ask(lambda one: one.posteriors), atol=0.045)  # 5.7 standard errors


def assert_trains_right(model, sequences, frozen):
    def estimates(problem):
        return {name: tuple(new) for name, new in problem.em_step(Rules(frozenset(frozen))).items()}

    trained = model.em_step(sequences, frozen=frozen)
    for name, (value, mass, *_) in referee_of(model.to_dict(), sequences).ask(estimates).items():
        found = numeric_fields(trained.to_dict())[name]
        used = np.broadcast_to(mass > 1e-200, value.shape)
        if name not in frozen:
            close(found[used], value[used])


def test_a_fill_value_goes_to_the_nearer_mean():
    model = HMM([0.7, 0.3], DENSE, Gaussian([[0.3], [1.1]], [[1.7], [1.7]]))
    assert model.posteriors([FILL]).tolist() == [[0, 1]]
    assert model.posteriors([-FILL]).tolist() == [[1, 0]]


def two_normals(transition, means=(0.3, 1.1), start=(0.7, 0.3)):
    return HMM(start, transition, Gaussian(np.reshape(means, (2, -1)), [1.7, 1.7], "spherical"))


# The last state is the best at an outlier in the first feature, on which the other two agree.
WIDE_LAST = Gaussian([[0.1, 0], [0.1, 1.5], [0, 0.7]], [[0.7, 1], [0.7, 2], [9, 1]])
APART = [[0.7, 0.3, 0], [0.4, 0.6, 0], [0, 0, 1]]
SITUATIONS = {
    "alone": lambda x: (two_normals(DENSE), [0.2, x, 0.7, -x]),
    "shared-feature": lambda x: (two_normals(DENSE, [[0.1, 0], [0.1, 1.5]]), [[0, 0.2], [x, 0.9], [0, 1]]),
    "opposite-outliers": lambda x: (two_normals(STUCK), [0.3, x, 0.2, -x, 0.9]),
    "pairs-of-two-sizes": lambda x: (two_normals(STUCK), [x**0.5, x, -(x**0.5), 0.4, -x]),
    "opposite-features": lambda x: (two_normals(DENSE, [[0, 0, 0], [1, 1, 1]]), [[x, -x, 0.3], [0, 1, 0]]),
    "zero-start": lambda x: (HMM([0.6, 0.4, 0], APART, WIDE_LAST), [[0, 0], [x, 0.9], [0, 1]]),
    "dead-end": lambda x: (
        HMM([0.5, 0.3, 0.2], np.multiply(APART, [[0.9], [0.8], [1]]), WIDE_LAST, end=[0.1, 0.2, 0]),
        [[0, 0], [x, 0.9], [0, 1]],
    ),
    "certain-to-end": lambda x: (
        HMM([0.5, 0.3, 0.2], [[0.5, 0.3, 0.1], [0.2, 0.4, 0.2], [0, 0, 0]], WIDE_LAST, end=[0.1, 0.2, 1]),
        [[0, 0], [x, 0.9]],
    ),
    "later-evidence": lambda x: (
        HMM([0.5, 0.3, 0.2], APART, Poisson([[3, 1, 2], [3, 2, 2], [9, 1, 0]])),
        [[2, 1, 0], [x, 3, 0], [4, 0, 1]],
    ),
    "shared-rate": lambda x: (HMM([0.7, 0.3], DENSE, Exponential([[0.3, 1], [0.3, 2]])), [[x, 0.4], [1, 1]]),
    "rates-that-trade-places": lambda x: (
        HMM([0.7, 0.3], STUCK, Gamma([[2, 3], [2.5, 3]], [[0.3, 1.1], [1.1, 0.3]])),
        [[x, 0.4], [1.3, x]],
    ),
    "counts-that-trade-places": lambda x: (
        HMM([0.7, 0.3], STUCK, Multinomial([[0.1, 0.6, 0.2, 0.1], [0.6, 0.1, 0.05, 0.25]])),
        [[x, 0, 1, 0], [0, x, 2, 1]],
    ),
    "counts-in-proportion": lambda x: (
        HMM([0.7, 0.3], DENSE, Multinomial([[0.3, 0.3, 0.4], [0.3, 0.3, 0.4]])),
        [[3 * x, 3 * x, 4 * x]],
    ),
    "huge-shapes": lambda x: (HMM([0.7, 0.3], DENSE, Gamma([[x, 1], [x, 2]], [[x / 3, 1]] * 2)), [[3, 0.4]]),
    "tiny-variance": lambda x: (
        HMM([0.7, 0.3], DENSE, Gaussian([[0, 0], [0, 1]], [[1 / x, 1], [1 / x, 2]])),
        [[3, 0.4], [0, 2]],
    ),
    "shared-component": lambda x: (
        HMM([0.7, 0.3], DENSE, GaussianMixture([[0.2, 0.8], [0.6, 0.4]], [[[0], [1]], [[0], [5]]], [[[4], [1]]] * 2)),
        [0.3, x, 2],
    ),
}


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("situation", SITUATIONS)
def test_every_algorithm(situation, size):
    assert_right(*SITUATIONS[situation](size))


@pytest.mark.parametrize("size", SIZES)
def test_known_states_rule_out_the_best_state(size):
    model = HMM([0.5, 0.3, 0.2], np.full((3, 3), 1 / 3), WIDE_LAST)
    assert_right_given(model, [[0, 0], [size, 0.9], [0, 1]], [None, [0, 1], None])


def random_case(family, seed):
    """Some states share some parameters, some moves are impossible, and outliers come alone or in opposite pairs."""
    rng = np.random.default_rng(seed)
    model = random_model(family, seed=seed)
    changes = {}
    for name in model.emission.parameters:
        values = getattr(model.emission, name).copy()
        if name == "probs":
            values[1] = values[0, [0, 1, 3, 2]]
        elif name == "covariances" and model.emission.covariance_type != "diag" and family != "gaussian-tied":
            values[1] = values[0]
        elif name != "weights" and (name, family) != ("covariances", "gaussian-tied"):
            values[1 : rng.integers(2, 4), ..., 0] = values[0, ..., 0]
        changes[name] = values
    emission = model.emission.replace(**changes)
    allowed = np.eye(3) + (rng.random((3, 3)) < rng.choice([0, 0.4, 1]))
    start = rows(model.start * (rng.random(3) < [1, 0.8, 0.5]))
    sequence = emission.sample(rng.integers(3, size=4), rng).astype(float)
    for _ in range(rng.integers(1, 3)):
        size = float(round(10 ** rng.uniform(2, rng.choice([20, 308]))))
        feature, (t, other) = rng.choice(2, p=[0.8, 0.2]), rng.permutation(4)[:2]
        sequence[t, feature] = size
        if family.startswith(("gaussian", "mixture", "student_t")) and rng.random() < 0.5:
            sequence[other, feature] = -size
    steps = sequence.tolist()
    if family != "multinomial" and rng.random() < 0.3:
        steps[rng.integers(4)][1] = None
    return HMM(start, rows(model.transition * allowed), emission), steps


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("family", UNBOUNDED)
def test_every_family(family, seed):
    model, sequence = random_case(family, seed)
    assert_right(model, sequence)
    assert_right_given(model, sequence, [[0, 1], None, [0, 1], [0, 2]])
    whole = [step if None not in step else None for step in sequence]
    assert_trains_right(model, [whole, whole[:2]], list(model.emission.tables()))


@pytest.mark.parametrize("size", [1e9, FILL, 1e150])
@pytest.mark.parametrize("situation", ["shared-feature", "zero-start", "later-evidence", "shared-rate"])
def test_a_step_of_training(situation, size):
    model, sequence = SITUATIONS[situation](size)
    assert_trains_right(model, [sequence, sequence[::2]], [])


@pytest.mark.parametrize("size", SIZES)
def test_the_components_of_a_state_that_is_far_behind(size):
    means = [[[0.1, 0], [0.1, 1.5]], [[0, 0], [0, 1]]]
    model = HMM([1, 0], STUCK, GaussianMixture([[0.3, 0.7], [0.5, 0.5]], means, [[0.7, 0.7], [9, 9]], "spherical"))
    assert_trains_right(model, [[[size, 0.9], [0, 0.2]]], ["means", "covariances"])


@pytest.mark.parametrize("size", [1e9, FILL])
@pytest.mark.parametrize(
    "emission",
    [
        Poisson([[3, 0], [3, 2]]),
        Multinomial([[0.5, 0, 0.5], [0.5, 0.2, 0.3]]),
        GaussianMixture([[1, 0], [0.4, 0.6]], [[[0, 0], [0, 1]], [[0, 2], [0, 3]]], np.ones((2, 2)), "spherical"),
    ],
)
def test_the_gradient_at_zero_parameters(emission, size):
    model = HMM([0.7, 0.3], [[0.6, 0.4], [0, 1]], emission)
    sequence = np.array([[2, 0, 1], [size, 1, 0], [1, 0, 1]])[:, : 2 + isinstance(emission, Multinomial)].tolist()
    found, expected = model.gradient([sequence]), referee_of(model.to_dict(), [sequence]).ask(gradient)
    for name in ("start", "transition", next(iter(emission.parameters))):
        close((found | found["emission"])[name], expected[name])


@pytest.mark.parametrize("size", [1e9, FILL, 1e200])
def test_outliers_among_other_sequences_and_across_blocks(size, monkeypatch):
    monkeypatch.setattr(evidence, "BLOCK_CELLS", 16)
    model, calm = two_normals(STUCK), [0.2, 0.9]
    sequences = [calm, [size, *calm * 10, -size], calm, [-size, size], [size, 0.1], calm]
    truths = [asker(model, sequence)(lambda one: one.posteriors) for sequence in sequences]
    close(np.vstack(model.posteriors(Batch(sequences))), np.vstack(truths))
    assert [best.path[0] for best in model.viterbi(Batch(sequences))] == [truth[0].argmax() for truth in truths]
    second_order = HigherOrderHMM(model.start, [STUCK, [STUCK, STUCK]], model.emission)
    close(np.vstack(second_order.posteriors(Batch(sequences))), np.vstack(truths))


def test_only_the_steps_that_are_in_doubt_are_worked_out_in_decimals(monkeypatch):
    asked, exact_densities = [], Gaussian.exact_densities
    monkeypatch.setattr(
        Gaussian, "exact_densities", lambda self, rows: asked.extend(rows) or exact_densities(self, rows)
    )
    model = two_normals([[0.9, 0.1], [0, 1]], [[0, 0], [1000, 0.5]], start=[1, 0])
    # The chain cannot follow the second step. The one halfway between the means could be in either state.
    sequence = [[0, 0], [1000, 0], *[[0, 0]] * 50, [500, 0.7], *[[1000, 0]] * 50]
    close(model.posteriors(sequence), asker(model, sequence)(lambda one: one.posteriors))
    assert model.viterbi(sequence).path.tolist() == [0] * 52 + [1] * 51
    assert {tuple(row) for row in asked} == {(500, 0.7)}


def test_a_best_path_with_no_share_of_the_posterior():
    # States 0 and 1 together have 3,500 nats more than state 2, but each path through them has less.
    transition = [[0.5, 0.5, 0, 0], [0.5, 0.5, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    sequence = [[-1e5, -1e5, -1e5, 0], *[[0, 0, -0.5, -1e4]] * 7000]
    model = HMM([0.25] * 4, transition, Table())
    assert set(model.viterbi(sequence).path.tolist()) == {2}
    close(model.posteriors(sequence)[-1], [0.5, 0.5, 0, 0])


def test_a_variational_move_too_unlikely_for_a_float():
    # Only the outlier forces the move from 0 to 1, whose expected log is about -1e4.
    emission = {"means": [[0], [1e4]], "mean_weights": [1, 1], "dofs": [3, 3], "scatters": [[[3]], [[3]]]}
    belief = {"start": [1, 1e-9], "transition": [[1, 1e-4], [1e-9, 1]], **emission}
    sequences = [[[0], [1e4], [1e4]]]
    referee = referee_of(two_normals(DENSE).to_dict(), sequences)
    expected = referee.ask(lambda problem: variational_step(problem, belief, belief))["transition"]
    close(ownimpl.variational_step(Belief(**belief), Belief(**belief), sequences).posterior.transition, expected)


@pytest.mark.parametrize("size", [1e9, 1e200])
def test_a_long_stream_keeps_the_digits_of_a_state_that_was_far_behind(size):
    model = HMM([0.7, 0.3], STUCK, Gaussian([[-size, 0], [size, 0.01]], np.ones((2, 2))))
    sequence = [[size, 0.3], *[[None, 0.2], None] * 300, [-size, 0.9], [None, 0.4]]
    stream = model.stream()
    close([stream.update(step) for step in sequence], asker(model, sequence)(lambda one: one.filtered()))


@pytest.mark.parametrize("before", [0, 1, 2])
def test_an_impossible_observation_leaves_a_stream_with_outliers_as_it_was(before):
    model = HMM([0.7, 0.3], STUCK, Poisson([[3, 1, 0], [1, 3, 0]]))
    sequence, stream = [[1e30, 1, 0], [2, 0, 0], [0, 1e30, 0]], model.stream()
    for t, step in enumerate(sequence):
        if t == before:
            with pytest.raises(ImpossibleSequenceError, match=f"step {t}"):
                stream.update([1e20, 0, 1])
        last = stream.update(step)
    close(last, asker(model, sequence)(lambda one: one.filtered())[-1])
    close(stream.log_likelihood, asker(model, sequence)(lambda one: log(one.likelihood)))


class Table(Emission):
    """The observations are the log densities."""

    sample = refit = None

    def log_density(self, values):
        return values


def test_the_floats_of_your_own_family_cancel_exactly():
    logs = [[0, -1e300], [-1e150, 0], [0, -1e30], [-1, -2], [-1e300, 0], [0, -1e150], [-1e30, 0]]
    close(HMM([0.5, 0.5], STUCK, Table()).posteriors(logs)[0], [math.e / (1 + math.e), 1 / (1 + math.e)])


@pytest.mark.parametrize("size", SIZES)
def test_a_classifier_whose_models_share_the_wild_feature(size):
    models = [HMM([1], [[1]], Gaussian([[0.1, mean]], [[0.7, 1]])) for mean in (0, 1)]
    odds = math.exp(2 - 0.5)  # N(2; 1, 1) / N(2; 0, 1)
    close(np.exp(SequenceClassifier(models).log_posteriors([[[size, 2]]])), [[1 / (1 + odds), odds / (1 + odds)]])


@pytest.mark.parametrize("size", SIZES)
def test_an_outlier_does_not_end_a_fit(size):
    model = two_normals(DENSE, [[0.1, 0], [0.1, 1.5]])
    calm = model.sample(40, seed=0).observations
    wild = calm.copy()
    wild[7, 0] = size  # Both states give it the same density, so it says nothing.
    expected, found = (model.fit([x], 500, frozen=["emission"]) for x in (calm, wild))
    assert found.converged
    assert len(found.history) == len(expected.history) > 10
