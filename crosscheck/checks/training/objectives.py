"""Training towards other objectives: the variational bound, mutual information, and the gradient."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from crosscheck.checks.check import Check, Question, Recast, on_request, whole_fixture, with_option
from crosscheck.judging.case import Case, NoRightAnswer
from crosscheck.judging.conventions import NO_SLOPE_AT_ZERO, NORMALISED_ROWS, TRANSITION_FIRST, declared_for
from crosscheck.judging.expectation import Expectation, Malformed, where_defined
from crosscheck.judging.parameters import expect_model, reading_tables
from crosscheck.judging.parts import Numbers, Part, log_number
from crosscheck.judging.silent_start import equivalents
from crosscheck.referee import Problem
from crosscheck.referee.discriminative import discriminative_step
from crosscheck.referee.gradient import gradient
from crosscheck.referee.model import ExactModel
from crosscheck.referee.rules import Estimate
from crosscheck.referee.variational import variational_step
from crosscheck.spec.families import GAUSSIAN
from crosscheck.spec.family import Role
from crosscheck.spec.fixture import Fixture
from crosscheck.spec.model import Model
from crosscheck.spec.operations import Operation
from crosscheck.spec.tables import Constraint, Dtype, Floats, Json, Tables
from crosscheck.targets.protocol import Call, Declaration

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


def _slopes(case: Case) -> Tables:
    case.require_possible()
    has_rows = any(
        each.constraint is Constraint.DISTRIBUTION for each in case.fixture.model.emission.parameters.values()
    )
    if case.fixture.shape.has_missing and has_rows:
        raise NoRightAnswer  # a missing step counts as 1, or as the sum of a row, and the two have different slopes
    return case.once("gradient", lambda: case.referee.ask(gradient))


def _weighted(probabilities: Floats, slopes: Floats) -> Floats:
    """The slope of a probability of 0 may be too large for a float, and still counts for nothing."""
    return probabilities * np.where(probabilities == 0, 0, slopes)


def _row_means(model: Model, slopes: Tables) -> list[Tables]:
    """For each set of tables that is normalised as one, what that takes from their slopes."""
    found = []
    for name, parameter in model.parameters.items():
        if parameter.constraint is not Constraint.DISTRIBUTION:
            continue
        mean = _weighted(model.tables[name], slopes[name]).sum(axis=-1)
        if not (model.has_end and name.startswith("transition")):
            found.append({name: mean[..., None]})
        elif model.kind == "constant":  # periodic matrices share their ends, so no one sum normalises those
            mean = mean + _weighted(model.tables["end"], slopes["end"])
            found.append({name: mean[:, None], "end": mean})
    return found


def _expect_slopes(model: Model, slopes: Tables, allowed: float, declared: tuple[str, ...]) -> Expectation:
    def lowered(by: Tables, without_zeros: bool = False) -> Expectation:
        parts = {}
        for name, slope in slopes.items():
            is_open = (model.tables[name] == 0) & (without_zeros and model.parameters[name].role is Role.PROBABILITY)
            size = np.where(is_open, 0, abs(slope))
            # A slope near zero is a difference of terms as large as its neighbours.
            unit = size + np.median(size) + 1 + abs(by.get(name, 0))
            parts[name] = Numbers(np.where(is_open, np.nan, slope - by.get(name, 0)), allowed * unit, unit)
        read = reading_tables(parts)
        return where_defined(parts, read) if without_zeros else Expectation({**parts}, read)

    def variants(_: object) -> Iterator[tuple[str, Expectation]]:
        """A library may normalise some of its tables, and take others as they are."""
        means = _row_means(model, slopes) if NORMALISED_ROWS in declared else []
        for count in range(len(means), 0, -1):
            for chosen in itertools.combinations(means, count):
                by = {name: mean for each in chosen for name, mean in each.items()}
                yield NORMALISED_ROWS, lowered(by, NO_SLOPE_AT_ZERO in declared)

    return replace(lowered({}, NO_SLOPE_AT_ZERO in declared), conventions=variants)


class GradientCheck(Check):
    def questions(self, case: Case, declaration: Declaration) -> list[Question]:
        """Under a transition before the first emission, the chain rule leads back from the start that it gives."""

        def expect(moved: Case, dtype: Dtype) -> Expectation:
            model, slopes = case.fixture.model, dict(_slopes(moved))
            slopes["transition"] = slopes["transition"] + _weighted(model.start[:, None], slopes["start"])
            slopes["start"] = _weighted(model.transition, slopes["start"]).sum(axis=1)
            return _expect_slopes(model, slopes, moved.tolerance(dtype).parameter, declared)

        (question,) = self.ask(case, declaration)
        if TRANSITION_FIRST not in declaration.conventions:
            return [question]
        declared = declared_for(Operation.GRADIENT, case.fixture, declaration)
        fixtures = equivalents(case.fixture, Operation.LOG_LIKELIHOOD)
        cases = [case.once(each.content_hash, partial(Case, each, case.is_large)) for each in fixtures]
        return [Recast(question.call, [Question(question.call, partial(expect, each)) for each in cases])]


def _ask_gradient(case: Case, declaration: Declaration) -> list[Question]:
    def expect(dtype: Dtype) -> Expectation:
        return _expect_slopes(fixture.model, _slopes(case), case.tolerance(dtype).parameter, declared)

    fixture = case.fixture
    declared = declared_for(Operation.GRADIENT, fixture, declaration)
    return case.once(
        (_ask_gradient, declared),
        lambda: [Question(Call.of(Operation.GRADIENT, fixture.model, fixture.sequences).on(fixture), expect)],
    )


GRADIENT = GradientCheck("gradient", "The log-likelihood's slope in each parameter", _ask_gradient, on_request)
