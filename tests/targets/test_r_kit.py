"""The worker for adapters in R. These tests need Rscript on the PATH, with jsonlite."""

import json
from pathlib import Path

import numpy as np
import pytest

import crosscheck
from crosscheck.targets.client import TargetError
from tests import scripts

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[2] / "examples/kits/my_hmm.R"
FEW = "--fixture", "categorical-0*", "--fixture", "length-1", "--fixture", "impossible-middle"
SYMBOLS = {"family": "categorical", "probs": [[0.25, 0.75]]}
NORMAL = {"family": "gaussian", "means": [[0.0]], "covariance_type": "full", "covariances": [[[1.0]]]}
MIXED = {"family": "product", "parts": [NORMAL, SYMBOLS]}
ADAPTER = """
FAMILIES <- c("categorical", "gaussian", "product")
MISSING <- TRUE
LIMITS <- list(max_states = 2, em_step = list(families = "gaussian"))
sample <- function(model, length, count, seed) list(list(cbind(1, 2), 1))
posteriors <- function(model, sequence, inputs = NULL) if (is.null(inputs)) sequence else inputs
filter <- function(model, sequence) c(dim(sequence), dim(model$emission$covariances), sum(is.na(sequence)))
viterbi <- function(model, sequence) list(path = sequence, score = -1)
em_step <- function(model, sequences) model
supervised <- function(model, sequences, paths, pseudocount) paths[[1]]
batch_posteriors <- function(model, batch, lengths) batch
batch_viterbi <- function(model, batch, lengths) list(batch[1, seq_len(lengths[1])], batch[2, seq_len(lengths[2])])
log_alpha <- function(model, sequence, known_states = NULL) unlist(known_states)
stationary <- function(model) unsupported("no such thing")
likelihood <- function(model, sequence) stop("a \\"quoted\\" reason")
log_likelihood <- function(model, sequence) {
  for (id in 0:99) cat(sprintf('{"id": %d, "value": 0}\\n', id))
  system("printf unfinished")
  warning("no error")
  sink(nullfile())
  -2.5
}
"""


def model_of(emission):
    return {"start": [1.0], "transition": [[1.0]], "emission": emission}


@pytest.fixture(scope="module")
def worker(tmp_path_factory):
    (adapter := tmp_path_factory.mktemp("r") / "adapter.R").write_text(ADAPTER)
    with crosscheck.open_target(str(adapter)) as client:
        yield client


def test_right_code_passes(tmp_path):
    finished = scripts.crosscheck("validate", str(EXAMPLE), *FEW, cwd=tmp_path)
    assert finished.returncode == 0, finished.stdout + finished.stderr


def test_a_planted_mistake_is_named(tmp_path):
    (tmp_path / "mine.R").write_text(EXAMPLE.read_text().replace("model$transition", "t(model$transition)"))
    assert scripts.crosscheck("validate", "mine.R", *FEW, cwd=tmp_path).returncode == 1
    findings = json.loads((tmp_path / "reports/latest/run.json").read_text())["findings"]
    assert "transposed" in findings[0]["cause"]


def test_awkward_floats_come_back_bit_for_bit(worker):
    tiny, most = np.finfo(float).tiny, np.finfo(float).max
    named = [0.1 + 0.2, 1 / 3, 1 - 2**-53, 2.0**53 + 2, 1e23, 5e-324, tiny, tiny - 5e-324, most, 0.0, np.inf]
    drawn = np.random.default_rng(0).integers(0x7FF << 52, size=1000).view(float)
    sent = np.outer([*named, *drawn], [1, -1])
    sent[-1] = np.nan
    assert worker.posteriors(model_of(NORMAL), [[0.0]], inputs=sent).tobytes() == sent.tobytes()


def test_a_size_of_1_keeps_its_axis(worker):
    assert worker.filter(model_of(NORMAL), [[0.5]]).tolist() == [1, 1, 1, 1, 1, 0]
    assert worker.em_step(model_of(NORMAL), [[[0.5]]])["emission"] == NORMAL


def test_arrays_keep_their_layout(worker):
    means, covariances = [[1, 2], [3, 4]], [[[5, 1], [1, 6]], [[7, 2], [2, 8]]]
    emission = NORMAL | {"means": means, "covariances": covariances}
    model = {"start": [0.5, 0.5], "transition": [[0.9, 0.1], [0.3, 0.7]], "emission": emission}
    assert worker.em_step(model, [[[0, 0]]]) == model


def test_symbols_and_states_count_from_1(worker):
    assert worker.posteriors(model_of(SYMBOLS), [0, 1]).tolist() == [1, 2]
    assert worker.posteriors(model_of(MIXED), [[0.0, 0]]).tolist() == [[0, 1]]
    assert worker.supervised(model_of(SYMBOLS), [[0, 1]], [[0, 0]], 0).tolist() == [1, 1]
    path, score = worker.viterbi(model_of(SYMBOLS), [0])
    assert (path.tolist(), score) == ([0], -1)
    ((observations, path),) = worker.sample(model_of(MIXED), 1, 1, 0)
    assert (observations.tolist(), path.tolist()) == ([[1, 1]], [0])


def test_batches_and_known_states_count_from_1(worker):
    assert worker.batch_posteriors(model_of(SYMBOLS), [[0, 1, 1], [1, 0, 0]], [3, 1]).tolist() == [[1, 2, 2], [2, 1, 1]]
    paths = worker.batch_viterbi(model_of(SYMBOLS), [[0, 1, 1], [1, 0, 0]], [3, 1])
    assert [path.tolist() for path in paths] == [[0, 1, 1], [1]]
    known = worker.log_alpha(model_of(SYMBOLS), [0, 1], known_states=[0, None])
    np.testing.assert_array_equal(known, [1, np.nan])


def test_what_is_missing_is_na(worker):
    assert worker.filter(model_of(MIXED), [None, [None, 0], [0.5, 1]]).tolist() == [3, 2, 3]
    assert worker.filter(model_of(MIXED), [None]).tolist() == [1, 2, 2]


def test_printing_does_no_harm(worker):
    assert [worker.log_likelihood(model_of(SYMBOLS), [0]) for _ in range(2)] == [-2.5, -2.5]


def test_an_adapter_can_fail_decline_and_declare_limits(worker):
    with pytest.raises(TargetError, match='Error: a "quoted" reason'):
        worker.likelihood(model_of(SYMBOLS), [0])
    with pytest.raises(NotImplementedError, match="no such thing"):
        worker.stationary(model_of(SYMBOLS))
    with pytest.raises(NotImplementedError, match="only gaussian"):
        worker.em_step(model_of(SYMBOLS), [[0]])
