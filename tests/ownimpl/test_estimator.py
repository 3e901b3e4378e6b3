"""The estimator, as scikit-learn and a user of hmmlearn expect it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hmmlearn import hmm as hmmlearn
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from ownimpl import HMM, Gaussian, HMMEstimator, Logistic, hmm
from tests.ownimpl.oracle import Enumeration, assert_close

TRUTH = HMM([0.5, 0.5], [[0.95, 0.05], [0.1, 0.9]], Gaussian([[0, 100], [4, 130]], [[1, 50], [0.5, 80]]))
X, PATH = (drawn := TRUTH.sample(400, seed=0)).observations, drawn.path
FRAME = pd.DataFrame(X, columns=["speed", "pulse"])
NEED_INDEPENDENT_ROWS = dict.fromkeys(
    ["check_methods_subset_invariance", "check_methods_sample_order_invariance"], "a row depends on its neighbours"
)


def quick(states=2, **settings):
    return HMMEstimator(states, n_init=2, random_state=0, **settings)


def agreement(path):
    return max((path == PATH).mean(), (path != PATH).mean())


@parametrize_with_checks([quick(n_iter=20)], expected_failed_checks=lambda _: NEED_INDEPENDENT_ROWS)
def test_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


def test_it_works_in_a_pipeline_and_survives_clone_and_pickle():
    pipeline = make_pipeline(StandardScaler(), quick()).fit(X)
    assert agreement(pipeline.predict(X)) > 0.98
    assert pickle.loads(pickle.dumps(pipeline)).score(X) == pipeline.score(X) == clone(pipeline).fit(X).score(X)


def test_a_grid_search_over_subjects_prefers_two_states_to_one():
    frame = FRAME.assign(subject=np.repeat(list("abcd"), 100))
    search = GridSearchCV(quick(sequence_column="subject"), {"n_components": [1, 2]}, cv=GroupKFold(2))
    assert search.fit(frame, groups=frame["subject"]).best_params_ == {"n_components": 2}


def test_lengths_part_the_sequences_by_name_or_in_hmmlearns_place():
    fitted = quick().fit(X, lengths=[150, 250])
    assert fitted.score(X, [150, 250]) == pytest.approx(fitted.score(X[:150]) + fitted.score(X[150:]), rel=1e-14)
    assert np.array_equal(quick().fit(X, [150, 250]).startprob_, fitted.startprob_)
    with pytest.raises(ValueError, match="sum to the 400 rows"):
        fitted.score(X, lengths=[150, 249])


def test_a_frame_is_matched_by_name_and_its_gaps_are_missing():
    fitted = quick().fit(FRAME)
    assert fitted.score(FRAME[["pulse", "speed"]]) == fitted.score(FRAME)
    assert list(fitted.sample(3)[0].columns) == ["speed", "pulse"]
    with pytest.raises(ValueError, match="pulse"):
        fitted.score(FRAME.rename(columns={"pulse": "other"}))
    steps = [[0.1, None], [None, None], [4.2, 128.0]]
    expected = np.log(Enumeration(fitted.model_.to_dict(), steps).likelihood)
    for dtype in ("float64", "Float64"):
        assert_close(fitted.score(pd.DataFrame(steps, columns=FRAME.columns, dtype=dtype)), expected)


def test_a_column_of_inputs_drives_the_transitions():
    truth = HMM([0.5, 0.5], Logistic([[0, -2], [-2, 0]], [[[0], [2]], [[0], [0]]]), TRUTH.emission)
    heat = np.random.default_rng(0).normal(size=(3000, 1))
    frame = pd.DataFrame(np.hstack([heat, truth.sample(3000, 0, inputs=heat).observations]), columns=["heat", "a", "b"])
    fitted = quick(input_columns=["heat"]).fit(frame)
    slow, fast = np.argsort(fitted.means_[:, 0])
    assert fitted.model_.transition.weights[slow, fast, 0] == pytest.approx(2, abs=0.3)


@pytest.mark.parametrize("kind", ["spherical", "diag", "full", "tied"])
def test_code_for_hmmlearn_runs_after_a_change_of_import(kind):
    def script(module):
        model = module.GaussianHMM(n_components=2, covariance_type=kind, n_iter=3, tol=-np.inf, init_params="")
        model.startprob_, model.transmat_ = np.array([0.4, 0.6]), np.array([[0.8, 0.2], [0.3, 0.7]])
        model.means_ = np.array([[1.0, 105], [3, 120]])
        full = np.array([np.diag([2.0, 90])] * 2)
        model.covars_ = {"spherical": [9.0, 9], "diag": [[2.0, 90]] * 2, "full": full, "tied": full[0]}[kind]
        before = model.score(X), model.predict_proba(X), *model.decode(X, [100, 300]), model.bic(X)
        model.covars_prior = 0
        return *before, model.fit(X).means_, model.transmat_, model.score(X)

    for ours, theirs in zip(script(hmm), script(hmmlearn), strict=True):
        assert_close(ours, theirs, rtol=1e-8, atol=1e-10)


def test_a_left_to_right_chain_that_is_set_by_hand_finds_its_states_in_order():
    levels = np.repeat([0.0, 5, 10], 40)[:, None]
    model = hmm.GaussianHMM(3, init_params="cm", params="cmt", random_state=0)
    model.startprob_, model.transmat_ = np.eye(3)[0], np.array([[0.5, 0.5, 0], [0, 0.5, 0.5], [0, 0, 1]])
    model.fit(levels + np.random.default_rng(0).normal(size=levels.shape))
    assert_close(model.means_.ravel(), [0, 5, 10], atol=0.5)
    assert model.startprob_.tolist() == [1, 0, 0] and not np.tril(model.transmat_, -1).any()


def test_numbered_categories_are_labels():
    answers = pd.DataFrame({"answer": pd.Categorical([10, 2000, 2000, 10, None, -1])})
    assert hmm.CategoricalHMM(1).fit(answers).emissionprob_.tolist() == [[0.2, 0.4, 0.4]]


def test_a_second_argument_that_hmmlearn_means_otherwise_is_refused():
    with pytest.raises(TypeError):
        hmm.GMMHMM(2, 3)
    assert clone(hmm.GMMHMM(2, n_mix=3, covariance_type="full")).covariance_type == "full"


def test_a_multinomial_samples_with_the_trials_that_it_was_fitted_to():
    assert hmm.MultinomialHMM(1).fit([[1, 4], [3, 2]]).sample(3)[0].sum(axis=1).tolist() == [5, 5, 5]
