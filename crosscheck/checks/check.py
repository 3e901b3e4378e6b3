"""A check turns a fixture into calls, and their answers into a verdict."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from crosscheck.judging.case import Case, NoRightAnswer
from crosscheck.judging.conventions import TRANSITION_FIRST, allowing, declared_for
from crosscheck.judging.expectation import Expectation, without_value
from crosscheck.judging.silent_start import equivalents
from crosscheck.judging.verdicts import SUCCESSES, Judgement
from crosscheck.referee import Undecided
from crosscheck.spec.fixture import GRID, Fixture
from crosscheck.spec.operations import Operation
from crosscheck.spec.tables import Dtype
from crosscheck.targets.protocol import Answer, Call, Declaration, Gap


class Question:
    """One call, and what to expect of it at a dtype. The referee starts only when there is an answer to judge."""

    def __init__(self, call: Call, expect: Callable[[Dtype], Expectation]) -> None:
        self.call = call
        self.calls: tuple[Call, ...] = (call,)
        self._expect = expect
        self._expectations: dict[Dtype, Expectation] = {}

    def expectation(self, dtype: Dtype) -> Expectation:
        if dtype not in self._expectations:
            self._expectations[dtype] = self._expect(dtype)
        return self._expectations[dtype]

    def judge(self, answers: Sequence[Answer], dtype: Dtype) -> Judgement | None:
        if answers[0].outcome in ("unsupported", "not run"):
            return without_value(answers[0])
        try:
            return self._judge(answers, dtype)
        except NoRightAnswer:
            return None
        except Undecided as reason:
            return Judgement("inconclusive", str(reason), Gap.PRECISION)

    def _judge(self, answers: Sequence[Answer], dtype: Dtype) -> Judgement:
        return self.expectation(dtype).judge(answers[0])


class BehaviourQuestion(Question):
    """About how a call behaves, whatever it computes. Its answer is not compared with another target's, or replayed."""

    def __init__(self, question: Question) -> None:
        super().__init__(question.call, question.expectation)


class Recast(Question):
    """For a target that makes a transition before the first emission. `equivalents` have the answers that it owes."""

    def __init__(self, call: Call, equivalents: Sequence[Question]) -> None:
        super().__init__(call, self._any_of)
        self._equivalents = equivalents

    def _any_of(self, dtype: Dtype) -> Expectation:
        first, *others = (question.expectation(dtype) for question in self._equivalents)
        return replace(first, conventions=lambda value: [*first.conventions(value), *(("", each) for each in others)])

    def _judge(self, answers: Sequence[Answer], dtype: Dtype) -> Judgement:
        if not self._equivalents:
            return Judgement("unsupported", f"declared limit: no one right answer under {TRANSITION_FIRST}", Gap.LIMIT)
        found = super()._judge(answers, dtype)
        names = " and ".join(filter(None, [TRANSITION_FIRST, found.convention]))
        return (
            replace(found, verdict="convention", convention=names, effect=None) if found.verdict in SUCCESSES else found
        )


class Exchange(NamedTuple):
    question: Question
    answer: Answer
    judgement: Judgement


Asker = Callable[[Case, Declaration], list[Question]]
Argument = Callable[[Fixture], int]


def plain(fixture: Fixture) -> bool:
    return not (fixture.invalid or fixture.options)


def on_request(fixture: Fixture) -> bool:
    """For checks that run only on the fixtures that name them."""
    return False


def with_option(*names: str) -> Callable[[Fixture], bool]:
    return lambda fixture: any(name in fixture.options for name in names)


@dataclass(frozen=True)
class Check:
    id: str
    title: str
    ask: Asker
    suits: Callable[[Fixture], bool] = plain
    unasked_on: Callable[[Fixture], bool] = lambda _: False  # where it runs although it is on request

    def applies_to(self, fixture: Fixture) -> bool:
        if fixture.only is not None:
            return self.id in fixture.only
        return self.id in fixture.also or self.suits(fixture) or self.unasked_on(fixture)

    def questions(self, case: Case, declaration: Declaration) -> list[Question]:
        def recast(number: int, question: Question) -> Question:
            operation = question.call.operation
            if isinstance(question, BehaviourQuestion) and operation is not Operation.DEFAULT_FIT:
                return question
            fixtures = case.once((equivalents, operation), lambda: equivalents(case.fixture, operation))
            cases = [case.once(each.content_hash, partial(Case, each, case.is_large)) for each in fixtures]
            return Recast(question.call, [self.ask(each, declaration)[number] for each in cases])

        asked = self.ask(case, declaration)
        return (
            list(itertools.starmap(recast, enumerate(asked))) if TRANSITION_FIRST in declaration.conventions else asked
        )


def varied(usual: int, on_grid: int) -> Argument:
    """The grid gets another value, so that code which ignores its argument fails."""
    return lambda fixture: on_grid if fixture.source == GRID else usual


def each_sequence(
    operation: Operation, expect: Callable[..., Expectation], *arguments: Argument, ahead: Argument = lambda _: 0
) -> Asker:
    """Ask `operation(model, sequence, *arguments)`, and expect `expect(case, index, dtype)`.

    Any inputs go on for `ahead` steps after the sequence.
    """

    def calls(fixture: Fixture) -> list[Call]:
        known = fixture.options.get("known_states")
        values = [argument(fixture) for argument in arguments]
        return [
            Call.of(operation, fixture.model, sequence, *values, **{"known_states": known[i]} if known else {}).on(
                fixture, i, ahead(fixture)
            )
            for i, sequence in enumerate(fixture.sequences)
        ]

    def questions(case: Case, declared: tuple[str, ...]) -> list[Question]:
        return [
            Question(call, partial(allowing, declared, case.fixture, partial(expect, case, i)))
            for i, call in enumerate(case.once(calls, lambda: calls(case.fixture)))
        ]

    def ask(case: Case, declaration: Declaration) -> list[Question]:
        declared = declared_for(operation, case.fixture, declaration)
        return case.once((questions, declared), lambda: questions(case, declared))

    return ask


def in_any_form(forms: dict[Operation, Callable[..., Expectation]]) -> Asker:
    """One quantity, through each of these operations that a target has. The first is the usual one."""
    askers = {operation: each_sequence(operation, expect) for operation, expect in forms.items()}

    def ask(case: Case, declaration: Declaration) -> list[Question]:
        offered = [operation for operation in askers if operation in declaration.operations] or [*askers][:1]
        return [question for operation in offered for question in askers[operation](case, declaration)]

    return ask


def whole_fixture(call: Callable[[Fixture], Call], expect: Callable[[Case, Dtype], Expectation]) -> Asker:
    return lambda case, _: case.once(
        call, lambda: [Question(call(case.fixture).on(case.fixture), partial(expect, case))]
    )


def together(*askers: Asker) -> Asker:
    return lambda case, declaration: [question for ask in askers for question in ask(case, declaration)]
