"""Inputs, lags and transitions that change, against enumeration; and Hamilton's published figure."""

import ast
import re
from importlib.resources import files
from itertools import product

import numpy as np
import pytest
from scipy import stats

from crosscheck.fixtures.generators.variants import EXTENDED_VARIANTS
from crosscheck.judging.case import Case
from crosscheck.spec.fixture import Fixture
from ownimpl import HMM, Batch, Gaussian, Logistic, Periodic, Priors, Regression, UnsupportedError, fit_from_data
from tests.ownimpl.oracle import Enumeration, assert_close, assert_same_model

START, MOVES = [0.3, 0.7], [[0.8, 0.2], [0.3, 0.7]]
LEVELS = Gaussian([[0], [2]], [[1], [0.5]])
DRIVEN = HMM(START, Logistic([[0, -1], [-2, 0]], [[[0], [1.5]], [[-1], [0]]]), LEVELS)
LAGGED = HMM(START, MOVES, Regression([[0], [2]], [[1], [0.5]], lag_weights=[[[[0.6]], [[-0.2]]], [[[-0.5]], [[0.3]]]]))
each_variant = pytest.mark.parametrize("variant", EXTENDED_VARIANTS, ids=lambda variant: variant.name)


def drawn(variant, lengths, **form):
    fixture = variant.drawn(f"own {variant.name}", "", lengths, 2, 2, **form)
    return HMM.from_dict(fixture.model.json), fixture.sequences, fixture.inputs


@each_variant
@pytest.mark.parametrize("end", [False, True])
def test_inference(variant, end):
    model, (sequence,), inputs = drawn(variant, [5], end=end)
    beside = {"inputs": inputs and inputs[0]}
    truth = Enumeration(model.to_dict(), sequence, **beside)
    for method in ("forward", "backward", "enumerate"):
        assert_close(model.log_likelihood(sequence, method=method, **beside), np.log(truth.likelihood))
    assert_close(model.posteriors(sequence, **beside), truth.posteriors())
    assert_close(model.pair_posteriors(sequence, **beside), truth.pairs())
    best = model.n_best(sequence, 3, **beside)
    assert_close([each.log_probability for each in best], np.log(sorted(truth.joint.values())[:-4:-1]))
    assert model.viterbi(sequence, **beside).path.tolist() == best[0].path.tolist()


@each_variant
def test_a_stream_and_a_batch_give_what_single_sequences_do(variant):
    model, sequences, inputs = drawn(variant, [7, 4, 9])
    tables = inputs or [None] * 3
    alone = [model.log_likelihood(x, inputs=table) for x, table in zip(sequences, tables, strict=True)]
    assert_close(model.log_likelihood(Batch(sequences, inputs=inputs)), alone)
    stream = model.stream()
    rows = [stream.update(x, inputs=inputs and inputs[0][t]) for t, x in enumerate(sequences[0])]
    assert_close(rows[model.emission.lags :], model.filter(sequences[0], inputs=tables[0]))
    assert_close(stream.log_likelihood, alone[0])


@each_variant
def test_training_never_goes_down_and_a_model_survives_saving(variant, tmp_path):
    model, sequences, inputs = drawn(variant, [150, 90], stay=1.0)
    known = [None, [0, *[None] * 89]]
    fit = model.fit(sequences, 6, None, inputs=inputs, weights=[1, 2.5], known_states=known)
    assert min(np.diff(fit.history)) > 0
    fit.model.save(tmp_path / "model.json")
    assert_same_model(HMM.load(tmp_path / "model.json"), fit.model, rtol=0, atol=0)


def test_a_periodic_chain_starts_its_cycle_again_in_each_sequence():
    flip, stay = [[0, 1], [1, 0]], np.eye(2)
    model = HMM([1, 0], Periodic([flip, stay, stay]), LEVELS)
    assert [each.path.tolist() for each in model.viterbi(Batch([[0] * 5, [0] * 3]))] == [[0, 1, 1, 1, 0], [0, 1, 1]]


def test_inputs_in_any_unit_and_far_from_zero_give_the_same_fit():
    inputs = np.random.default_rng(0).normal(size=(600, 1))
    x = DRIVEN.sample(600, seed=0, inputs=inputs).observations
    plain, dated = (
        fit_from_data([x], 2, "gaussian", inputs=[u], restarts=2) for u in (inputs, 1.7e9 + 86_400 * inputs)
    )
    assert_close(dated.history[-1], plain.history[-1], atol=1e-4)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: DRIVEN.log_likelihood([0.1, 2]), "reads 1 input"),
        (lambda: DRIVEN.log_likelihood([0.1, 2], inputs=[[1], [2], [3]]), "3"),
        (lambda: DRIVEN.log_likelihood([0.1, 2], inputs=[[1], [np.nan]]), "nan"),
        (lambda: HMM(START, MOVES, LEVELS).log_likelihood([0.1, 2], inputs=[[1], [2]]), "inputs"),
        (lambda: DRIVEN.forecast([0.1, 2], 1, inputs=[[1], [2]]), "3"),
        (lambda: DRIVEN.stationary(), "inputs"),
        (lambda: DRIVEN.em_step([[0.1, 2]], priors=Priors(transition=2), inputs=[[[1], [2]]]), "not supported"),
        (lambda: HMM(START, Periodic([MOVES, MOVES]), LEVELS).stationary(), "no stationary distribution"),
        (lambda: DRIVEN.standard_errors([[0.1, 2]], inputs=[[[1], [1]]]), "input 0 is constant"),
        (lambda: LAGGED.log_likelihood([0.1, 2]), "needs more than 2"),
        (lambda: LAGGED.log_likelihood([0.1, 2, None, 1]), "Split the sequence at the gap"),
    ],
)
def test_what_has_no_meaning_is_refused(call, words):
    with pytest.raises(ValueError, match=words):
        call()


def test_pseudo_residuals_are_standard_normal_under_the_right_model_only():
    x = LAGGED.sample(4000, seed=0).observations
    assert stats.kstest(LAGGED.pseudo_residuals(x).ravel(), "norm").pvalue > 0.01
    assert stats.kstest(HMM(START, MOVES, LEVELS).pseudo_residuals(x).ravel(), "norm").pvalue < 1e-6
    with pytest.raises(UnsupportedError, match="lags"):
        LAGGED.pseudo_residuals(x, kind="ordinary")


def test_standard_errors_match_the_spread_of_repeated_fits():
    inputs = np.random.default_rng(0).normal(size=(1500, 1))

    def refitted(seed):
        data = [DRIVEN.sample(1500, seed, inputs=inputs).observations]
        model = DRIVEN.fit(data, 300, inputs=[inputs], frozen=["start"]).model
        errors = model.standard_errors(data, inputs=[inputs], frozen=["start"])
        return model.transition.weights[0, 1, 0], errors["transition"]["weights"][0, 1, 0]

    weights, errors = np.transpose([*map(refitted, range(40))])
    assert weights.std(ddof=1) == pytest.approx(errors.mean(), rel=0.3)  # 2.7 times the spread of 40 draws' deviation


def test_hamiltons_business_cycle():
    """Hamilton (1989), Econometrica 57, with the digits of EViews' estimates. A state is the last five regimes."""
    # The series stands in statsmodels' tests, which cannot be imported under our pytest settings.
    source = files("statsmodels.tsa.regime_switching").joinpath("tests/test_markov_autoregression.py").read_text()
    rgnp = ast.literal_eval(re.search(r"^rgnp = (\[.*?\])", source, re.MULTILINE | re.DOTALL)[1])
    moves, means = np.array([[0.754673, 0.245327], [0.095915, 0.904085]]), np.array([-0.358811, 1.163516])
    slopes, variance = np.array([0.013486, -0.057521, -0.246983, -0.212923]), np.exp(-0.262658) ** 2
    states = [*product(range(2), repeat=5)]  # the latest first
    transition = [[moves[old[0], new[0]] * (new[1:] == old[:-1]) for new in states] for old in states]
    intercepts = [[means[state[0]] - slopes @ means[list(state[1:])]] for state in states]
    emission = Regression(intercepts, [[variance]], "tied", lag_weights=np.tile(slopes[:, None, None], (32, 1, 1, 1)))
    model = HMM(HMM(np.full(32, 1 / 32), transition, emission).stationary(), transition, emission)

    assert model.log_likelihood(rgnp) == pytest.approx(-181.26339, abs=5e-6)
    case = Case(Fixture(id="hamilton", model=model.to_dict(), sequences=[[[x] for x in rgnp]]))
    assert case.referee.ask(lambda problem: problem.log_likelihood()) == pytest.approx(-181.26339, abs=5e-6)
