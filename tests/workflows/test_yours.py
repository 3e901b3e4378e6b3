"""`compare` judges the user's own object, with its options and the data's dtype."""

import copy
import json
import math
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from hmmlearn import hmm, vhmm
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import crosscheck
import ownimpl
from crosscheck.errors import InputError

pytestmark = pytest.mark.slow

READINGS = np.array([58, 60, 62, 60, 178, 180, 182, 180], dtype=np.uint8)[:, None]
WEATHER = {"start": [0.6, 0.4], "transition": [[0.7, 0.3], [0.4, 0.6]], "probs": [[0.1, 0.4, 0.5], [0.6, 0.3, 0.1]]}


def yours(model, data, **options):
    return crosscheck.compare(model, data, targets="yours", **options)


def first_line(found):
    return repr(found).splitlines()[0]


def returns(days=1500):
    rng = np.random.default_rng(0)
    is_turbulent = np.cumsum(rng.random(days) < 0.02) % 2
    return pd.DataFrame({"return": rng.normal(0, np.where(is_turbulent, 0.01, 0.003))})


def clusters(steps=120):
    rng = np.random.default_rng(1)
    return rng.normal(4 * (np.cumsum(rng.random(steps) < 0.1) % 2)[:, None], [1, 0.5, 2], (steps, 3))


def test_the_default_prior_is_named_first_with_its_effect_and_the_setting_that_removes_it():
    data = returns()
    fitted = hmm.GaussianHMM(2, n_iter=500, random_state=1).fit(data)
    free = copy.deepcopy(fitted).set_params(covars_prior=0, init_params="").fit(data)
    saved = pickle.dumps(fitted)
    found = yours(fitted, data)
    line, loss = first_line(found), free.score(data) - fitted.score(data)
    assert found.passed and pickle.dumps(fitted) == saved and loss > 10
    assert "covars_prior=0.01 moves the fit" in line and "covars_prior=0 removes it" in line and "'return'" in line
    assert float(line.split(" nats")[0].split()[-1]) == pytest.approx(loss, rel=0.02)
    own, alone = map(float, re.search(r"is (\S+) where the data alone give (\S+)\. ", line).groups())
    state = int(re.search(r"state (\d)", line)[1])
    assert [own, alone] == pytest.approx([math.sqrt(each.covars_[state].item()) for each in (fitted, free)], rel=0.01)
    assert first_line(yours(free, data)) == "Your GaussianHMM computes right on this data."


def test_data_keeps_its_dtype():
    fitted = hmm.GaussianHMM(2, covars_prior=0, random_state=0).fit(READINGS.astype(float))
    assert yours(fitted, READINGS.astype(float))
    for data in (READINGS, pd.DataFrame(READINGS, columns=["level"]), READINGS.astype(np.int16) + 100):
        found = (
            yours(fitted, data)
            if np.max(data) < 200
            else yours(hmm.GaussianHMM(2, random_state=0).fit(data * 1.0), data)
        )
        assert not found and [finding.cause for finding in found.findings] == ["squares-overflow"]
    assert "not 2. The cause: the squares of integer data overflow" in first_line(yours(fitted, READINGS))


def test_a_fit_that_the_overflow_broke_is_explained():
    with pytest.raises(InputError, match=r"negative variance in every state\. .* squares of the uint8 data overflow"):
        yours(hmm.GaussianHMM(2, n_iter=1, random_state=0).fit(READINGS), READINGS)


def test_a_dense_hmm_without_ends_gets_its_own_score_and_the_reason():
    from pomegranate.distributions import Categorical
    from pomegranate.hmm import DenseHMM

    model = DenseHMM([Categorical([row]) for row in WEATHER["probs"]], WEATHER["transition"], WEATHER["start"])
    found, exact = yours(model, [0, 1, 2]), math.log(0.033612)
    assert found.passed and model.ends is None
    assert found.log_likelihoods == pytest.approx({"exact": exact, "yours": exact - math.log(2)}, abs=1e-6)
    assert "is -4.08602, where the textbook's is -3.39287" in first_line(found) and "ends=torch.ones(2)" in first_line(
        found
    )


@pytest.mark.parametrize("kind", ["spherical", "diag", "full", "tied"])
def test_a_step_is_judged_under_the_objects_own_priors(kind):
    priors = {
        "startprob_prior": 2,
        "transmat_prior": np.array([[5, 0.9], [1, 5]]),
        "means_prior": 1.5,
        "means_weight": 3,
    }
    fitted = hmm.GaussianHMM(2, kind, covars_prior=0.7, covars_weight=6, params="tmc", random_state=0, **priors).fit(
        clusters()
    )
    assert {r.check: r.verdict for r in yours(fitted, clusters()).results}["em_step"] == "convention"


@pytest.mark.parametrize("kind", ["spherical", "diag", "full", "tied"])
def test_a_mixture_is_judged_under_its_own_priors(kind):
    prior = {"covars_prior": np.eye(3) if kind in ("full", "tied") else 2, "covars_weight": 3}
    fitted = hmm.GMMHMM(2, 2, covariance_type=kind, weights_prior=3, random_state=0, **prior).fit(clusters())
    assert {r.check: r.verdict for r in yours(fitted, clusters()).results}["em_step"] == "convention"


def test_a_known_fault_of_the_object_is_named():
    fitted = hmm.GMMHMM(2, 2, covariance_type="spherical", random_state=0).fit(clusters())
    assert [finding.cause for finding in yours(fitted, clusters()).findings] == ["spherical-mixture-denominator"]


def test_a_pipeline_is_judged_on_what_its_last_step_gets():
    data = pd.DataFrame(clusters(), columns=["a", "b", "c"])
    pipeline = make_pipeline(StandardScaler(), hmm.GaussianHMM(2, random_state=0)).fit(data)
    found = yours(pipeline, data)
    assert found and found.log_likelihoods["exact"] == pytest.approx(pipeline.score(data), rel=1e-12)


@pytest.mark.parametrize("kind", [vhmm.VariationalGaussianHMM, vhmm.VariationalCategoricalHMM])
def test_a_variational_model_is_judged_with_its_steps(kind):
    data = clusters(40) if "Gaussian" in kind.__name__ else (clusters(40)[:, :1] > 2).astype(int)
    found = yours(kind(2, random_state=0).fit(data), data)
    assert {r.check: r.verdict for r in found.results} == dict.fromkeys(
        ["log_likelihood", "posteriors", "viterbi", "variational"], "pass"
    )


def test_an_ownimpl_model_is_judged_with_missing_values():
    model = ownimpl.HMM(WEATHER["start"], WEATHER["transition"], ownimpl.Categorical(WEATHER["probs"]))
    assert [r.verdict for r in yours(model, [[0, None, 2, 1], [1, 1]]).results] == ["pass"] * 4


def test_the_parameters_of_dynamax_are_judged_through_their_class(request):
    import jax
    from dynamax.hidden_markov_model import DiagonalGaussianHMM

    # The setting is global, and these float32 data need it off whatever ran before.
    was_on = jax.config.jax_enable_x64
    request.addfinalizer(lambda: jax.config.update("jax_enable_x64", was_on))
    jax.config.update("jax_enable_x64", False)
    model = DiagonalGaussianHMM(2, 3)
    parameters, data = model.initialize(jax.random.PRNGKey(0))[0], clusters(20).astype(np.float32) / 4
    found = yours(parameters, data)
    assert found and found.log_likelihoods["yours"] == pytest.approx(float(model.marginal_log_prob(parameters, data)))


def test_the_json_of_pomegranate_0_14_is_read():
    def state(name, row):
        parameters = [dict(zip(["walk", "shop", "clean"], row, strict=True))]
        return {"name": name, "weight": 1.0, "distribution": {"name": "DiscreteDistribution", "parameters": parameters}}

    silent = [{"name": name, "distribution": None} for name in ("start", "end")]
    edges = [
        [i, j, p, p, None]
        for i, row in enumerate([*WEATHER["transition"], WEATHER["start"]])
        for j, p in enumerate(row)
    ]
    saved = {
        "class": "HiddenMarkovModel",
        "states": [*map(state, ["rain", "sun"], WEATHER["probs"]), *silent],
        "edges": edges,
    }
    saved |= {"silent_index": 2, "start_index": 2, "end_index": 3}
    found = crosscheck.compare(json.dumps(saved), "walk shop clean", targets="hmmlearn-log", checks="log_likelihood")
    assert found.log_likelihoods["exact"] == pytest.approx(math.log(0.033612))


def test_an_object_that_crashes_is_in_error_and_one_that_refuses_is_not_judged():
    fitted, data = hmm.GaussianHMM(2, random_state=0).fit(clusters()), clusters()
    data[3] = np.nan
    assert yours(fitted, data).run.exit_status == 3
    del fitted.implementation  # as in a model that hmmlearn 0.2.6 pickled
    assert first_line(yours(fitted, clusters())).startswith("Your GaussianHMM is in error on this data")


def test_a_fit_that_only_ran_out_of_steps_is_said_to_have():
    fitted = hmm.GaussianHMM(2, n_iter=2, covars_prior=0, random_state=1).fit(returns())
    assert fitted.monitor_.converged and "stopped only because n_iter=2 ran out" in first_line(yours(fitted, returns()))
