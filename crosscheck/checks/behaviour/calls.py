"""Checks on how calls behave, whatever they compute."""

from collections.abc import Sequence
from dataclasses import replace

from crosscheck.checks.behaviour.input_forms import ask_main_operations
from crosscheck.checks.check import BehaviourQuestion, Check, Question, on_request, plain, together
from crosscheck.checks.inference.tables import ALPHA, BETA
from crosscheck.fixtures.load import shipped_fixtures
from crosscheck.judging.case import Case, NoRightAnswer
from crosscheck.judging.expectation import is_refusal, without_value
from crosscheck.judging.verdicts import Judgement, malformed
from crosscheck.spec.fixture import Stress
from crosscheck.spec.operations import Operation
from crosscheck.spec.tables import Dtype
from crosscheck.targets.protocol import Answer, Call, Declaration, Gap
from crosscheck.targets.worker.wire import encode

SMALL = 1_000  # steps times states squared


class Unmodified(BehaviourQuestion):
    def _judge(self, answers: Sequence[Answer], dtype: Dtype) -> Judgement:
        if answers[0].outcome != "returned":
            raise NoRightAnswer  # the operation's own check reports that
        if changed := ", ".join(answers[0].modified):
            return malformed("modifies its arguments", f"{self.call.operation}() changed {changed} in place")
        return Judgement("pass")


class Repeated(BehaviourQuestion):
    """The same call twice, with another model in between to disturb any state that is kept."""

    def __init__(self, question: Question) -> None:
        super().__init__(question)
        model = self.call.model
        self.calls = (self.call, replace(self.call, model=model.with_tables(start=model.start[::-1])), self.call)

    def _judge(self, answers: Sequence[Answer], dtype: Dtype) -> Judgement:
        first, _, again = answers
        if first.outcome != "returned" or again.outcome in ("timed out", "not run"):
            raise NoRightAnswer
        if encode(first.value) == encode(again.value) or self.expectation(dtype).same(first.value, again.value):
            return Judgement("pass")
        second = again.value if again.outcome == "returned" else again.message
        message = f"{self.call.operation}() gave {first.value!s:.60}, then {second!s:.60} for the same input"
        return malformed("answers differ", message)


class Refused(BehaviourQuestion):
    """An error counts only from an operation that answers the `control`, which is valid."""

    def __init__(self, question: Question, control: Call | None) -> None:
        super().__init__(question)
        self.calls = (self.call, control) if control else (self.call,)

    def _judge(self, answers: Sequence[Answer], dtype: Dtype) -> Judgement:
        answer, *controls = answers
        if answer.outcome == "returned":
            message = f"{self.call.operation}() answered {answer.value!s:.60} where an error is due"
            return replace(malformed("accepts invalid input", message), expected="an error")
        if not is_refusal(answer):
            return without_value(answer)
        if any(control.outcome != "returned" for control in controls):
            return Judgement("inconclusive", f"{self.call.operation}() fails on valid input too", Gap.UNFINISHED)
        return Judgement("pass", answer.message[:200])


def _ask_refusal(case: Case, declaration: Declaration) -> list[Question]:
    """Only the first operation that the target offers."""
    questions = ask_main_operations(case, declaration)
    question = next((q for q in questions if q.call.operation in declaration.operations), questions[0])
    operation = question.call.operation
    controls = (
        Call.of(
            operation, fixture.model, fixture.sequences if operation is Operation.EM_STEP else fixture.sequences[0]
        ).on(fixture, None if operation is Operation.EM_STEP else 0)
        for fixture in shipped_fixtures()
        if (fixture.tier, fixture.source, fixture.family) == ("core", "generated", case.fixture.family)
    )
    return [Refused(question, next((call for call in controls if not declaration.objection(call)), None))]


ask_every_form = together(ask_main_operations, ALPHA.ask, BETA.ask)

ARGUMENTS = Check(
    "arguments",
    "Arguments come back unmodified",
    lambda case, declaration: [Unmodified(question) for question in ask_every_form(case, declaration)],
    on_request,
    # Code that floors zeros in place changes nothing where there are none.
    lambda fixture: plain(fixture) and fixture.stress in (Stress.ZEROS, Stress.TINY) and fixture.shape.work < SMALL,
)
REPEATABLE = Check(
    "repeatable",
    "The same call gives the same answer",
    lambda case, declaration: [Repeated(question) for question in ask_main_operations(case, declaration)],
    on_request,
)
INVALID_INPUT = Check("invalid_input", "Invalid input is refused", _ask_refusal, lambda fixture: fixture.invalid)
