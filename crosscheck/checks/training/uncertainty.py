"""Standard errors of a fitted model, from the observed information."""

import numpy as np

from crosscheck.checks.check import Check, on_request, whole_fixture
from crosscheck.judging.case import Case, NoRightAnswer
from crosscheck.judging.expectation import Expectation, where_defined
from crosscheck.judging.parameters import reading_tables
from crosscheck.judging.parts import Numbers
from crosscheck.judging.tolerances import HOPELESS, STANDARD_ERROR, IllConditioned
from crosscheck.referee.information import directions, information, standard_errors
from crosscheck.spec.operations import Operation
from crosscheck.spec.tables import Dtype
from crosscheck.targets.protocol import Call


def _expect(case: Case, dtype: Dtype) -> Expectation:
    case.require_possible()
    model, ways = case.fixture.model, list(directions(case.fixture.model))
    curvature = case.once(information, lambda: case.referee.ask(lambda problem: information(problem, ways)))
    units = 1 / np.sqrt(abs(curvature.diagonal()).clip(min=1e-300))
    if (weakest := np.linalg.eigvalsh(curvature * units * units[:, None])[0]) <= 0:
        raise NoRightAnswer  # the model is at no maximum
    if (share := STANDARD_ERROR + case.tolerance(dtype).parameter / weakest) > HOPELESS:
        raise IllConditioned("the information is too nearly singular for this precision")
    errors = standard_errors(model, ways, np.linalg.inv(curvature * units * units[:, None]) * units * units[:, None])
    parts = {path: Numbers(np.where(table > 0, table, np.nan), share * table, table) for path, table in errors.items()}
    return where_defined(parts, reading_tables(parts))


STANDARD_ERRORS = Check(
    "standard_errors",
    "Each fitted parameter's standard error, from the observed information",
    whole_fixture(lambda fixture: Call.of(Operation.STANDARD_ERRORS, fixture.model, fixture.sequences), _expect),
    on_request,
)
