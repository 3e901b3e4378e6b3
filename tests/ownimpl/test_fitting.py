"""Fitting from data alone, model selection, and published figures."""

from itertools import permutations

import numpy as np
import pytest
from statsmodels import datasets

from crosscheck.adapters.ownimpl.adapter import outline
from ownimpl import HMM, Categorical, Gaussian, Poisson, fit_from_data, left_to_right
from tests.ownimpl.models import EARTHQUAKES, FAMILIES, random_model, random_sequences
from tests.ownimpl.oracle import Enumeration, assert_close, assert_same_model, rows

TRANSITION = np.array([[0.8, 0.15, 0.05], [0.1, 0.7, 0.2], [0.25, 0.05, 0.7]])


@pytest.mark.parametrize(
    "emission",
    [
        Gaussian([[0, 0], [4, 1], [-1, 5]], [[1, 0.5], [0.7, 1.5], [2, 1]]),
        Categorical([[0.8, 0.1, 0.05, 0.05], [0.05, 0.8, 0.1, 0.05], [0.05, 0.05, 0.3, 0.6]]),
    ],
    ids=lambda emission: emission.family,
)
def test_a_known_model_is_recovered_up_to_relabelling(emission):
    truth = HMM([0.5, 0.3, 0.2], TRANSITION, emission)
    found = fit_from_data(
        [truth.sample(1000, seed).observations for seed in range(10)], 3, emission.family, restarts=3
    ).model
    wanted, got = (getattr(model.emission, next(iter(emission.parameters))) for model in (truth, found))
    order = min(map(list, permutations(range(3))), key=lambda order: np.abs(got[order] - wanted).sum())
    assert_close(got[order], wanted, atol=0.08)
    assert_close(found.transition[np.ix_(order, order)], TRANSITION, atol=0.04)


def test_a_left_to_right_topology_is_kept_and_its_states_found_in_order():
    shape = left_to_right(3, stay=0.9, end=True)
    truth = HMM(shape.start, shape.transition, Poisson([[20], [2], [9]]), end=shape.end)
    sequences = [truth.sample(500, seed).observations for seed in range(60)]
    found = fit_from_data(sequences, 3, "poisson", topology=left_to_right(3, end=True), restarts=2).model
    assert np.array_equal(found.transition > 0, shape.transition > 0)
    assert_close(found.emission.rates, truth.emission.rates, rtol=0.1)


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_fits_from_data_repeatably(family):
    emission = (model := random_model(family)).emission
    sequences = [*random_sequences(model, (150, 100)), [None]]
    first, second = (fit_from_data(sequences, 2, restarts=2, max_steps=4, **outline(emission)) for _ in "12")
    assert_same_model(first.model, second.model, rtol=0, atol=0)
    assert min(np.diff(first.history)) > 0


def test_earthquake_em_follows_zucchini_and_macdonald_table_4_1():
    fit = HMM([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], Poisson([[10], [30]])).fit([EARTHQUAKES], 200, None)
    assert_close(np.array(fit.history)[[0, 1, 2, 30]], [-413.27542, -343.76023, -343.13618, -341.87871], atol=5e-6)
    assert_close(fit.model.emission.rates, [[15.421], [26.018]], atol=5e-4)


def test_the_published_earthquake_optimum_is_found_from_data_alone(capsys):
    fit = fit_from_data([EARTHQUAKES], 2, "poisson", tol=1e-9, progress=True)
    assert_close(fit.history[-1], -341.8787, atol=5e-5)
    assert "Fitting 2 states" in capsys.readouterr().err


def test_the_published_earthquake_forecasts():
    # Zucchini and MacDonald (2009), the stationary three-state fit.
    transition = rows(
        np.array([[0.9546243, 0.0244426, 0.0209331], [0.0497668, 0.8993673, 0.0508659], [0, 0.196642, 0.803358]])
    )
    emission = Poisson([[13.14573], [19.72101], [29.71437]])
    model = HMM(HMM([1, 0, 0], transition, emission).stationary(), transition, emission)
    assert_close(model.start, [0.4436, 0.4045, 0.1519], atol=5e-5)
    assert_close(model.log_likelihood(EARTHQUAKES), -329.46028, atol=5e-6)
    published = [[0.951, 0.028, 0.021], [0.909, 0.053, 0.038], [0.674, 0.22, 0.107], [0.482, 0.373, 0.145]]
    assert_close(model.forecast(EARTHQUAKES, 30)[[0, 1, 9, 29]], published, atol=5e-4)


@pytest.mark.parametrize(
    ("family", "emission_parameters"),
    [
        ("categorical", 9),
        ("gamma", 12),
        ("gaussian-full", 15),
        ("gaussian-tied", 9),
        ("mixture-spherical", 21),
        ("mixture-tied", 24),
    ],
)
@pytest.mark.parametrize("end", [False, True])
def test_information_criteria(family, emission_parameters, end):
    model = random_model(family, end=end)
    sequence, free = [*random_sequences(model, [3])[0], None], 2 + 6 + 3 * end + emission_parameters
    deviance = -2 * np.log(Enumeration(model.to_dict(), sequence).likelihood)
    assert_close([model.aic([sequence]), model.bic([sequence])], [deviance + 2 * free, deviance + np.log(3) * free])


REAL_DATA = {
    "stackloss": ["STACKLOSS", "AIRFLOW"],
    "strikes": ["duration"],
    "anes96": ["TVnews", "selfLR"],
    "macrodata": ["tbilrate", "unemp"],
    "nile": ["volume"],
}


@pytest.mark.parametrize("name", REAL_DATA)
@pytest.mark.parametrize("kind", ["diag", "full"])
def test_real_data_with_repeated_values_gets_a_fit(name, kind):
    values = getattr(datasets, name).load_pandas().data[REAL_DATA[name]].to_numpy()[:300]
    fit = fit_from_data([values], 4, "gaussian", covariance_type=kind, restarts=3)
    assert fit.history[-1] == pytest.approx(fit.model.log_likelihood(values)) and fit.history[-1] >= fit.history[0]


def test_a_fit_says_what_it_did_for_repeated_values_and_for_zeros():
    (note,) = fit_from_data([[0.0] * 30 + [1.0, 2, 3, 2, 1] * 6], 2, "gaussian").notes
    assert "variance_floor=[0.0833]" in note  # 1/12, the variance of rounding to whole numbers
    fit = fit_from_data([[0, 1.5, 0.2, 0, 3.1, 0.7]], 1, "gamma")
    assert "zero_inflated" in fit.notes[0] and fit.model.emission.zero_probs.item() == pytest.approx(1 / 3)


def test_a_gamma_state_that_shrinks_to_the_last_digit_counts_as_collapsed():
    marks = "3353552422314132211134125211555531145345512125425341423254331555442222231231515232553425112115232322"
    fit = fit_from_data([[*map(float, marks)]], 2, "gamma")
    assert min(np.diff(fit.history)) > -1e-9 and fit.model.emission.shapes.max() < 1e6
