"""The referee's densities against scipy.stats, and its M-steps against what they are meant to maximise."""

import numpy as np
import pytest
from scipy import special, stats

from crosscheck.fixtures.generators.variants import VARIANTS
from crosscheck.fixtures.load import shipped_fixtures
from crosscheck.judging.case import Case
from crosscheck.referee.rules import Rules
from crosscheck.referee.variational import variational_step
from crosscheck.targets.worker.model import AdapterModel, as_sequence
from tests.ownimpl import oracle
from tests.referee.plain import referee_of

FIXTURES = {fixture.id: fixture for fixture in shipped_fixtures()}
NAMES = [*(f"{variant.name}-1" for variant in VARIANTS if variant.name != "categorical"), "missing-gaussian_mixture"]
NAMES += [name for name in FIXTURES if name.startswith("missing-part-of-")]


@pytest.mark.parametrize("name", NAMES)
def test_densities(name):
    fixture = FIXTURES[name]
    model, steps, inputs = AdapterModel(fixture.model.json), fixture.sequences[0], fixture.inputs and fixture.inputs[0]
    expected = oracle.densities(fixture.model.json, steps, inputs)
    actual = Case(fixture).referee.ask(lambda problem: problem.lattices[0].densities)
    np.testing.assert_allclose(actual, expected, rtol=1e-12, equal_nan=False)
    if not fixture.shape.has_missing:
        ready_made = model.densities(as_sequence(steps, model), inputs and np.array(inputs))
        np.testing.assert_allclose(ready_made, expected, rtol=1e-12, equal_nan=False)


@pytest.mark.parametrize("name", ["missing-spherical", "missing-gamma"])
def test_no_small_change_improves_on_the_m_step_with_missing_values(name):
    fixture, rng = FIXTURES[name], np.random.default_rng(0)
    ask = Case(fixture).referee.ask
    best = fixture.model.with_tables(**{path: new[0] for path, new in ask(lambda p: p.em_step(Rules())).items()})
    weights = np.vstack([ask(lambda p, n=n: p.lattices[n].posteriors) for n in range(len(fixture.sequences))])

    def objective(model):
        return (weights * np.log(np.vstack([oracle.densities(model.json, x) for x in fixture.sequences]))).sum()

    for path, table in best.emission.tables.items():
        nudge = 1e-6 * rng.normal(size=table.shape)
        assert max(objective(best.with_tables(**{path: table + way})) for way in (nudge, -nudge)) < objective(best)


def test_with_one_state_the_variational_bound_is_the_exact_evidence():
    """The posterior is then conjugate, and the evidence a product of Student t densities."""
    data, prior = (
        [1.0, 2.0, 4.0],
        {"start": [1], "transition": [[1]], "means": [[0.5]], "mean_weights": [2], "dofs": [3], "scatters": [[[1.5]]]},
    )
    evidence, (mean, weight, dof, scatter) = 0, (0.5, 2, 3, 1.5)
    for x in data:
        evidence += stats.t(dof, mean, np.sqrt(scatter * (weight + 1) / (weight * dof))).logpdf(x)
        scatter += weight / (weight + 1) * (x - mean) ** 2
        mean, weight, dof = (weight * mean + x) / (weight + 1), weight + 1, dof + 1
    referee = referee_of(FIXTURES["variational-three-points"].model, [[[x] for x in data]])
    posterior = referee.ask(lambda problem: variational_step(problem, prior, prior))
    del posterior["bound"]
    assert referee.ask(lambda problem: variational_step(problem, prior, posterior))["bound"] == pytest.approx(
        evidence, rel=1e-13
    )


def test_a_gamma_shape_solves_its_equation():
    shape = (
        referee_of(FIXTURES["gamma-two-points"].model, [[[1.0], [2.0]]])
        .ask(lambda p: p.em_step(Rules()))["shapes"][0]
        .item()
    )
    assert np.log(shape) - special.digamma(shape) == pytest.approx(np.log(1.5) - np.log(2) / 2, rel=1e-13)
