"""Each compiled kernel against the readable version, and the same results however the work is shared out."""

import multiprocessing
import os
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from ownimpl import HMM, Batch, Categorical, Gaussian, ImpossibleSequenceError, banded, left_to_right
from ownimpl.core.probability import log_sum
from ownimpl.emissions import evidence
from ownimpl.fast import plan
from ownimpl.fast.batched import chain_of
from ownimpl.fast.passes import FastPass, LogPass
from ownimpl.inference.backward import backward
from ownimpl.inference.enumeration import path_log_probability
from ownimpl.inference.forward import forward
from ownimpl.inference.smoothing import smooth
from ownimpl.inference.viterbi import viterbi
from ownimpl.kernels import scaled
from tests.ownimpl import oracle
from tests.ownimpl.models import FAMILIES, random_model, random_sequences, takes_partial_rows, with_gaps
from tests.ownimpl.oracle import assert_close, assert_same_model

SIZES = [1, 2, 3, 4, 5, 15, 16, 22, 45]  # Around each width at which the vector kernels change course.


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(evidence, "BLOCK_CELLS", 64)


def assert_pass_matches_readable(kind, model, sequences):
    """Returns which sequences the scaled kernels left to log space."""
    process, seen = model.process, model.evidence(sequences)
    tables, weights = seen.batch.split(seen.table()), np.linspace(0.5, 2, len(seen.batch))
    chains = [chain_of(process, seen, n) for n in range(len(tables))]
    scoring, smoothing, decoding = (kind(process, seen, seen.group(0, len(tables))) for _ in range(3))

    scores = [log_sum(rows[-1] + chains[0].log_end) + offsets[-1] for rows, offsets in map(forward, chains, tables)]
    assert_close(scoring.likelihoods(), scores, rtol=1e-13)

    gamma, moves = np.empty((len(seen.values), process.size)), np.zeros(smoothing.chain.matrices.shape)
    assert_close(smoothing.smooth(weights, gamma, moves), scores, rtol=1e-13)
    gammas, xis = zip(*map(smooth, chains, tables), strict=True)
    assert_close(gamma, np.vstack(list(map(np.multiply, weights, gammas))), atol=1e-300)
    by_matrix, steps = np.zeros(moves.shape), np.delete(np.arange(len(gamma)), seen.batch.offsets[:-1])
    np.add.at(by_matrix, smoothing.chain.matrix_at(steps), np.vstack(list(map(np.multiply, weights, xis))))
    assert_close(moves, by_matrix, atol=1e-300)

    path = np.empty(len(seen.values), dtype=np.int64)
    best = list(map(path_log_probability, chains, tables, map(viterbi, chains, tables)))
    assert_close(decoding.decode(path), best, rtol=1e-13)
    assert_close(list(map(path_log_probability, chains, tables, seen.batch.split(path))), best, rtol=1e-13)
    return getattr(smoothing, "needs_logs", np.ones(len(sequences), dtype=bool)).tolist()


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("family", ["categorical", "gaussian-diag"])
@pytest.mark.parametrize("shape", ["dense", "ending", "banded", "left-to-right"])
def test_both_passes_match_the_readable_versions(size, family, shape):
    model = random_model(family, size, end=shape == "ending")
    if shape in ("banded", "left-to-right"):
        start, transition, _ = banded(size, 2) if shape == "banded" else left_to_right(size, reach=3)
        model = HMM(start, transition, model.emission)
    sequences = with_gaps(random_sequences(model, (9, 1, 21, 2)), partial=False)
    assert not any(assert_pass_matches_readable(FastPass, model, sequences))
    assert_pass_matches_readable(LogPass, model, sequences)


@pytest.mark.usefixtures("small_blocks")
def test_only_the_sequences_that_lose_mass_go_to_log_space():
    model = HMM([1, 0], [[0.5, 0.5], [0, 1]], Gaussian([[0], [30]], [[1], [1]]))
    safe, lossy = [0, 1, 15] * 7, [0, 30, 30] + [0] * 40
    needs_logs = assert_pass_matches_readable(FastPass, model, [lossy, safe, lossy, lossy, safe, lossy])
    assert needs_logs == [True, False, True, True, False, True]


@pytest.mark.parametrize("seed", range(60))
def test_models_around_the_limits_of_the_scaled_kernels(seed):
    rng = np.random.default_rng(seed)
    size, decades = rng.integers(2, 7), rng.choice([25, 55, 70, 300])
    weights = 10 ** -(decades * rng.random((size + 1, size))) * (rng.random((size + 1, size)) < rng.choice([0.6, 1]))
    weights[range(size + 1), rng.integers(size, size=size + 1)] = 1
    start, *transition = oracle.rows(weights)
    model = HMM(start, transition, Gaussian(rng.uniform(0, rng.choice([10, 50]), (size, 1)), np.ones((size, 1))))
    assert_pass_matches_readable(FastPass, model, random_sequences(model, (2, 3, 4, 8), seed))


@pytest.mark.parametrize("size", [1, 5])
def test_the_alpha_and_beta_tables_match_the_readable_versions(size):
    model = random_model("gaussian-diag", size, end=True)
    (sequence,) = random_sequences(model, [30])
    for found, readable in ((model.log_alpha, forward), (model.log_beta, backward)):
        rows, offsets = readable(model.process.constant, model.log_densities(sequence))
        assert_close(found(sequence), rows + offsets[:, None], rtol=1e-13)


def test_the_vector_exponential():
    logs = -np.geomspace(1e-9, 700, 5000)
    table = np.column_stack([np.zeros(5000), logs, np.full(5000, -np.inf)])
    lifted, peaks = np.empty((5000, 4)), np.empty(5000)
    scaled.exponentiate(table, lifted, peaks)
    assert_close(lifted[:, :3] / 2.0**700, np.exp(table), rtol=5e-16, atol=0)


@pytest.mark.parametrize("size", [4, 7])
@pytest.mark.parametrize("family", ["gaussian-diag", "gaussian-full", "mixture-spherical", "mixture-tied"])
def test_gaussian_densities_match_scipy(family, size):
    model = random_model(family, size)
    (sequence,) = with_gaps(random_sequences(model, [6]), partial=True)
    assert_close(model.log_densities(sequence), np.log(oracle.densities(model.to_dict(), sequence)))


@pytest.mark.parametrize("family", FAMILIES)
def test_blocks_and_threads_do_not_change_training(family, monkeypatch):
    model = random_model(family, size=6, end=True)
    batch = Batch(with_gaps(random_sequences(model, (150, 1, 7, 30, 2, 11, 60)), takes_partial_rows(family)))
    whole = model.em_step(batch)
    monkeypatch.setattr(evidence, "BLOCK_CELLS", 64)
    by_threads = []
    for threads in "125":
        monkeypatch.setenv("OWNIMPL_THREADS", threads)
        by_threads.append((model.em_step(batch).to_dict(), model.log_likelihood(batch).tolist()))
    assert by_threads[0] == by_threads[1] == by_threads[2]
    assert_same_model(by_threads[0][0], whole, rtol=1e-12)


@pytest.mark.usefixtures("small_blocks")
def test_the_first_impossible_sequence_is_the_one_named(monkeypatch):
    monkeypatch.setenv("OWNIMPL_THREADS", "4")
    model = random_model("categorical")
    known = [[None] * 39 + [[] if n in (5, 6, 17) else None] for n in range(20)]
    with pytest.raises(ImpossibleSequenceError, match=r"sequence 5 .* step 39"):
        model.viterbi(Batch([[0] * 40] * 20), known_states=known)


def trained(seed):
    model = random_model("gaussian-diag", size=4)
    return model.em_step([model.sample(8000, seed + n).observations for n in range(4)]).to_dict()


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_calls_from_several_threads_and_from_a_forked_process():
    expected = [trained(seed) for seed in range(4)]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(trained, range(4))) == expected
    with multiprocessing.get_context("fork").Pool(2) as processes:
        assert processes.map_async(trained, range(4)).get(timeout=120) == expected


@pytest.mark.parametrize("family", ["categorical", "gaussian-diag"])
def test_the_memory_of_a_likelihood_does_not_grow_with_the_sequence(family, monkeypatch):
    monkeypatch.setattr(plan, "SPAN_WORK", 3 * 43 * 50_000)  # Shares of 50,000 steps.
    monkeypatch.setenv("OWNIMPL_THREADS", "1")
    model = random_model(family)
    observations = model.sample(100_000, seed=0).observations
    model.log_likelihood(observations)
    peaks = []
    for sequence in (observations, np.concatenate([observations] * 20)):
        tracemalloc.start()
        model.log_likelihood(sequence)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


@pytest.mark.parametrize("threads", "13")
@pytest.mark.parametrize("family", ["many-symbols", "multinomial", "poisson", "bernoulli", "exponential", "gamma"])
def test_the_memory_of_training_does_not_grow_with_the_batch(family, threads, monkeypatch):
    monkeypatch.setenv("OWNIMPL_THREADS", threads)
    monkeypatch.setattr(evidence, "BLOCK_CELLS", 4000)
    model = random_model(family.replace("many-symbols", "categorical"), size=20)
    sequence = model.sample(190, seed=0).observations
    if family == "many-symbols":
        model = HMM(model.start, model.transition, Categorical(np.full((20, 2000), 1 / 2000)))
    batch = Batch([sequence] * 200)
    model.em_step([sequence])
    tracemalloc.start()
    model.em_step(batch)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 20 * len(batch.values)  # One float for each state and step.


def test_it_works_with_nowhere_to_cache_and_imports_no_other_hmm_library():
    script = (
        "import sys, numba.core.caching as caching\n"
        "def refuse(self): raise PermissionError\n"
        "caching._CacheLocator.ensure_cache_path = refuse\n"
        "import ownimpl\n"
        "print(ownimpl.HMM([0, 1], [[0, 1], [1, 0]], ownimpl.Categorical([[1], [1]])).sample(3).states)\n"
        "print({'hmmlearn', 'pomegranate', 'dynamax', 'crosscheck'} & set(sys.modules))"
    )
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert output.splitlines() == ["[1, 0, 1]", "set()"]
