"""Inputs and mixed columns in the user's own data."""

import json

import numpy as np
import pandas as pd
import pytest

import crosscheck
from crosscheck.errors import InputError
from crosscheck.user_data import formats, frames, limits
from crosscheck.workflows.own_data import own_fixture
from ownimpl import HMM, HMMEstimator, fit_from_data
from tests.ownimpl.oracle import Enumeration

LEVELS = {"family": "gaussian", "covariance_type": "diag", "means": [[0], [2]], "covariances": [[1], [0.5]]}
LOGITS = {"family": "logistic", "intercepts": [[0, -1], [-2, 0]], "weights": [[[0, 0], [1.5, 1]], [[-1, 2], [0, 0]]]}
DRIVEN = {"start": [0.3, 0.7], "transition": LOGITS, "emission": LEVELS}
DICE = {"family": "categorical", "probs": [[0.5, 0.3, 0.2], [0.1, 0.2, 0.7]], "symbols": ["1", "2", "NA"]}
MIXED = {**DRIVEN, "transition": [[0.8, 0.2], [0.3, 0.7]], "emission": {"family": "product", "parts": [DICE, LEVELS]}}
STEPS, INPUTS = [[0.5], [2.25], [1.5], [-0.75]], [[3.5, 1], [-1, 0], [0.25, 0], [2, 1]]
FRAME = pd.DataFrame({"dose": [1, 0, 0, 1], "x": np.ravel(STEPS), "heat": [3.5, -1, 0.25, 2]})


def read(data, inputs=None, **options):
    fixture = own_fixture(DRIVEN, data, inputs=inputs, **options)
    return [list(steps) for steps in fixture.sequences], [np.asarray(table).tolist() for table in fixture.inputs]


@pytest.mark.parametrize(
    ("data", "inputs"),
    [
        (FRAME, ["heat", "dose"]),
        (FRAME.astype({"dose": bool}).to_csv(), ["Heat", "dose"]),
        (FRAME.to_csv(sep=";", decimal=",", index=False), ["heat", "dose"]),
        (FRAME[::-1].assign(date=pd.date_range("2020-01-01", periods=4)[::-1]).set_index("date"), ["heat", "dose"]),
        (np.array(STEPS), np.array(INPUTS)),
        ([STEPS], [INPUTS]),
        (FRAME[["x"]], FRAME[["heat", "dose"]]),
        (json.dumps({"sequences": [STEPS], "inputs": [INPUTS]}), None),
    ],
)
def test_every_form_gives_the_same_inputs(data, inputs):
    assert read(data, inputs) == ([STEPS], [INPUTS])


def test_inputs_follow_their_rows_into_sequences():
    assert read(FRAME.assign(sequence=list("abab")), ["heat", "dose"])[1] == [INPUTS[::2], INPUTS[1::2]]
    assert read(np.array(STEPS), INPUTS, lengths=[1, 3])[1] == [INPUTS[:1], INPUTS[1:]]


def test_a_long_table_is_read_alike(monkeypatch):
    monkeypatch.setattr(limits, "ROWS", 50)
    for module in (formats, frames):
        monkeypatch.setattr(module, "HEAD", 20)
    frame = pd.concat([FRAME] * 30, ignore_index=True)
    for data in (frame, frame.to_csv(index=False)):
        assert read(data, ["heat", "dose"]) == ([STEPS * 30], [INPUTS * 30])


@pytest.mark.parametrize(
    ("data", "inputs", "words"),
    [
        (FRAME, None, "reads 2 input.*--inputs"),
        (FRAME, ["heat"], "names 1 column"),
        (FRAME, ["heat", "heat"], "twice"),
        (FRAME, ["heat", "cold"], "no column 'cold'"),
        (FRAME.assign(heat=[1, None, 2, 3]), ["heat", "dose"], "row 1: the input '' in column 'heat' is missing"),
        (FRAME.assign(dose=list("ynny")), ["heat", "dose"], "'y' in column 'dose' is not a number"),
        (np.array(STEPS), INPUTS[:3], "inputs has 3"),
        (np.array(STEPS), ["heat", "dose"], "--inputs cannot pick"),
        (FRAME[["x"]].assign(sequence=list("abab")), INPUTS, "another order"),
    ],
)
def test_bad_inputs_are_named(data, inputs, words):
    with pytest.raises(InputError, match=words):
        read(data, inputs)


def test_each_column_of_a_product_has_its_own_labels_and_gaps():
    assert own_fixture(MIXED, "face,x\n2,NA\nNA,1\n,2.5\n1,2\n").sequences == [[[1, None], [2, 1], [None, 2.5], [0, 2]]]
    with pytest.raises(InputError, match="could be the symbol"):
        own_fixture(MIXED, [[1, 0.5], [2, 1.5]])


def test_rounded_rows_are_mended_within_parts_and_periods():
    thirds, moves = DICE | {"probs": [[0.33] * 3] * 2}, {"family": "periodic", "matrices": [[[0.33, 0.66]] * 2] * 3}
    model = MIXED | {"transition": moves, "emission": {"family": "product", "parts": [thirds, LEVELS]}}
    tables = own_fixture(model, [["1", 0.5]], normalize=True).model.tables
    assert np.allclose(tables["parts.0.probs"], 1 / 3) and np.allclose(tables["transition.matrices"], [1 / 3, 2 / 3])
    assert thirds["probs"][0][0] == 0.33
    with pytest.raises(InputError, match=r"matrices\[0\] row 0 sums to 0.99"):
        own_fixture(model, [["1", 0.5]])


def test_compare_judges_an_object_that_reads_inputs():
    found = crosscheck.compare(HMM.from_dict(DRIVEN), FRAME, inputs=["heat", "dose"], targets=["yours", "ownimpl"])
    expected = np.log(Enumeration(DRIVEN, STEPS, inputs=INPUTS).likelihood)
    assert found and found.log_likelihoods == pytest.approx(dict.fromkeys(["exact", "yours", "ownimpl"], expected))
    assert {r.check for r in found.run.results if r.target == "yours"} >= {"posteriors", "viterbi", "em_step"}


def test_compare_reads_a_frame_as_the_estimator_does():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(400, 2)), columns=["x", "heat"]).assign(who=np.repeat(["a", "b"], 200))
    estimator = HMMEstimator(2, lags=1, input_columns=["heat"], sequence_column="who", n_init=1, n_iter=5).fit(frame)
    found = crosscheck.compare(estimator, frame[["who", "heat", "x"]], targets="yours")
    assert found and found.log_likelihoods["exact"] == pytest.approx(estimator.score(frame))


def test_compare_finds_an_estimators_inputs_by_position():
    table = np.random.default_rng(0).normal(size=(80, 2))
    estimator = HMMEstimator(2, family="regression", lags=1, input_columns=[0], n_init=1, n_iter=3).fit(table)
    assert crosscheck.compare(estimator, table, targets="yours").log_likelihoods["exact"] == pytest.approx(
        estimator.score(table)
    )


@pytest.mark.parametrize("family", ["student_t", "negative_binomial"])
def test_a_fit_that_finds_no_excess_spread_is_judged_in_full(family):
    counts = np.random.default_rng(0).integers(1, 6, size=400)
    found = crosscheck.compare(fit_from_data([counts], 1, family).model, counts, targets="yours")
    assert {result.verdict for result in found.run.results} == {"pass"}
