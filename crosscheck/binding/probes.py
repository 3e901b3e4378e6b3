"""Small cases on which a plan is run, and the verdict on what it leaves behind."""

import time
from collections.abc import Sequence
from functools import cache

import numpy as np

from crosscheck.binding.plans import Plan
from crosscheck.checks import CHECKS
from crosscheck.checks.check import Question
from crosscheck.fixtures.fitted import Size, sized
from crosscheck.fixtures.generators.variants import Variant
from crosscheck.judging.case import Case
from crosscheck.judging.conventions import TRANSITION_FIRST
from crosscheck.spec.operations import Operation
from crosscheck.spec.tables import Dtype, Floats
from crosscheck.targets.connection import Connection, read_answer
from crosscheck.targets.protocol import Answer, Declaration
from crosscheck.targets.worker.wire import PROTOCOL, encode

Leaves = dict[str, Floats]  # each number and table, by the expression that leads to it
PROBE_TIME, ROUTINE_TIME, MOST_HANGS = 3.0, 6.0, 2
ENDLESS = f"it did not end within {PROBE_TIME:g} s on a short sequence"
CHECK_OF = {
    Operation.LIKELIHOOD: "log_likelihood",
    Operation.LOG_ALPHA: "alpha",
    Operation.LOG_BETA: "beta",
    Operation.SCALED_BETA: "beta",
    Operation.POSTERIOR_DECODE: "posterior_decoding",
}


def check_of(operation: Operation) -> str:
    return CHECK_OF.get(operation, operation.value)


def _case(variant: Variant, is_scalar: bool, number: int, *lengths: int, states: int = 3) -> Case:
    width = 5 if variant.family.is_categorical else 1 if is_scalar else 2
    return Case(sized("probe", 3 * number, variant, Size(states, width, lengths)))


@cache
def _cases(variant: Variant, is_scalar: bool) -> tuple[list[Case], list[Case], Case]:
    plain = [_case(variant, is_scalar, n, length) for n, length in enumerate((13, 22, 30, 31))]
    fixture, flat = plain[1].fixture, [1 / 3] * 3
    symmetric = [[0.7, 0.2, 0.1], [0.2, 0.5, 0.3], [0.1, 0.3, 0.6]]
    chains = [(flat, [flat] * 3), (flat, symmetric)]
    easy = [Case(fixture.changed(model=fixture.model.with_tables(start=a, transition=b))) for a, b in chains]
    easy += [_case(variant, is_scalar, 4, 22, states=2), _case(variant, is_scalar, 5, 1)]
    return plain, easy, _case(variant, is_scalar, 6, 13, 9)


def plain_cases(plan: Plan) -> list[Case]:
    """Only right code is right on these."""
    return _cases(plan.variant, plan.form.shape == "scalar")[0]


def easy_cases(plan: Plan) -> list[Case]:
    """Most slips leave one of these right, and code that is called in the wrong way gets none right."""
    return _cases(plan.variant, plan.form.shape == "scalar")[1]


def two_sequences(plan: Plan) -> Case:
    return _cases(plan.variant, plan.form.shape == "scalar")[2]


def question(plan: Plan, case: Case, operation: Operation) -> Question:
    conventions = (TRANSITION_FIRST,) * plan.form.moves_first
    declaration = Declaration(protocol=PROTOCOL, operations={operation: []}, conventions=conventions)
    return case.once((operation, conventions), lambda: CHECKS[check_of(operation)].questions(case, declaration)[0])


def is_right(plan: Plan, case: Case, operation: Operation, value: object, dtype: Dtype = "float32") -> bool:
    """At float32 unless told, since a small floor on probabilities is no sign of a wrong binding."""
    judgement = question(plan, case, operation).judge([Answer("returned", encode(value))], dtype)
    return bool(judgement and judgement.verdict in ("pass", "convention"))


class Prober:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._answers: dict[tuple[str, Case], Answer] = {}
        self._hangs: list[object] = []

    def has_given_up(self, plan: Plan, started: float) -> bool:
        return time.monotonic() > started + ROUTINE_TIME or self._hangs.count(plan.routine) >= MOST_HANGS

    def leaves(self, plan: Plan, case: Case) -> Leaves:
        answer = self.run(plan, case)
        return {path: np.array(table, dtype=float) for path, table in (answer.value or {}).items()}

    def run(self, plan: Plan, case: Case, is_afresh: bool = False) -> Answer:
        text = "\n".join([plan.form.style.imports, *plan.statements()])
        if is_afresh or (text, case) not in self._answers:
            if self._hangs.count(plan.routine) >= MOST_HANGS:
                return Answer("timed out", message=ENDLESS)
            self._answers[text, case] = answer = self._ask(text, ["result", *plan.places], case)
            self._hangs += [plan.routine] * (answer.outcome in ("timed out", "crashed"))
        return self._answers[text, case]

    def _ask(self, statements: str, wanted: Sequence[str], case: Case) -> Answer:
        inputs = {"model": case.fixture.model.json, "sequences": case.fixture.sequences}
        call = {"operation": "probe", "statements": statements, "wanted": wanted, **inputs}
        request = {"operation": "experiment", "call": call, "variants": [[]], "seconds": PROBE_TIME}
        reply = self._connection.send(request, 2 * PROBE_TIME)
        answer = read_answer(reply.value[0]) if reply.outcome == "returned" else reply
        # On a busy machine the clock can run out before the processor time does.
        is_endless = answer.outcome == "timed out" or answer.message.startswith("OutOfTime")
        return Answer("timed out", message=ENDLESS) if is_endless else answer
