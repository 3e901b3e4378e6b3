"""The grid of families and stresses, and the rungs of size above it."""

from dataclasses import replace

import pytest

from crosscheck.execution.climbing import Budget
from crosscheck.fixtures.load import validation_fixtures
from crosscheck.fixtures.rungs import RUNGS
from crosscheck.report.run.headline import headline
from crosscheck.spec.families import FAMILIES
from crosscheck.spec.fixture import Stress
from crosscheck.targets.target import adapter_target
from crosscheck.workflows.run import Suite, run_validation
from tests.diagnosis.planted import implementation, source_of

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

UNHURRIED = Budget().times(100)


def validated(adapter, checks, fixtures, budget=UNHURRIED):
    suite = Suite.select(checks, fixtures, to_validate=True)
    return run_validation(adapter_target(adapter), replace(suite, budget=budget))


@pytest.mark.parametrize("stress", ["STEPS", "SEQUENCES", "STATES", "TINY", "ZEROS", "UNVISITED", "SCALE", "LENGTHS"])
def test_every_family_meets_the_stress(stress):
    families = {fixture.family for fixture in validation_fixtures() if fixture.stress == Stress[stress]}
    families |= {rung.variant.example.family for rung in RUNGS if rung.stress == Stress[stress]}
    assert families == set(FAMILIES.values())


def test_a_pass_states_its_reach():
    run = validated(implementation("every_family"), ["log_likelihood"], ["*-poisson"])
    assert "up to 50,000 steps" in headline(run)
    assert "300 states, 1,000 features and counts of 100," in headline(run)


def test_code_that_is_too_slow_for_a_rung_has_its_reach_cut_and_does_not_fail(tmp_path):
    slow = "def log_likelihood(model, x):\n", "def log_likelihood(model, x):\n    while len(x) > 5000: pass\n"
    (tmp_path / "mine.py").write_text(source_of("log_space", slow))
    budget = replace(UNHURRIED, call=0.5)
    run = validated(tmp_path / "mine.py", ["log_likelihood"], ["steps-4200", "rung-steps-*"], budget)
    assert run.exit_status == 0
    assert "Right on all that was tried: up to 4,200 steps" in headline(run)
    assert "6,007 steps in log_likelihood, for categorical (out of time" in headline(run)
