"""An M-step with no closed form is judged by its objective: solved, a partial step, or wrong."""

import numpy as np
import pytest

from crosscheck.adapters.ownimpl import adapter
from crosscheck.checks import CHECKS
from crosscheck.execution.trial import Trial
from crosscheck.fixtures.load import shipped_fixtures
from crosscheck.judging.case import Case
from crosscheck.spec.model import Model
from crosscheck.targets.protocol import Answer, Declaration
from crosscheck.targets.worker.model import AdapterModel

FIXTURES = {fixture.id: fixture for fixture in shipped_fixtures()}
SEARCHED = {
    "student_t": "scales",
    "negative_binomial": "means",
    "von_mises": "concentrations",
    "gamma": "rates",
    "zero_inflated-poisson": "base.rates",
    "product-von_mises-gamma": "parts.0.concentrations",
    "logistic-gaussian-diag": "transition.weights",
}
each_variant = pytest.mark.parametrize("name", SEARCHED)


def verdict(fixture, model, check="em_step"):
    trial = Trial(Case(fixture), CHECKS[check], Declaration(protocol=1, operations=[check]))
    found = trial.collect(lambda _: Answer("returned", model.json)).judge().judgement
    return found.convention or found.verdict


def stepped(fixture, steps=1):
    return Model(adapter.fit(AdapterModel(fixture.model.json), fixture.sequences, steps, fixture.inputs).to_dict())


def astray(name):
    """A fitted fixture with one table moved off its maximum."""
    fixture, path = FIXTURES[f"fitted-{name}"], SEARCHED[name]
    return fixture.changed(model=fixture.model.with_tables(**{path: 1.5 * fixture.model.tables[path]})), path


@each_variant
def test_a_solved_step_passes_and_half_of_it_is_a_convention(name):
    fixture, path = astray(name)
    old, new = fixture.model.tables, (solved := stepped(fixture)).tables
    half = {each: (old[each] + new[each]) / 2 for each in old if each.startswith(path.rpartition(".")[0])}
    half = {each: table for each, table in half.items() if each not in ("start", "transition")}
    assert verdict(fixture, solved) == "pass"
    assert verdict(fixture, solved.with_tables(**half)) == "partial-m-step"


@each_variant
def test_a_step_down_is_wrong(name):
    fixture, path = FIXTURES[f"fitted-{name}"], SEARCHED[name]
    solved = stepped(fixture)
    assert verdict(fixture, solved.with_tables(**{path: 1.02 * solved.tables[path]})) == "wrong"


def test_an_emission_that_is_not_trained_at_all_is_wrong():
    fixture, _ = astray("student_t")
    assert verdict(fixture, stepped(fixture).with_tables(**fixture.model.emission.tables)) == "wrong"


def test_a_partial_step_does_not_excuse_the_tables_that_have_a_formula():
    fixture, _ = astray("student_t")
    solved = stepped(fixture)
    assert (
        verdict(fixture, solved.with_tables(transition=(solved.transition + fixture.model.transition) / 2)) == "wrong"
    )


def test_logits_may_differ_by_a_constant_in_each_row():
    fixture, _ = astray("logistic-gaussian-diag")
    solved = stepped(fixture)
    shifted = solved.tables["transition.intercepts"] + np.array([[3], [-1]])
    assert verdict(fixture, solved.with_tables(**{"transition.intercepts": shifted})) == "pass"


def test_a_fit_that_learns_ends_and_leaves_the_degrees_of_freedom_is_no_fault():
    fixture, _ = astray("student_t")
    chance = fixture.shape.sequences / fixture.shape.steps
    ended = fixture.model.with_tables(end=np.full(2, chance), transition=fixture.model.transition * (1 - chance))
    fitted = adapter.build(AdapterModel(ended.json)).fit(fixture.sequences, 3, None, frozen=["dofs"]).model
    assert verdict(fixture, Model(fitted.to_dict()), "fit").startswith("learns-end")


@pytest.mark.parametrize(
    ("name", "path", "columns", "expected"),
    [
        ("von_mises", "concentrations", slice(None), "wrong"),
        ("logistic-gaussian-diag", "transition.weights", slice(None), "wrong"),
        ("logistic-gaussian-diag", "transition.weights", slice(1, None), "wrong"),
        ("student_t", "dofs", slice(None), "dofs-held-fixed"),
    ],
)
def test_a_table_that_is_never_trained_is_no_partial_step(name, path, columns, expected):
    fixture = FIXTURES[f"{name}-1"]
    solved = stepped(fixture)
    table = solved.tables[path].copy()
    table[..., columns] = fixture.model.tables[path][..., columns]
    halfway = {
        each: (solved.tables[each] + fixture.model.tables[each]) / 2 for each in solved.tables if "scales" in each
    }
    assert verdict(fixture, solved.with_tables(**halfway, **{path: table})) == expected
