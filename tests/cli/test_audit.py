"""`crosscheck audit` and `pytest --crosscheck`, on scripts as people write them."""

import json
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from tests.scripts import crosscheck

pytestmark = pytest.mark.slow
EXAMPLES = Path(__file__).parents[2] / "examples/audit"
START = """\
import numpy as np
from hmmlearn import hmm
rng = np.random.default_rng(0)
X = rng.normal(4 * (np.cumsum(rng.random(200) < 0.1) % 2)[:, None], 1, (200, 2))
"""


@pytest.fixture
def audit(tmp_path):
    def run(script, *arguments, start=START):
        if isinstance(script, str):
            (tmp_path / "mine.py").write_text(start + textwrap.dedent(script).lstrip("\n"))
            script = tmp_path / "mine.py"
        done = crosscheck("audit", script, "--out", tmp_path / "out", *arguments)
        assert "crosscheck itself failed" not in done.stderr, done.stderr
        done.run = json.loads((tmp_path / "out/run.json").read_text())
        done.causes = [(finding["location"]["line"], finding["cause"]) for finding in done.run["findings"]]
        return done

    return run


@pytest.mark.parametrize("name", ["regimes", "tagger", "genome", "sensors", "grid_search"])
def test_the_right_examples_exit_with_0(audit, name):
    done = audit(EXAMPLES / f"{name}.py")
    assert done.returncode == 0 and "Every call that was judged is right" in done.stdout
    assert all(site["judged"] for site in done.run["calls"] if not site["method"].endswith("sample"))


def test_the_wrong_example_is_named_by_line_cause_and_fix(audit, tmp_path):
    done = audit(EXAMPLES / "pitches.py")
    own, answer = done.stdout.split("\n\n")[:2]
    assert (done.returncode, done.causes) == (1, [(7, "squares-overflow")]) and own.startswith("variances:")
    assert answer.startswith("Wrong at ") and "pitches.py:7, in GaussianHMM.fit" in answer and "astype(float)" in answer
    assert "22724" in (tmp_path / "out/report.html").read_text()
    assert not any(
        word in (tmp_path / "out" / name).read_text()
        for word in ("22724", "pitches")
        for name in ("report.md", "junit.xml")
    )
    assert crosscheck("report", tmp_path / "out", "--out", tmp_path / "again").returncode == 0


def test_the_script_runs_as_it_would_alone(audit, tmp_path):
    script = """
    import pickle, sys
    model = pickle.loads(pickle.dumps(hmm.GaussianHMM(2, random_state=0).fit(X)))
    print(__name__, sys.argv[1:], sys.path[0], model.score(X), rng.random(), "crosscheck" in sys.modules)
    raise KeyError("mine")
    """
    done = audit(script, "--", "--days", "3")
    alone = subprocess.run([sys.executable, tmp_path / "mine.py", "--days", "3"], capture_output=True, text=True)
    assert done.stdout.startswith(alone.stdout) and alone.stderr in done.stderr
    assert done.returncode == 3 and "mine.py itself failed, with exit status 1" in done.stdout
    assert [site["verdict"] for site in done.run["calls"]] == ["convention", "pass"]


def test_no_hmm_call_is_exit_3(audit):
    done = audit("print(X.sum())")
    assert done.returncode == 3 and "it made no call" in done.stdout


@pytest.mark.parametrize(
    ("fault", "call"),
    [
        (
            "hmm.GaussianHMM._compute_log_likelihood = spoilt(hmm.GaussianHMM._compute_log_likelihood, 1e-6)",
            "score(X, [50, 150])",
        ),
        (
            "hmm.GaussianHMM._compute_posteriors_log = spoilt(hmm.GaussianHMM._compute_posteriors_log, 1e-6)",
            "predict_proba(X)",
        ),
        ("hmm.GaussianHMM._compute_posteriors_log = spoilt(hmm.GaussianHMM._compute_posteriors_log, 1e-6)", "fit(X)"),
        ("hmm.GaussianHMM._decode_viterbi = lambda self, X: (0.0, np.zeros(len(X), int))", "predict(X, [50, 150])"),
    ],
)
def test_a_small_planted_fault_is_wrong_and_gets_no_name(audit, fault, call):
    script = f"""
    model = hmm.GaussianHMM(2, random_state=0).fit(X)
    def spoilt(method, error): return lambda *arguments: method(*arguments) + [error, 0]
    {fault}
    model.{call}
    """
    done = audit(script)
    assert (done.returncode, done.causes) == (1, [(8, None)])


def test_a_long_loop_is_sampled_and_the_summary_says_how(audit):
    done = audit(
        "model = hmm.GaussianHMM(2, random_state=0).fit(X)\nfor t in range(3000): model.score(X[t % 190 :][:10])"
    )
    site = done.run["calls"][1]
    assert done.returncode == 0 and site["calls"] == 3000 and 100 < site["judged"] < 300
    assert "the first 128 are recorded" in done.stdout


def test_calls_in_worker_processes_are_judged(audit):
    script = """
    from sklearn.model_selection import GridSearchCV
    GridSearchCV(hmm.GaussianHMM(random_state=0), {"n_components": [1, 2]}, cv=2, n_jobs=2).fit(X)
    """
    done = audit(script)
    assert (
        done.returncode == 0
        and sum(site["judged"] for site in done.run["calls"] if site["method"].endswith("fit")) == 5
    )


def test_what_cannot_be_judged_is_incomplete(audit):
    script = """
    class Mine(hmm.GaussianHMM):
        def _compute_log_likelihood(self, X): return 2 * super()._compute_log_likelihood(X)
    hmm.GaussianHMM(2, random_state=0).fit(X)
    Mine(2, random_state=0).fit(X)
    """
    done = audit(script)
    assert done.returncode == 3 and "Incomplete. Not judged: Mine.fit at" in done.stdout


def test_a_refusal_of_bad_input_is_no_fault(audit):
    script = """
    model = hmm.GaussianHMM(2, random_state=0).fit(X)
    try: model.score(X * np.nan)
    except ValueError: pass
    """
    assert audit(script).returncode == 0


def test_pomegranate_is_judged_with_its_own_ends_weights_and_known_states(audit):
    script = """
    import torch
    from pomegranate.distributions import LogNormal, Normal
    from pomegranate.hmm import DenseHMM
    X = torch.tensor(X.reshape(4, 50, 2), dtype=torch.float32)
    known = torch.full((4, 50, 2), 0.5); known[:, 0] = torch.tensor([1.0, 0])
    states = [Normal([0.0, 0], [1.0, 1], "diag"), Normal([1.0, 1], [9.0, 9], "diag")]
    model = DenseHMM(states, [[.8, .1], [.1, .8]], [.5, .5], [.1, .1])
    model.fit(X, sample_weight=[1.0, 2, 3, 4], priors=known)
    model.log_probability(X, priors=known), model.predict(X), model.viterbi(X)
    model.forward(X), model.forward_backward(X)
    DenseHMM([LogNormal([0.0, 0], [1.0, 1], "diag"), LogNormal([4.0, 4], [1.0, 1], "diag")]).log_probability(X.exp())
    """
    done = audit(script)
    assert done.causes == [(15, "jacobian-missing")] and all(site["judged"] for site in done.run["calls"])


def test_a_notebook_is_run_with_its_cells_named(audit, tmp_path):
    sources = [
        "%matplotlib inline\n!echo hello\n" + START,
        "%%time\nbytes_ = (X * 9 + 99).astype('uint8')\n%time hmm.GaussianHMM(2, random_state=0).fit(bytes_)",
    ]
    cells = [
        {"cell_type": "markdown", "source": ["# Title"]},
        *({"cell_type": "code", "source": each.splitlines(True)} for each in sources),
    ]
    (tmp_path / "mine.ipynb").write_text(json.dumps({"cells": cells, "nbformat": 4}))
    done = audit(tmp_path / "mine.ipynb")
    assert (
        done.returncode == 1 and "Wrong at mine.ipynb, cell 3, line 3" in done.stdout and "!echo hello" in done.stderr
    )


@pytest.mark.parametrize(
    ("dtype", "options", "status"), [("float", [], 0), ("'uint8'", [], 1), ("'uint8'", ["-n", "2"], 1)]
)
def test_pytest_judges_the_calls_of_a_test_suite(tmp_path, dtype, options, status):
    test = (
        f"def test_it():\n    assert hmm.GaussianHMM(2, n_iter=1, random_state=0).fit((X * 9 + 99).astype({dtype}))\n"
    )
    (tmp_path / "test_mine.py").write_text(START + test)
    command = [sys.executable, "-m", "pytest", "--crosscheck", *options]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == status and "1 passed" in done.stdout and "test_mine.py:6" in done.stdout


def test_every_step_of_ownimpls_quickest_fits_is_seen(audit):
    script = """
    import ownimpl
    chain = [0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]]
    ownimpl.HMM(*chain, ownimpl.Gaussian([[0], [1]], [[1], [1]])).fit([rng.normal(size=300)], 7, None)
    ownimpl.HMM(*chain, ownimpl.Categorical([[0.3, 0.7], [0.6, 0.4]])).fit([rng.integers(2, size=300)], 7, None)
    """
    done = audit(script)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("1 call, 7 steps") == 2


def test_fits_with_inputs_lags_and_mixed_columns_are_judged(audit):
    script = """
    import ownimpl.hmm
    y, u = rng.normal(size=(2, 2, 60, 1))
    quick = dict(restarts=1, max_steps=3)
    ownimpl.hmm.GaussianHMM(2, n_init=1, n_iter=3, random_state=0).fit(y[0])
    lagged = ownimpl.fit_from_data(list(y), 2, "regression", lags=2, inputs=list(u), **quick).model
    lagged.viterbi(ownimpl.Batch(list(y), list(u)))
    lagged.posteriors(y[0], inputs=u[0], known_states=[None, None, 1] + [None] * 57)
    rows = [[abs(x), "ab"[int(x > 0)]] for x in y[0, :, 0]] + [[None, "a"]]
    mixed = ownimpl.fit_from_data([rows], 2, "product", parts=["gamma", "categorical"], period=2, **quick).model
    mixed.fit([rows], 2, frozen=["parts.0", "transition"]).model.log_likelihood(rows)
    ownimpl.fit_from_data(list(y), 2, "student_t", inputs=list(u), **quick)
    """
    done = audit(script)
    assert done.returncode == 0, done.stdout + done.stderr
    assert {site["verdict"] for site in done.run["calls"]} == {"pass"} and len(done.run["calls"]) >= 8
