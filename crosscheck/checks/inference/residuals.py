"""Pseudo-residuals: where each value lies in the distribution that the model predicts for it."""

from functools import partial

import numpy as np

from crosscheck.checks.check import Check, each_sequence, on_request, together
from crosscheck.judging.case import Case, NoRightAnswer
from crosscheck.judging.expectation import Expectation, where_defined
from crosscheck.judging.parts import Numbers
from crosscheck.referee.residuals import pseudo_residuals
from crosscheck.spec.operations import Operation
from crosscheck.spec.tables import Dtype


def _expect(with_later_steps: bool, case: Case, index: int, dtype: Dtype) -> Expectation:
    case.require_possible(index)
    if with_later_steps and case.fixture.model.lags:
        raise NoRightAnswer  # the later steps hold the value itself
    question = partial(pseudo_residuals, sequence=index, with_later_steps=with_later_steps)
    right = case.once((pseudo_residuals, index, with_later_steps), lambda: case.referee.ask(question))
    if np.isnan(right).all():
        raise NoRightAnswer
    # What can be asked is the probability below the value. Far out in a tail, that leaves the quantile open.
    with np.errstate(over="ignore"):
        allowed = 4 * case.tolerance(dtype, index).probability * np.sqrt(2 * np.pi) * np.exp(right**2 / 2)
    right = np.where(allowed < 1, right, np.nan)
    return where_defined({"residuals": Numbers(right, allowed)}, lambda value: {"residuals": value})


PSEUDO_RESIDUALS = Check(
    "pseudo_residuals",
    "Each value's normal quantile, given the steps before it or all the others",
    together(
        each_sequence(Operation.PSEUDO_RESIDUALS, partial(_expect, False)),
        each_sequence(Operation.ORDINARY_RESIDUALS, partial(_expect, True)),
    ),
    on_request,
)
