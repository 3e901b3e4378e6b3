"""ownimpl, hmmlearn and pomegranate reach the same model by training, and it is the referee's."""

import pytest
from numpy.testing import assert_allclose

from crosscheck.referee import Referee
from crosscheck.referee.rules import Rules
from crosscheck.spec.model import Model
from tests.side_by_side import TRAINING, each_ordinary_fixture, each_target, in_one_process

pytestmark = in_one_process


@each_ordinary_fixture
def test_the_three_libraries_take_the_same_baum_welch_step(libraries, fixture):
    model, sequences = fixture.model.json, fixture.sequences

    exact = Referee(fixture.model, fixture.observed).ask(lambda problem: problem.em_step(Rules()))
    ownimpl = Model(libraries.ownimpl.em_step(model, sequences)).tables
    hmmlearn = Model(libraries.hmmlearn.em_step(model, sequences)).tables
    pomegranate = Model(libraries.pomegranate.em_step(model, sequences)).tables

    for name, (value, *_) in exact.items():
        assert_allclose(ownimpl[name], value, rtol=0, atol=1e-11, err_msg=name)
        assert_allclose(hmmlearn[name], ownimpl[name], rtol=0, atol=1e-11, err_msg=name)
        assert_allclose(pomegranate[name], ownimpl[name], rtol=0, atol=1e-11, err_msg=name)


@each_target()
@pytest.mark.parametrize("check", TRAINING)
def test_every_fixture_matches_the_referee(comparison, target, check):
    assert comparison.against_the_referee(target, check) == {}


@each_target(but=["ownimpl"])
@pytest.mark.parametrize("check", ["em_step"])
def test_every_fixture_matches_ownimpl(comparison, target, check):
    assert comparison.against_ownimpl(target, check) == []
