"""Every inference method against enumeration."""

from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from ownimpl import HMM, Batch, Categorical, ImpossibleSequenceError, banded, left_to_right
from ownimpl.inference import fixed_lag
from tests.ownimpl.models import FAMILIES, random_model, random_sequences, takes_partial_rows, with_gaps
from tests.ownimpl.oracle import Enumeration, assert_close, densities, rows


def assert_matches_enumeration(model, sequence):
    truth = Enumeration(model.to_dict(), sequence)
    for method in ("forward", "backward", "enumerate"):
        assert_close(np.exp(model.log_likelihood(sequence, method=method)), truth.likelihood, atol=0)
    if truth.likelihood == 0:
        for decode in (model.viterbi, model.posteriors, model.pair_posteriors, lambda one: model.em_step([one])):
            with pytest.raises(ImpossibleSequenceError):
                decode(sequence)
        return
    assert_close(model.posteriors(sequence), truth.posteriors(), atol=0)
    assert_close(model.pair_posteriors(sequence), truth.pairs(), atol=0)
    assert_close(model.expected_transitions(sequence), truth.pairs().sum(axis=0), atol=0)
    assert_close(
        np.exp(model.log_alpha(sequence) + model.log_beta(sequence)), truth.posteriors() * truth.likelihood, atol=0
    )
    ranked = sorted((joint for joint in truth.joint.values() if joint > 0), reverse=True)
    best, top = model.viterbi(sequence), model.n_best(sequence, 7)
    assert len({tuple(found.path) for found in top}) == len(ranked[:7])
    for found, joint in zip([best, *top], [ranked[0], *ranked], strict=False):
        assert_close([truth.joint[tuple(found.path)], np.exp(found.log_probability)], [joint, joint], atol=0)
        assert_close(model.path_log_probability(sequence, found.path), np.log(joint))
    decoded = model.posterior_decode(sequence).path
    assert_close(truth.posteriors()[range(len(sequence)), decoded], truth.posteriors().max(axis=1))


@pytest.mark.parametrize("end", [False, True])
@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_matches_enumeration(family, end):
    model = random_model(family, end=end)
    sequences = random_sequences(model, (4, 1))
    for sequence in [*sequences, with_gaps(sequences, takes_partial_rows(family))[0], [None, None]]:
        assert_matches_enumeration(model, sequence)


@st.composite
def awkward_cases(draw):
    """Small categorical models full of zeros, ties and tiny probabilities."""

    def distributions(count, width):
        row = st.lists(st.sampled_from([0, 0, 1e-25, 1, 1, 2, 7]), min_size=width, max_size=width).filter(any)
        return rows(np.array([draw(row) for _ in range(count)], dtype=float))

    size, end = draw(st.integers(1, 3)), draw(st.booleans())
    exits, emission = distributions(size, size + end), Categorical(distributions(size, 3))
    model = HMM(distributions(1, size)[0], exits[:, :size], emission, end=exits[:, -1] if end else None)
    return model, draw(st.lists(st.sampled_from([0, 1, 2, None]), min_size=1, max_size=5))


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(awkward_cases())
def test_awkward_models_match_enumeration(case):
    assert_matches_enumeration(*case)


@pytest.mark.parametrize("end", [False, True])
def test_online_methods_see_only_a_prefix_and_no_end(end, monkeypatch):
    monkeypatch.setattr(fixed_lag, "_BLOCK_CELLS", 18)  # Two steps a block, so that windows cross blocks.
    model = random_model("poisson", end=end)
    sequence = with_gaps(random_sequences(model, [6]), partial=True)[0]
    prefixes = [Enumeration(model.to_dict(), sequence[: t + 1], ended=False) for t in range(6)]
    filtered = [prefix.posteriors()[-1] for prefix in prefixes]
    assert_close(model.filter(sequence), filtered)
    assert_close(np.exp(model.log_alpha(sequence)), [p.posteriors()[-1] * p.likelihood for p in prefixes], atol=0)
    for lag in (0, 1, 2, 3, 4, 5, 10**30):
        assert_close(model.fixed_lag(sequence, lag), [prefixes[min(t + lag, 5)].posteriors()[t] for t in range(6)])
    stream = model.stream()
    for observation, row, prefix in zip(sequence, filtered, prefixes, strict=True):
        assert_close(stream.update(observation), row)
        assert_close(stream.log_likelihood, np.log(prefix.likelihood))
    ahead = np.array([rows(filtered[-1] @ np.linalg.matrix_power(model.transition, h)) for h in (1, 2, 3)])
    assert_close(model.forecast(sequence, 3), ahead)
    values = [[0, 3], [7, 1]]
    assert_close(model.forecast_log_density(sequence, values, 3), np.log(ahead @ densities(model.to_dict(), values).T))


def test_a_stream_survives_a_refused_observation():
    stream = HMM([1, 0], [[0.5, 0.5], [0, 1]], Categorical([[0.5, 0.5, 0], [0.25, 0.75, 0]])).stream()
    stream.update(0)
    with pytest.raises(ImpossibleSequenceError, match="step 1"):
        stream.update(2)
    with pytest.raises(ValueError, match="step 1 of the stream"):
        stream.update(9)
    assert_close(stream.update(1), [0.4, 0.6])


def test_known_states_multiply_the_densities_by_a_mask():
    plain = random_model("gaussian-diag", end=True)
    model, (sequence,) = HMM.from_dict(plain.to_dict() | {"states": list("abc")}), random_sequences(plain, [4])
    known, mask = [None, "b", {0, "c"}, [1, 2]], np.array([[1, 1, 1], [0, 1, 0], [1, 0, 1], [0, 1, 1]])
    truth = Enumeration(model.to_dict(), sequence, mask)
    assert_close(model.log_likelihood(sequence, known_states=known), np.log(truth.likelihood))
    assert_close(model.posteriors(Batch([sequence]), known_states=[known])[0], truth.posteriors())
    assert model.viterbi(sequence, known_states=known).states == [
        "abc"[i] for i in max(truth.joint, key=truth.joint.get)
    ]


def test_a_mask_and_none_mean_the_same():
    model = random_model("gaussian-full")
    truth = np.log(Enumeration(model.to_dict(), [[1.0, None], None, [0.5, 2.0]]).likelihood)
    masked = np.ma.masked_invalid([[1.0, np.nan], [np.inf, np.nan], [0.5, 2.0]])
    assert_close(model.log_likelihood(Batch([masked, list(masked), [None]])), [truth, truth, 0])


def test_posterior_paths_have_the_posterior_distribution():
    model = random_model("categorical", size=2, end=True)
    truth = Enumeration(model.to_dict(), [0, 3, 1, 2])
    drawn = Counter(map(tuple, model.sample_paths([0, 3, 1, 2], 50_000, seed=0).tolist()))
    expected = [50_000 * joint / truth.likelihood for joint in truth.joint.values()]
    assert stats.chisquare([drawn[path] for path in truth.joint], expected).pvalue > 1e-4


def test_sampled_sequences_have_the_model_distribution_and_stop_at_the_end():
    model = HMM([0.7, 0.3], [[0.2, 0.4], [0.3, 0.1]], Categorical([[0.9, 0.1], [0.3, 0.7]]), end=[0.4, 0.6])
    rng = np.random.default_rng(0)
    drawn = Counter(tuple(model.sample(10**12, rng).observations) for _ in range(3000))
    short = [(0,), (1,), (0, 0), (0, 1), (1, 0), (1, 1)]
    chances, seen = [Enumeration(model.to_dict(), one).likelihood for one in short], [drawn[one] for one in short]
    assert stats.chisquare([*seen, 3000 - sum(seen)], 3000 * np.array([*chances, 1 - sum(chances)])).pvalue > 1e-4


@pytest.mark.parametrize("family", FAMILIES)
def test_a_long_sample_gives_back_its_emission(family):
    model = random_model(family, size=2)
    sample = model.sample(40_000, seed=3)
    assert np.array_equal(sample.observations, model.sample(40_000, seed=3).observations)
    counted = model.supervised([sample.observations], [sample.path])
    assert_close(counted.transition, model.transition, atol=0.02)
    for name, table in model.emission.tables().items():
        power = -1 if name == "dofs" else 1  # the data tell their reciprocal about as well as any other parameter
        assert_close(
            counted.emission.tables()[name] ** power, table**power, rtol=0.08, atol=0.08 if power == 1 else 0.02
        )


def chain_of(transition, **options):
    size = len(transition)
    return HMM(np.eye(size)[0], transition, Categorical(np.ones((size, 1))), **options)


@pytest.mark.parametrize(
    ("transition", "weights"),
    [
        ([[0.7, 0.3], [0.4, 0.6]], [4, 3]),
        ([[1 - 1e-12, 1e-12], [3e-12, 1 - 3e-12]], [Fraction(3e-12), Fraction(1e-12)]),
        ([[0, 1, 0], [0, 0, 1], [1, 0, 0]], [1, 1, 1]),
        ([[0.5, 0.25, 0.25], [0, 0.5, 0.5], [0, 0.25, 0.75]], [0, 1, 2]),
        ([[1, 1e-300, 0], [0.5, 0.5, 1e-300], [0, 1e-300, 1]], [1, 2e-300, 2e-300]),
        (banded(4).transition, [1, 2, 2, 1]),
        (left_to_right(4, reach=2).transition, [0, 0, 0, 1]),
    ],
)
def test_stationary(transition, weights):
    assert_close(chain_of(transition).stationary(), [weight / sum(weights) for weight in weights], atol=0)


def test_stationary_says_when_there_is_no_single_answer():
    with pytest.raises(ValueError, match="not unique"):
        chain_of([[1, 0, 0], [0.3, 0.4, 0.3], [0, 0, 1]]).stationary()
    with pytest.raises(ValueError, match="end probabilities"):
        chain_of([[0.5]], end=[0.5]).stationary()


def test_left_to_right_ends_only_from_its_last_state():
    start, transition, end = left_to_right(3, stay=0.6, reach=2, end=True)
    assert_close(
        np.column_stack([start, transition, end]), [[1, 0.6, 0.2, 0.2, 0], [0, 0, 0.6, 0.4, 0], [0, 0, 0, 0.6, 0.4]]
    )
