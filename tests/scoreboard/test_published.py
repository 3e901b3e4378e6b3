"""Figures in print, reproduced on data that are loaded from the library that ships them."""

import json
import subprocess

import numpy as np
import pytest

import ownimpl
from crosscheck.targets.environments.own import in_its_environment
from crosscheck.targets.registry import one_target
from tests.referee.plain import referee_of

pytestmark = pytest.mark.scoreboard

# Visser and Speekenbrink's paper on depmixS4, as the package ships it: two Gaussian states on response times. The data
# hold three series, which that model reads as one. Taken apart, they give -84.34.
SPEED = pytest.approx(-88.73, abs=0.005)
FIT = """
library(depmixS4)
data(speed)
set.seed(1)
fitted <- fit(depmix(rt ~ 1, data = speed, nstates = 2))
for (numbers in list(speed$rt, getpars(fitted), logLik(fitted))) cat("[", toString(sprintf("%.17g", numbers)), "]\\n")
"""


@pytest.fixture(scope="module")
def speed(tmp_path_factory):
    """The series, the model that depmixS4 fits to them, and the log-likelihood that it reports."""
    target = in_its_environment(one_target("depmixs4", None))
    (script := tmp_path_factory.mktemp("speed") / "fit.R").write_text(FIT)
    command = [*target.wrapper, "Rscript", script]
    done = subprocess.run(command, env=target.environment(), capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    times, parameters, (reported,) = map(json.loads, done.stdout.splitlines()[-3:])
    start, transition, responses = np.split(parameters, [2, 6])
    means, deviations = responses.reshape(2, 2, 1).transpose(1, 0, 2)
    model = ownimpl.HMM(start, transition.reshape(2, 2), ownimpl.Gaussian(means, deviations**2, "diag"))
    return [np.reshape(times, (-1, 1))], model, reported


def exact_log_likelihood(model, series):
    return referee_of(model.to_dict(), [each.tolist() for each in series]).ask(lambda problem: problem.log_likelihood())


def test_depmixs4_reaches_the_published_figure_and_the_referee_agrees(speed):
    series, model, reported = speed
    assert reported == SPEED
    assert exact_log_likelihood(model, series) == pytest.approx(reported, rel=1e-11)


def test_ownimpl_reaches_the_published_figure_and_the_referee_agrees(speed):
    series, _, _ = speed
    fit = ownimpl.fit_from_data(series, 2, "gaussian")
    assert fit.history[-1] == SPEED
    assert exact_log_likelihood(fit.model, series) == pytest.approx(fit.history[-1], rel=1e-11)
