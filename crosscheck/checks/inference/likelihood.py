"""How probable a sequence is, and the criteria built on that."""

import math
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal

import numpy as np

from crosscheck.checks.check import Check, in_any_form, on_request, whole_fixture
from crosscheck.judging.case import Case, NoRightAnswer
from crosscheck.judging.expectation import Expectation, Malformed, Reader, as_array
from crosscheck.judging.parts import score
from crosscheck.referee.balls import nats
from crosscheck.spec.operations import Operation
from crosscheck.spec.sequences import values_in
from crosscheck.spec.tables import Dtype, Json
from crosscheck.targets.protocol import Call

WIDE = Context(Emin=MIN_EMIN, Emax=MAX_EMAX, traps=[])


def exact_log_likelihood(case: Case, index: int) -> float:
    return float(case.about(index, "log_likelihood", lambda lattice: nats(lattice.likelihood)))


def expect_log_likelihood(case: Case, index: int, dtype: Dtype) -> Expectation:
    return Expectation.of("log_likelihood", score(exact_log_likelihood(case, index), case.tolerance(dtype, index)))


def _expect_plain(case: Case, index: int, dtype: Dtype) -> Expectation:
    """A probability that underflows to 0 is wrong, however well it was rounded."""

    def read(value: object) -> Json:
        number = as_array(value, "likelihood", ())
        with np.errstate(all="ignore"):
            # A number beyond the range of a float comes as decimal text.
            return {"log_likelihood": float(Decimal(value).ln(WIDE)) if isinstance(value, str) else np.log(number)}

    return Expectation(expect_log_likelihood(case, index, dtype).parts, read)


ask_likelihood = in_any_form({Operation.LOG_LIKELIHOOD: expect_log_likelihood, Operation.LIKELIHOOD: _expect_plain})


def tuple_of(*names: str) -> Reader:
    def read(value: object) -> Json:
        if not isinstance(value, list) or len(value) != len(names):
            raise Malformed(f"expected ({', '.join(names)}), not {value!r:.80}")
        return dict(zip(names, value, strict=True))

    return read


def _expect_criteria(case: Case, dtype: Dtype) -> Expectation:
    case.require_possible()
    parameters = case.fixture.model.free_parameters
    observed = sum(
        bool(values_in(step)) for steps in case.fixture.sequences for step in steps[case.fixture.shape.lags :]
    )
    if not observed:
        raise NoRightAnswer  # BIC takes the log of their number
    deviance = -2 * case.referee.ask(lambda problem: problem.log_likelihood())
    tolerance = case.tolerance(dtype)
    penalties = {"aic": 2 * parameters, "bic": math.log(observed) * parameters}
    return Expectation(
        {
            name: score(deviance + penalty, tolerance, extra=tolerance.log_probability + tolerance.base * penalty)
            for name, penalty in penalties.items()
        },
        tuple_of(*penalties),
    )


LOG_LIKELIHOOD = Check("log_likelihood", "The probability of a sequence", ask_likelihood)
INFORMATION_CRITERIA = Check(
    "information_criteria",
    "AIC and BIC",
    whole_fixture(
        lambda fixture: Call.of(Operation.INFORMATION_CRITERIA, fixture.model, fixture.sequences), _expect_criteria
    ),
    on_request,
)
