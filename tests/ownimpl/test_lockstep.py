"""The lockstep kernels, cut as finely as they can be, against the log-space pass that `test_kernels` holds right."""

import copy
import signal
import tracemalloc

import numpy as np
import pytest

from ownimpl import HMM, Batch, Categorical, CollapseError, Gaussian, ImpossibleSequenceError, Poisson, left_to_right
from ownimpl.fast import batched, lockstep, plan
from ownimpl.fast.batched import chain_of
from ownimpl.fast.passes import LogPass
from ownimpl.inference.enumeration import path_log_probability
from ownimpl.kernels.lockstep import sweeps
from ownimpl.training import drafts
from tests.ownimpl import oracle
from tests.ownimpl.models import COVARIANCE_TYPES, EMISSIONS, random_model
from tests.ownimpl.oracle import assert_close, assert_same_model


@pytest.fixture
def fine(monkeypatch):
    """Margins of 4 steps, blocks of 16, and several shares."""
    for name, value in {"FIRST_MARGIN": 4, "THREADED_WORK": 0, "SPAN_WORK": 0}.items():
        monkeypatch.setattr(plan, name, value)
    monkeypatch.setattr(plan.Plan, "_suits", lambda *_: True)
    monkeypatch.setattr(lockstep, "BLOCK_CELLS", 1)


def assert_matches_log_space(model, sequences, weights=None):
    process, seen = model.process, model.evidence(sequences)
    weights = np.ones(len(sequences)) if weights is None else weights
    exact = LogPass(process, seen, seen.group(0, len(sequences)))
    scores = exact.likelihoods()
    assert_close(batched.log_likelihoods(process, seen), scores, rtol=1e-13, atol=1e-12)
    if not np.isfinite(scores).all():
        with pytest.raises(ImpossibleSequenceError):
            batched.posteriors(process, seen)
        return

    gamma, moves = np.empty((len(seen.values), process.size)), np.zeros((1, process.size, process.size))
    exact.smooth(weights, gamma, moves)
    assert_close(batched.posteriors(process, seen, weights), gamma, rtol=1e-10, atol=1e-280)
    counts = batched.expected_counts(process, seen, weights, emission=False)[0]
    for found, right in [
        (counts.moves, moves),
        (counts.start, gamma[seen.batch.offsets[:-1]].sum(axis=0)),
        (counts.end, gamma[seen.batch.offsets[1:] - 1].sum(axis=0)),
    ]:
        assert_close(found, right, rtol=1e-10, atol=1e-280)

    if isinstance(model.emission, Categorical):
        by_symbol = gamma.T @ np.eye(model.emission.probs.shape[1])[seen.values]
        assert_close(batched.expected_counts(process, seen, weights)[0].emission, by_symbol, rtol=1e-10, atol=1e-280)

    best, (path, found) = exact.decode(np.empty(len(gamma), dtype=np.int64)), batched.best_paths(process, seen)
    assert_close(found, best, rtol=1e-13, atol=1e-12)
    chains = [chain_of(process, seen, n) for n in range(len(sequences))]
    own = map(path_log_probability, chains, seen.batch.split(seen.table()), seen.batch.split(path))
    assert_close(list(own), best, rtol=1e-13, atol=1e-12)


def hostile(seed):
    """Sticky, sparse, periodic or nearly broken chains, with data that need not suit them."""
    rng = np.random.default_rng(seed)
    size, has_end = rng.choice([1, 2, 3, 4, 5, 8, 9, 17]), rng.random() < 0.3
    shape = (size + 1, size + has_end)
    weights = 10 ** -(rng.choice([1, 5, 40, 70, 320]) * rng.random(shape)) * (rng.random(shape) < rng.choice([0.4, 1]))
    weights[range(size + 1), rng.integers(size, size=size + 1)] = 1
    weights[1:, :size] += rng.choice([0, 0, 30]) * np.roll(np.eye(size), rng.integers(2), axis=1)
    if rng.random() < 0.2:
        weights[1:, :size] = np.triu(weights[1:, :size]) + np.eye(size)
    exits, lengths = oracle.rows(weights[1:]), rng.choice([1, 2, 15, 16, 17, 90, 700], rng.choice([1, 1, 3, 20]))
    if (family := rng.choice(["symbols", "normals", "poisson"])) == "symbols":
        shape = size, rng.choice([1, 3, 4, 5, 8, 9])
        probs = 10 ** -(rng.choice([1, 30, 320]) * rng.random(shape)) * (rng.random(shape) < 0.95)
        emission = Categorical(oracle.rows(probs + np.eye(shape[1])[rng.integers(shape[1], size=size)]))
    elif family == "normals":
        means = rng.uniform(0, rng.choice([0.1, 5, 50]), (size, rng.integers(1, 3)))
        emission = Gaussian(means, rng.uniform(0.5, 2, means.shape))
    else:
        emission = EMISSIONS["poisson"](rng, size)
    stays = rng.choice([1, 40])
    sequences = [emission.sample(rng.integers(size, size=n).repeat(stays)[:n], rng) for n in lengths]
    if family == "normals" and rng.random() < 0.2:
        sequences[-1][rng.integers(lengths[-1])] = rng.choice([90, 1e4])
    model = HMM(oracle.rows(weights[:1, :size])[0], exits[:, :size], emission, end=exits[:, -1] if has_end else None)
    return model, sequences, rng.choice([0.25, 1, 3], len(lengths)) if rng.random() < 0.5 else None


@pytest.mark.usefixtures("fine")
@pytest.mark.parametrize("seed", range(150))
def test_hostile_models_in_small_pieces(seed):
    assert_matches_log_space(*hostile(seed))


@pytest.mark.parametrize("seed", range(150, 200))
def test_hostile_models_as_they_are_usually_cut(seed):
    assert_matches_log_space(*hostile(seed))


def plan_after_smoothing(model, sequence):
    seen = model.evidence([sequence])
    planned, source = batched.planned(model.process, seen, plan.SMOOTHING)
    lockstep.smooth(planned, source, seen, None, np.empty((len(sequence), model.process.size)))
    return planned


def test_margins_widen_until_the_chain_has_forgotten():
    """Over a long stretch that tells the states nothing, the evidence from its two ends still counts."""
    model = HMM([0.5, 0.5], [[0.98, 0.02], [0.04, 0.96]], Categorical([[0.5, 0.5, 0], [0, 0.5, 0.5]]))
    sequence = np.tile([0, *[1] * 2000, 2, *[1] * 2000], 5)
    planned = plan_after_smoothing(model, sequence)
    assert planned.left is None and 400 < planned.margin < len(sequence) / 8
    assert_matches_log_space(model, [sequence])


def test_a_chain_that_never_forgets_is_left_in_one_piece():
    model = HMM([0.5, 0.5], [[0, 1], [1, 0]], Categorical([[0.5, 0.5], [0.501, 0.499]]))
    sequence = np.random.default_rng(0).integers(2, size=20_000)
    assert plan_after_smoothing(model, sequence).left.tolist() == [True]
    assert_matches_log_space(model, [sequence])


def test_a_state_that_falls_beyond_the_range_of_floats_recovers_without_log_space():
    model = HMM([1, 0], [[0.5, 0.5], [0, 1]], Gaussian([[0], [30]], [[1], [1]]))
    sequence = np.array([0.0, *[30] * 20, *[0] * 40])
    assert plan_after_smoothing(model, sequence).left is None
    assert model.posteriors(sequence)[:40, 0].min() == pytest.approx(1)
    assert_matches_log_space(model, [sequence])


def careful_fit(monkeypatch, model, *arguments, **options):
    with monkeypatch.context() as patch:
        patch.setattr(plan, "MOST_STATES", 0)
        return model.fit(*arguments, **options)


@pytest.mark.parametrize("options", [{}, {"weights": [2, 0.5, 1]}, {"tol": 0.05}, {"variance_floor": [0.9, 1.6]}])
@pytest.mark.parametrize("end", [False, True])
@pytest.mark.parametrize("family", ["categorical", *(f"gaussian-{kind}" for kind in COVARIANCE_TYPES)])
def test_a_fit_on_bare_arrays_takes_the_same_steps(family, end, options, monkeypatch):
    if family == "categorical" and "variance_floor" in options:
        options = {"max_steps": 1}
    model, options = random_model(family, end=end), {"max_steps": 25, "tol": None} | options
    data = [random_model(family, seed=1).sample(length, seed=length).observations for length in (400, 1, 60)]
    found, right = model.fit(data, **options), careful_fit(monkeypatch, model, data, **options)
    assert_close(found.history, right.history, rtol=1e-12)
    assert found.converged == right.converged
    assert_same_model(found.model, right.model, rtol=1e-8)


@pytest.mark.parametrize("family", ["categorical", "gaussian-full"])
def test_running_ahead_changes_no_digit_of_the_model(family, monkeypatch):
    """An audit relies on this, to see each step."""
    model, data = random_model(family), [random_model(family, seed=1).sample(2000, seed=0).observations]
    ahead = model.fit(data, 40, None).model.to_dict()
    monkeypatch.setattr(drafts, "MOST_WORK_AT_ONCE", 0)
    assert model.fit(data, 40, None).model.to_dict() == ahead


def test_a_fit_uses_the_bare_arrays(monkeypatch):
    monkeypatch.delattr(drafts.Drafts, "_carefully")
    model = random_model("gaussian-full")
    assert len(model.fit([model.sample(300, seed=0).observations], 20, None).history) == 21


@pytest.mark.parametrize("offset", [30, 1e8])
def test_a_mean_that_moves_far_keeps_the_digits_of_its_variance(offset):
    data = offset + np.random.default_rng(0).normal(size=5000) * 1e-3
    fitted = HMM([1], [[1]], Gaussian([[0]], [[offset**2]])).fit([data], 3, None).model.emission
    assert_close(fitted.covariances, [[np.var(data - offset)]], rtol=1e-11)


def test_a_collapse_in_the_middle_of_a_fit_is_reported():
    data = np.concatenate([np.random.default_rng(0).normal(size=200), np.full(30, 2.5)])
    with pytest.raises(CollapseError):
        HMM([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], Gaussian([[0], [2]], [[1], [1]])).fit([data], 200, None)


@pytest.mark.parametrize("call", ["log_likelihood", "viterbi", "posteriors", "em_step"])
@pytest.mark.parametrize(
    ("family", "values", "message"),
    [
        ("categorical", [0, 4, 1], "step 1 has the value 4"),
        ("categorical", [0, 1, -1], "step 2 has the value -1"),
        ("categorical", [[0, 1]], "a categorical step is one symbol"),
        ("gaussian-diag", [[0, 1], [np.nan, 2]], "step 1 has the value nan"),
        ("gaussian-diag", [[0, np.inf]], "step 0 has the value inf"),
        ("gaussian-diag", [0.0, 1.0], "the model has 2"),
    ],
)
def test_a_short_array_with_a_bad_value_gets_the_usual_error(call, family, values, message):
    sequence = np.array(values)
    with pytest.raises(ValueError, match=message):
        getattr(random_model(family), call)([sequence] if call == "em_step" else sequence)
    assert sequence.flags.writeable


@pytest.mark.parametrize("family", ["categorical", "gaussian-diag", "poisson"])
def test_threads_do_not_change_a_digit_of_one_long_sequence(family, monkeypatch):
    model = random_model(family, size=5)
    sequence, found = model.sample(120_000, seed=0).observations, []
    assert len(plan_after_smoothing(model, sequence).shares) > 1
    for threads in "125":
        monkeypatch.setenv("OWNIMPL_THREADS", threads)
        tables = model.posteriors(sequence), model.viterbi(sequence).path, model.log_likelihood(Batch([sequence]))
        found.append(([table.tobytes() for table in tables], model.fit([sequence], 2).model.to_dict()))
    assert found[0] == found[1] == found[2]


@pytest.mark.parametrize("forgets", [True, False])
@pytest.mark.parametrize("family", ["categorical", "gaussian-diag"])
def test_training_on_one_sequence_needs_no_table_of_its_steps(family, forgets, monkeypatch):
    monkeypatch.setenv("OWNIMPL_THREADS", "2")
    model = random_model(family, size=16)
    sequence = np.concatenate([model.sample(1000, seed=0).observations] * 1100)
    if not forgets:
        model = HMM(*left_to_right(16)[:2], model.emission)
    model.em_step([sequence[:5000]], variance_floor=None if family == "categorical" else 0.1)
    tracemalloc.start()
    model.em_step([sequence], variance_floor=None if family == "categorical" else 0.1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * 16 * len(sequence)  # Half a float for each state and step.


@pytest.mark.parametrize("case", ["uncut", "wide"])
def test_a_likelihood_holds_neither_all_the_densities_nor_a_converted_copy(case, monkeypatch):
    monkeypatch.setenv("OWNIMPL_THREADS", "1")
    rng = np.random.default_rng(0)
    if case == "uncut":
        model, data = HMM(*left_to_right(4)[:2], Poisson(np.ones((4, 1)))), Batch([rng.poisson(1, 150_000)] * 8)
    else:
        model = HMM([0.5, 0.5], np.full((2, 2), 0.5), Gaussian(np.zeros((2, 128)), np.ones((2, 128))))
        data = Batch([rng.standard_normal((50_000, 128), dtype=np.float32)])
    model.log_likelihood(data)
    tracemalloc.start()
    model.log_likelihood(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 15e6


@pytest.mark.parametrize("family", ["categorical", "gaussian-diag"])
def test_a_copy_of_a_model_needs_no_kernel_of_its_own(family):
    model = random_model(family)
    sequence = model.sample(20, seed=0).observations
    score, compiled = model.log_likelihood(sequence), len(sweeps.sum_paths.signatures)
    assert copy.deepcopy(model).log_likelihood(sequence) == score
    assert len(sweeps.sum_paths.signatures) == compiled


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer")
@pytest.mark.parametrize("call", ["log_likelihood", "viterbi", "posteriors", "fit", "log_beta"])
@pytest.mark.parametrize("family", ["gaussian-diag", "student_t"])
def test_an_interrupt_arrives_as_itself(family, call):
    model = random_model(family)
    data = model.sample(3000, seed=0).observations
    arguments = ([data], 4, None) if call == "fit" else (data,)
    getattr(model, call)(*arguments)
    old = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for turn in range(10):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, 0.003 + turn * 7e-4)
                for _ in range(100_000):
                    getattr(model, call)(*arguments)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, old)
