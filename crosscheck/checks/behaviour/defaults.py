"""What users rely on besides the algorithms: a seeded fit with the library's defaults, and saving a model."""

from collections.abc import Sequence

import numpy as np

from crosscheck.checks.check import BehaviourQuestion, Check, Question, on_request, whole_fixture
from crosscheck.checks.inference.likelihood import tuple_of
from crosscheck.judging.case import Case, NoRightAnswer
from crosscheck.judging.expectation import Expectation, Malformed, as_array, without_value
from crosscheck.judging.parameters import fitted_model, reading_tables
from crosscheck.judging.parts import Numbers, Part, score
from crosscheck.judging.verdicts import RECORDED, Judgement, malformed
from crosscheck.spec.fixture import Fixture
from crosscheck.spec.model import Model
from crosscheck.spec.operations import Operation
from crosscheck.spec.tables import Dtype
from crosscheck.targets.protocol import Answer, Call, Declaration

SEED = 0


class Recorded(BehaviourQuestion):
    """Any finite model may come of a random start. It must have the likelihood claimed, and is kept for a diff."""

    def __init__(self, fixture: Fixture) -> None:
        super().__init__(
            Question(
                Call.of(Operation.DEFAULT_FIT, fixture.model, fixture.sequences, SEED).on(fixture), _no_expectation
            )
        )
        self._fixture = fixture

    def _judge(self, answers: Sequence[Answer], dtype: Dtype) -> Judgement:
        (answer,) = answers
        if answer.outcome != "returned":
            return without_value(answer)
        try:
            fitted = tuple_of("model", "log_likelihood")(answer.value)
            model = fitted_model(fitted["model"], like=self._fixture.model)
            claimed = float(as_array(fitted["log_likelihood"], "log_likelihood", ()))
        except Malformed as fault:
            return malformed(fault.symptom, str(fault))
        judgement = self._exact_score(model, dtype).judge_value(claimed)
        if judgement.verdict != "pass":
            return judgement
        numbers = {"log_likelihood": claimed} | {name: model.tables[name].tolist() for name in sorted(model.tables)}
        message = f"seed {SEED} reaches a log-likelihood of {claimed:.8g}"
        return Judgement("pass", message, RECORDED, digits=judgement.digits, actual=numbers)

    def _exact_score(self, model: Model, dtype: Dtype) -> Expectation:
        case = Case(self._fixture.changed(model=model))
        right = case.referee.ask(lambda problem: problem.log_likelihood())
        return Expectation.of("log_likelihood", score(right, case.tolerance(dtype)))


def _no_expectation(dtype: Dtype) -> Expectation:
    raise NoRightAnswer


def _ask_default_fit(case: Case, declaration: Declaration) -> list[Question]:
    return [Recorded(case.fixture)]


def _expect_same_model(case: Case, dtype: Dtype) -> Expectation:
    parts: dict[str, Part] = {}
    for name, table in case.fixture.model.tables.items():
        size = np.maximum(np.abs(table), case.tolerance(dtype).negligible)
        parts[name] = Numbers(np.array(table), case.tolerance(dtype).base * size, size)
    return Expectation(parts, reading_tables(parts))


DEFAULT_FIT = Check(
    "default_fit",
    "A seeded fit with the library's defaults has the likelihood that it reports",
    _ask_default_fit,
    on_request,
)
ROUND_TRIP = Check(
    "round_trip",
    "A model that is saved and loaded again",
    whole_fixture(lambda fixture: Call.of(Operation.ROUND_TRIP, fixture.model), _expect_same_model),
    on_request,
)
