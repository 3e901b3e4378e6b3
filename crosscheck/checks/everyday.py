"""What users rely on besides the algorithms: a seeded fit with the library's defaults, and saving a model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from crosscheck.checks.case import Case, NoRightAnswer
from crosscheck.checks.check import Check, Question, Unjudgeable, on_request, whole_fixture
from crosscheck.checks.expectation import Expectation, Malformed, as_array, without_value
from crosscheck.checks.likelihood import tuple_of
from crosscheck.checks.manners import Manner
from crosscheck.checks.parameters import read_model
from crosscheck.checks.parts import Numbers, Part, log_number
from crosscheck.checks.verdicts import RECORDED, Judgement, malformed
from crosscheck.fixtures.schema import Fixture, Json
from crosscheck.referee.model import parameters_of
from crosscheck.targets.protocol import Answer, Call, Declaration

SEED = 0


class Recorded(Manner):
    """Any finite model may come of a random start. It must have the likelihood claimed, and is kept for a diff."""

    def __init__(self, fixture: Fixture) -> None:
        super().__init__(Question(Call.of("default_fit", fixture.model, fixture.sequences, SEED), _no_expectation))
        self._fixture = fixture

    def _judge(self, answers: Sequence[Answer], dtype: str) -> Judgement:
        (answer,) = answers
        if answer.outcome != "returned":
            return without_value(answer)
        try:
            fitted = tuple_of("model", "log_likelihood")(answer.value)
            tables = {name: as_array(table, name, None) for name, table in sorted(read_model(fitted["model"]).items())}
            score = float(as_array(fitted["log_likelihood"], "log_likelihood", ()))
        except Malformed as fault:
            return malformed(fault.symptom, str(fault))
        if spoilt := [name for name, table in tables.items() if not np.isfinite(table).all()]:
            return malformed(f"NaN in {', '.join(spoilt)}", f"the fitted {spoilt[0]} is not finite", spoilt[0])
        exact = self._exact_score(fitted["model"], dtype)
        if (judgement := exact.judge_value(score)).failed:
            return judgement
        numbers = {"log_likelihood": score} | {name: table.tolist() for name, table in tables.items()}
        message = f"seed {SEED} reaches a log-likelihood of {score:.8g}"
        return Judgement("pass", message, RECORDED, digits=judgement.digits, actual=numbers)

    def _exact_score(self, model: Json, dtype: str) -> Expectation:
        try:
            case = Case(self._fixture.changed(model=model))
            right = case.referee.ask(lambda problem: problem.log_likelihood())
        except (LookupError, TypeError, ValueError):
            raise Unjudgeable("the fitted model does not fit the data's shape") from None
        return Expectation.of("log_likelihood", log_number(right, case.tolerance(dtype).log_probability))


def _no_expectation(dtype: str) -> Expectation:
    raise NoRightAnswer


def _ask_default_fit(case: Case, declaration: Declaration) -> list[Question]:
    return [Recorded(case.fixture)]


def _expect_same_model(case: Case, dtype: str) -> Expectation:
    def read(value: Any) -> dict[str, Any]:
        tables = read_model(value)
        return {name: tables.get(name) for name in parts}

    parts: dict[str, Part] = {}
    for name, table in parameters_of(case.fixture.model).items():
        size = np.maximum(np.abs(table), case.tolerance(dtype).negligible)
        parts[name] = Numbers(np.array(table), case.tolerance(dtype).base * size, size)
    return Expectation(parts, read)


DEFAULT_FIT = Check(
    "default_fit",
    "A seeded fit with the library's defaults has the likelihood that it reports",
    _ask_default_fit,
    on_request,
)
ROUND_TRIP = Check(
    "round_trip",
    "A model that is saved and loaded again",
    whole_fixture(lambda fixture: Call.of("round_trip", fixture.model), _expect_same_model),
    on_request,
)
