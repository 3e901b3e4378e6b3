import math
from typing import Any

import numpy as np

from crosscheck.checks.case import Case
from crosscheck.checks.check import Check, whole_fixture, with_option
from crosscheck.checks.expectation import Expectation, Malformed
from crosscheck.checks.parts import Numbers, Part, log_number
from crosscheck.referee.variational import variational_step
from crosscheck.targets.protocol import Call

BOUND_WITHOUT_CONSTANT = "bound-without-constant"


def _expect_step(case: Case, dtype: str) -> Expectation:
    def read(value: Any) -> dict[str, Any]:
        if not (isinstance(value, list) and len(value) == 2 and isinstance(value[0], dict)):
            raise Malformed(f"expected (posterior, bound), not {value!r:.80}")
        return {name: value[0].get(name) for name in right} | {"bound": value[1]}

    def with_bound(bound: float) -> Expectation:
        return Expectation({**parts, "bound": log_number(bound, allowed)}, read)

    fixture, tolerance = case.fixture, case.tolerance(dtype)
    right = case.referee.ask(lambda p: variational_step(p, fixture.options["prior"], fixture.options["posterior"]))
    bound = right.pop("bound")
    allowed = tolerance.log_probability + tolerance.base * abs(bound)
    units = {name: abs(table) + np.median(abs(table)) for name, table in right.items()}
    parts: dict[str, Part] = {name: Numbers(right[name], tolerance.parameter * u, u) for name, u in units.items()}
    expectation = with_bound(bound)
    if fixture.family == "gaussian":
        constant = fixture.shape.steps * fixture.shape.features / 2 * math.log(2 * math.pi)
        expectation.conventions = lambda _: [(BOUND_WITHOUT_CONSTANT, with_bound(bound + constant))]
    return expectation


VARIATIONAL = Check(
    "variational",
    "One step of variational Bayes, and its bound",
    whole_fixture(
        lambda f: Call.of("variational_step", f.model, f.sequences, f.options["prior"], f.options["posterior"]),
        _expect_step,
    ),
    with_option("posterior"),
)
