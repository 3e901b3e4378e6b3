"""The compiled pass is held to the balls, within the bound that it claims for itself."""

import numpy as np
import pytest
from flint import arb
from hypothesis import given, settings
from hypothesis import strategies as st

from crosscheck.checks import CHECKS
from crosscheck.checks.decoding import exact_path, exact_score, shortfall
from crosscheck.checks.inference.likelihood import exact_log_likelihood
from crosscheck.checks.inference.tables import exact_posteriors
from crosscheck.checks.training.baum_welch import ask_em_step
from crosscheck.fixtures.load import shipped_fixtures
from crosscheck.judging.case import Case, NoRightAnswer
from crosscheck.judging.objective import PARTIAL_STEP
from crosscheck.referee import Undecided
from crosscheck.referee.balls import precision
from crosscheck.referee.columns import Column
from crosscheck.referee.compiled import data
from crosscheck.referee.decoding import runner_up
from crosscheck.targets.protocol import Declaration

FIXTURES = [
    fixture
    for fixture in shipped_fixtures()
    if not (fixture.invalid or fixture.slow) and fixture.shape.work < 4_000 and fixture.shape.features < 20
    if any(
        CHECKS[name].applies_to(fixture)
        for name in ("em_step", "known_states", "sequence_weights", "priors", "missing_data")
    )
]


@pytest.fixture(autouse=True)
def short_blocks(monkeypatch):
    """So that sequences cross from block to block, and start and end inside them."""
    monkeypatch.setattr(data, "MOST_ROWS", 16)


def compare(fixture):
    """True if the compiled pass gave the answers, and did not hand over to the balls."""
    exact, compiled = Case(fixture), Case(fixture, is_large=True)
    bounds = [each.referee_error for each in compiled.tolerance("float64").sequences]
    for n, bound in enumerate(bounds):
        right = exact_log_likelihood(exact, n)
        assert exact_log_likelihood(compiled, n) == pytest.approx(right, rel=2e-16, abs=bound)
        if right == -np.inf:
            continue
        assert np.allclose(exact_posteriors(compiled, n), exact_posteriors(exact, n), rtol=bound, atol=1e-290)
        path = exact_path(compiled, n)
        assert shortfall(exact, n, exact_path(exact, n), path) <= bound
        assert exact_score(compiled, n, path) == pytest.approx(exact_score(exact, n, path), rel=2e-16, abs=bound)
        assert compiled.about(n, "tie", runner_up) == pytest.approx(exact.about(n, "tie", runner_up), abs=2 * bound)
        assert compiled.tolerance("float64", n).probability == pytest.approx(
            exact.tolerance("float64", n).probability, rel=0.5
        )
    exact.require_possible()
    own = compiled.referee.ask(lambda problem: problem.em_step(exact.rules))
    stepped = fixture.model.with_tables(**{name: value for name, (value, *_) in own.items()})
    if np.isfinite(stepped.parameter_sizes).all():
        (question,) = ask_em_step(exact, Declaration(protocol=1, operations=["em_step"]))
        found = question.expectation("float64").judge_value(stepped.json)
        # Two searches for a size or a number of degrees of freedom that is all but infinite stop at different places.
        assert found.verdict == "pass" or (found.convention == PARTIAL_STEP and found.effect < 1e-5)
    return all(bounds)


@pytest.mark.parametrize("family", sorted({fixture.family.name for fixture in FIXTURES}))
def test_it_keeps_its_bound_on_every_family(family):
    used = []
    for fixture in (fixture for fixture in FIXTURES if fixture.family.name == family):
        try:
            used.append(compare(fixture))
        except (Undecided, NoRightAnswer):
            assert fixture.tier != "core", fixture.id
        except AssertionError as error:
            raise AssertionError(fixture.id) from error
    assert sum(used) >= 0.8 * len(used) > 3


@settings(derandomize=True, max_examples=200, deadline=None)
@given(*[st.floats(1e-3, 1e6)] * 3)
def test_a_column_holds_the_true_value(x, mean, rate):
    def formula(x):
        offset = x - arb(mean)
        return (-offset * offset * (1 / arb(rate)) / 2).exp() * arb(rate) ** x / (x + 1).gamma() + x ** arb(0.5)

    with precision(128):
        found = formula(Column(np.array([x]))).log
        assert arb(found.middle[0], found.radius[0]).contains(formula(arb(x)).log())
