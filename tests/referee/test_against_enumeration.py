"""The referee on every variant, against a sum over every path with densities from scipy.stats."""

import numpy as np
import pytest
from scipy import optimize, stats

from crosscheck.fixtures.generators.variants import VARIANTS, every_variant
from crosscheck.fixtures.load import shipped_fixtures
from crosscheck.judging.case import Case
from crosscheck.referee.decoding import best_path
from crosscheck.referee.gradient import gradient
from crosscheck.referee.information import directions, information, standard_errors
from crosscheck.referee.residuals import pseudo_residuals
from crosscheck.referee.rules import Rules
from crosscheck.spec.tables import Constraint
from tests.ownimpl import oracle

FITTED = {fixture.id: fixture for fixture in shipped_fixtures() if fixture.source == "fitted"}


def named(variant):
    return variant.name


def drawn(variant, lengths=(5,), **form):
    return variant.drawn(f"enumerated {variant.name}", "", lengths, 2, 3, **form)


def enumerated(fixture, model=None, n=0):
    inputs = fixture.inputs and fixture.inputs[n]
    return oracle.Enumeration((model or fixture.model).json, fixture.sequences[n], inputs=inputs)


@pytest.mark.parametrize("end", [False, True])
@pytest.mark.parametrize("variant", [*every_variant()], ids=named)
def test_likelihood_posteriors_and_best_path(variant, end):
    fixture = drawn(variant, end=end)
    truth, ask = enumerated(fixture), Case(fixture).referee.ask
    oracle.assert_close(ask(lambda problem: problem.lattices[0].likelihood), truth.likelihood, atol=0)
    oracle.assert_close(ask(lambda problem: problem.lattices[0].posteriors), truth.posteriors())
    best = ask(lambda problem: best_path(problem.lattices[0]))
    assert truth.joint[best] == pytest.approx(max(truth.joint.values()), rel=1e-12, abs=0)


@pytest.mark.parametrize("variant", VARIANTS, ids=named)
def test_the_gradient_is_the_slope_of_the_enumerated_likelihood(variant):
    fixture, rng = drawn(variant, [4]), np.random.default_rng(0)
    slopes, model = Case(fixture).referee.ask(gradient), fixture.model
    for path, table in model.tables.items():
        way = rng.normal(size=table.shape)
        way = way + way.swapaxes(-1, -2) if model.parameters[path].is_matrix else way
        way -= way.mean(axis=-1, keepdims=True) * (model.parameters[path].constraint is Constraint.DISTRIBUTION)
        up, down = (enumerated(fixture, model.with_tables(**{path: table + step * way})) for step in (1e-6, -1e-6))
        expected = np.log(up.likelihood / down.likelihood) / 2e-6
        assert (slopes[path] * way).sum() == pytest.approx(expected, rel=1e-5, abs=1e-7), path


@pytest.mark.parametrize("variant", [each for each in VARIANTS if "mixture" not in each.name], ids=named)
def test_no_small_change_improves_on_the_m_step(variant):
    """The objective is worked out here, from scipy's densities. The referee gives only the posteriors."""
    fixture = FITTED.get(f"fitted-{variant.name}") or drawn(variant, [60])
    fixture = fixture.keeping([(0, range(len(fixture.sequences[0]))), (0, range(20))])
    old, ask, rng = fixture.model, Case(fixture).referee.ask, np.random.default_rng(0)
    best = old.with_tables(**{path: new[0] for path, new in ask(lambda problem: problem.em_step(Rules())).items()})
    weights = [ask(lambda problem, n=n: problem.lattices[n].posteriors) for n in range(2)]

    def objective(model):
        data = zip(fixture.sequences, fixture.inputs or [None] * 2, weights, strict=True)
        return sum(weighted_logs(w, oracle.densities(model.json, x, inputs)) for x, inputs, w in data)

    def weighted_logs(weights, densities):
        return np.sum(weights * np.log(densities.clip(min=1e-300)))

    top = objective(best)
    assert top >= objective(old)
    for path, parameter in best.emission.parameters.items():
        table = best.tables[path]
        if not np.isfinite(table).all() or abs(table).max() > 1e4 or abs(table).min() < 1e-4:
            continue  # at a bound
        way = 1e-3 * table * rng.normal(size=table.shape)
        way = way + way.swapaxes(-1, -2) if parameter.is_matrix else way
        for moved in (table + way, table - way):
            moved = oracle.rows(moved) if parameter.constraint is Constraint.DISTRIBUTION else moved
            assert objective(best.with_tables(**{path: moved})) < top, path


@pytest.mark.parametrize("name", ["logistic-gaussian-diag", "periodic-gaussian-diag"])
def test_the_transitions_m_step_is_the_maximum_that_scipy_finds(name):
    fixture = drawn(next(each for each in VARIANTS if each.name == name), [6] * 6)
    old, pairs = fixture.model, [enumerated(fixture, n=n).pairs() for n in range(6)]
    paths = [path for path in old.tables if path.startswith("transition")]
    new = Case(fixture).referee.ask(lambda problem: problem.em_step(Rules()))

    def objective(tables):
        fields, inputs = old.with_tables(**tables).json, fixture.inputs or [None] * 6
        steps = ((n, t) for n in range(6) for t in range(5))
        return sum((pairs[n][t] * np.log(oracle.matrix_into(fields, t + 1, inputs[n]))).sum() for n, t in steps)

    def unpacked(x):
        parts = np.split(x, np.cumsum([old.tables[path].size for path in paths])[:-1])
        tables = {path: part.reshape(old.tables[path].shape) for path, part in zip(paths, parts, strict=True)}
        return tables if old.kind == "logistic" else {path: oracle.rows(np.exp(tables[path])) for path in paths}

    found = optimize.minimize(lambda x: -objective(unpacked(x)), np.zeros(sum(old.tables[p].size for p in paths)))
    assert objective({path: new[path][0] for path in paths}) == pytest.approx(-found.fun, abs=1e-4)


@pytest.mark.parametrize("family", ["gamma", "student_t", "poisson", "negative_binomial"])
def test_pseudo_residuals(family):
    """A count's is that of the middle of its own probability."""
    fixture = drawn(next(each for each in VARIANTS if each.name == family), [4])
    fields, x = fixture.model.json, np.array(fixture.sequences[0])
    states = [oracle.by_feature(fields["emission"], k) for k in range(2)]
    below = np.array([own.cdf(x) - (own.pmf(x) / 2 if hasattr(own.dist, "pmf") else 0) for own in states])
    for with_later_steps in (False, True):
        blanked = ([*x[:t], [None] * 3, *x[t + 1 :][: 4 * with_later_steps]] for t in range(4))
        chances = np.array([oracle.Enumeration(fields, steps).posteriors()[t] for t, steps in enumerate(blanked)])
        found = Case(fixture).referee.ask(lambda problem, later=with_later_steps: pseudo_residuals(problem, 0, later))
        oracle.assert_close(found, stats.norm.ppf(np.einsum("tk,ktd->td", chances, below)), rtol=1e-8, atol=1e-10)


def test_with_one_state_the_standard_errors_are_those_of_least_squares():
    rng = np.random.default_rng(0)
    u, x = rng.normal(size=(2, 30))
    line = stats.linregress(u, x)
    variance = np.mean((x - line.intercept - line.slope * u) ** 2)
    tables = {"intercepts": [[line.intercept]], "weights": [[[line.slope]]], "covariances": [[variance]]}
    model = {
        "start": [1],
        "transition": [[1]],
        "emission": {"family": "regression", "covariance_type": "diag", **tables},
    }
    fixture = FITTED["fitted-gamma"].changed(model=model, sequences=[x[:, None].tolist()], inputs=[u[:, None].tolist()])
    ways = list(directions(fixture.model))
    curvature = Case(fixture).referee.ask(lambda problem: information(problem, ways))
    errors = standard_errors(fixture.model, ways, np.linalg.inv(curvature))
    unbiased = np.sqrt(30 / 28)  # scipy divides by the degrees of freedom
    assert errors["weights"].item() * unbiased == pytest.approx(line.stderr, rel=1e-6)
    assert errors["intercepts"].item() * unbiased == pytest.approx(line.intercept_stderr, rel=1e-6)
    assert errors["covariances"].item() == pytest.approx(variance * np.sqrt(2 / 30), rel=1e-6)


@pytest.mark.parametrize("name", FITTED)
def test_each_fitted_fixture_is_at_a_maximum(name):
    fixture = FITTED[name]
    rules = Rules(frozenset({"dofs"} if "whole-dofs" in name else ()))
    before, after = Case(fixture).referee.ask(lambda p: [p.log_likelihood(), p.after(1, rules).log_likelihood()])
    assert abs(after - before) < 1e-8
