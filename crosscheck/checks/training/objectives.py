"""Training towards other objectives: the variational bound, mutual information, and the gradient."""

import math
from typing import TypeVar

import numpy as np

from crosscheck.checks.check import Check, on_request, whole_fixture, with_option
from crosscheck.judging.case import Case, NoRightAnswer
from crosscheck.judging.expectation import Expectation, Malformed
from crosscheck.judging.parameters import expect_model, reading_tables
from crosscheck.judging.parts import Numbers, Part, log_number
from crosscheck.referee import Problem
from crosscheck.referee.discriminative import discriminative_step
from crosscheck.referee.gradient import gradient
from crosscheck.referee.model import ExactModel
from crosscheck.referee.rules import Estimate
from crosscheck.referee.variational import variational_step
from crosscheck.spec.families import GAUSSIAN
from crosscheck.spec.fixture import Fixture
from crosscheck.spec.model import Model
from crosscheck.spec.operations import Operation
from crosscheck.spec.tables import Constraint, Dtype, Json
from crosscheck.targets.protocol import Call

T = TypeVar("T")
BOUND_WITHOUT_CONSTANT = "bound-without-constant"


def _expect_variational(case: Case, dtype: Dtype) -> Expectation:
    def read(value: object) -> Json:
        if not (isinstance(value, list) and len(value) == 2 and isinstance(value[0], dict)):
            raise Malformed(f"expected (posterior, bound), not {value!r:.80}")
        return {name: value[0].get(name) for name in right} | ({} if value[1] is None else {"bound": value[1]})

    def with_bound(bound: float) -> Expectation:
        return Expectation({**parts, "bound": log_number(bound, allowed)}, read)

    fixture, tolerance = case.fixture, case.tolerance(dtype)
    right = case.referee.ask(lambda p: variational_step(p, fixture.options["prior"], fixture.options["posterior"]))
    bound = right.pop("bound")
    allowed = tolerance.log_probability + tolerance.base * abs(bound)
    units = {name: abs(table) + np.median(abs(table)) for name, table in right.items()}
    parts: dict[str, Part] = {name: Numbers(right[name], tolerance.parameter * u, u) for name, u in units.items()}
    expectation = with_bound(bound)
    if fixture.family is GAUSSIAN:
        constant = fixture.shape.steps * fixture.shape.features / 2 * math.log(2 * math.pi)
        expectation.conventions = lambda _: [(BOUND_WITHOUT_CONSTANT, with_bound(bound + constant))]
    return expectation


VARIATIONAL = Check(
    "variational",
    "One step of variational Bayes, and its bound",
    whole_fixture(
        lambda f: Call.of(Operation.VARIATIONAL_STEP, f.model, f.sequences, f.options["prior"], f.options["posterior"]),
        _expect_variational,
    ),
    with_option("posterior"),
)


def _rivalry(fixture: Fixture) -> tuple[list[Json], list[int], float]:
    return fixture.options["rivals"], fixture.options["labels"], fixture.options["damping"]


def _expect_discriminative(case: Case, dtype: Dtype) -> Expectation:
    def step(problem: Problem) -> tuple[dict[str, Estimate], ...]:
        return tuple(discriminative_step([problem.under(ExactModel.of(model)) for model in models], labels, damping))

    def read(value: object) -> Json:
        if not isinstance(value, list) or len(value) != len(models):
            raise Malformed(f"expected a list of {len(models)} models, not {value!r:.80}")
        return _by_class([expectation.read(model) for expectation, model in zip(classes, value, strict=True)])

    rivals, labels, damping = _rivalry(case.fixture)
    models = [case.fixture.model, *map(Model, rivals)]
    updates = zip(models, case.referee.ask(step), strict=True)
    classes = [expect_model(model, estimates, case.tolerance(dtype)) for model, estimates in updates]
    return Expectation(_by_class([expectation.parts for expectation in classes]), read)


def _by_class(classes: list[dict[str, T]]) -> dict[str, T]:
    return {f"class {c} {name}": item for c, items in enumerate(classes) for name, item in items.items()}


DISCRIMINATIVE = Check(
    "discriminative",
    "One step of Extended Baum-Welch",
    whole_fixture(
        lambda f: Call.of(Operation.DISCRIMINATIVE_STEP, f.model, f.sequences, *_rivalry(f)), _expect_discriminative
    ),
    with_option("rivals"),
)


def _expect_gradient(case: Case, dtype: Dtype) -> Expectation:
    case.require_possible()
    has_rows = any(
        each.constraint is Constraint.DISTRIBUTION for each in case.fixture.model.emission.parameters.values()
    )
    if case.fixture.shape.has_missing and has_rows:
        raise NoRightAnswer  # a missing step counts as 1, or as the sum of a row, and the two have different slopes
    slopes, allowed = case.once("gradient", lambda: case.referee.ask(gradient)), case.tolerance(dtype).parameter
    # A slope near zero is a difference of terms as large as its neighbours.
    units = {name: abs(slope) + np.median(abs(slope)) + 1 for name, slope in slopes.items()}
    parts: dict[str, Part] = {name: Numbers(slopes[name], allowed * unit, unit) for name, unit in units.items()}
    return Expectation(parts, reading_tables(parts))


GRADIENT = Check(
    "gradient",
    "The log-likelihood's slope in each parameter",
    whole_fixture(lambda fixture: Call.of(Operation.GRADIENT, fixture.model, fixture.sequences), _expect_gradient),
    on_request,
)
