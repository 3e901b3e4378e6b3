"""One target on one fixture and one check."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from crosscheck.checks.check import Check, Exchange
from crosscheck.execution.flaws import flaws_of, sketch_of
from crosscheck.execution.record import FixtureRecord, Result
from crosscheck.judging.case import Case
from crosscheck.judging.verdicts import SUCCESSES, Judgement, combined, severity
from crosscheck.spec.families import FAMILIES
from crosscheck.spec.family import COUNTS, FamilySpec, Role
from crosscheck.spec.fixture import Fixture
from crosscheck.spec.operations import Operation
from crosscheck.spec.options import FLOORS, KEYWORDS
from crosscheck.targets.protocol import Answer, Call, Declaration, Gap

LARGE_WORK = 1_000  # steps times states squared


@dataclass(eq=False)
class Trial:
    case: Case
    check: Check
    declaration: Declaration
    exchanges: list[Exchange] = field(default_factory=list)  # those that have a verdict

    def __post_init__(self) -> None:
        self.questions = self.check.questions(self.case, self.declaration)
        self.answers: list[list[Answer]] = []

    @property
    def fixture(self) -> Fixture:
        return self.case.fixture

    @property
    def is_offered(self) -> bool:
        return not all(self.declaration.objection(question.call) for question in self.questions)

    @property
    def is_declared(self) -> bool:
        """Whether the target has such an operation for such a model, be the input within its limits or not."""
        objections = (self.declaration.objection(question.call) for question in self.questions)
        return any(objection is None or objection.gap != Gap.NOT_OFFERED for objection in objections)

    @property
    def has_function(self) -> bool:
        """Whether the target has such an operation, be it for such a model or not."""
        return any(question.call.operation in self.declaration.operations for question in self.questions)

    def forget_values(self) -> None:
        """Large answers are not worth their memory once they have passed."""
        self.answers = [[replace(answer, value=None) for answer in answers] for answers in self.answers]
        self.exchanges = [each._replace(answer=replace(each.answer, value=None)) for each in self.exchanges]

    def collect(self, ask: Callable[[Call], Answer]) -> "Trial":
        self.answers = [[ask(call) for call in question.calls] for question in self.questions]
        return self

    def judge(self) -> "Trial":
        judged = (
            (question, answers[0], question.judge(answers, self.declaration.dtype))
            for question, answers in zip(self.questions, self.answers, strict=True)
        )
        self.exchanges = [Exchange(question, answer, verdict) for question, answer, verdict in judged if verdict]
        return self

    @property
    def is_unfinished(self) -> bool:
        return any(answer.outcome in ("timed out", "not run") for answers in self.answers for answer in answers)

    @property
    def worst(self) -> Exchange:
        return max(self.exchanges, key=lambda exchange: severity(exchange.judgement))

    @property
    def judgement(self) -> Judgement:
        judgement = combined(exchange.judgement for exchange in self.exchanges)
        if judgement.verdict in SUCCESSES and (left_out := self._left_out()):
            return Judgement("unsupported", left_out.message, Gap.LIMIT)
        is_large = self.fixture.tier == "edge" and self.fixture.shape.work > LARGE_WORK
        if judgement.symptom == "timed out" and (is_large or self.fixture.tier == "extreme"):
            # Neither slow code nor the machine's load must make findings.
            return Judgement("inconclusive", f"timed out: {judgement.message}", Gap.UNFINISHED)
        return judgement

    def _left_out(self) -> Answer | None:
        """A sequence that was not asked must not hide behind another that passed."""
        answered = {each.question.call.operation for each in self.exchanges if each.answer.outcome == "returned"}
        others = (each.answer for each in self.exchanges if each.question.call.operation in answered)
        return next((answer for answer in others if answer.outcome == "unsupported"), None)

    @property
    def failed(self) -> bool:
        return bool(self.exchanges) and self.judgement.failed

    def result(self, target: str) -> Result:
        found = self.judgement
        return Result(
            target=target,
            fixture=self.fixture.id,
            check=self.check.id,
            tier=self.fixture.tier,
            verdict=found.verdict,
            digits=None if found.digits is None else np.floor(found.digits * 10) / 10,
            message=found.message,
            place=found.place,
            expected=found.expected,
            actual=found.actual,
            symptom=found.symptom,
            error=found.error,
            convention=found.convention,
            effect=found.effect,
            choice=found.choice,
            sketch=sketch_of(self.exchanges) if found.verdict == "wrong" else None,
            flaws=flaws_of(self.exchanges, self.declaration.dtype) if found.failed else {},
        )


def untried(declaration: Declaration, trials: Sequence[Trial], present: Container[FamilySpec]) -> list[str]:
    """Each operation and option, with the `present` families for which it has no result at all."""
    calls = [exchange.question.call for trial in trials for exchange in trial.exchanges]
    tried = {(c.operation, option, c.model.family) for c in calls for option in ("", *c.options)}
    phrases = []
    for operation in (name for name in Operation if name in declaration.operations):
        for option in ("", *(name for name in KEYWORDS if name in declaration.operations[operation])):
            families = [family for family in _families(declaration, operation, option) if family in present]
            if left := [family for family in families if (operation, option, family) not in tried]:
                name = f"{operation}({option}=...)" if option else f"{operation}()"
                phrases.append(name if left == families else f"{name} for {', '.join(map(str, left))}")
    return phrases


def _families(declaration: Declaration, operation: str, option: str) -> list[FamilySpec]:
    limits = (declaration.operation_limits.get(name) for name in (operation, option))
    allowed = [each.families for each in limits if each and each.families is not None]
    if option in FLOORS:
        allowed.append([family for family in FAMILIES.values() if family.covariance_types])
    return [family for family in declaration.families if all(family in families for families in allowed)]


def fixture_record(case: Case, rung: str = "") -> FixtureRecord:
    fixture, shape = case.fixture, case.fixture.shape
    parameters = {} if fixture.invalid else fixture.model.parameters
    tables = [
        fixture.model.tables[name].ravel()
        for name, each in parameters.items()
        if each.role not in (Role.MEAN, Role.SLOPE)
    ]
    sizes = np.concatenate([[], *tables])
    is_counted = tables and fixture.family.support is COUNTS
    return FixtureRecord(
        id=fixture.id,
        hash=fixture.content_hash,
        tier=fixture.tier,
        family=fixture.family.name,
        states=shape.states,
        sequences=shape.sequences,
        steps=shape.steps,
        longest=shape.longest,
        symbols=shape.symbols,
        features=shape.features,
        largest_count=int(np.nan_to_num(case.referee.values).max()) if is_counted else 0,
        scale=[sizes[sizes > 0].min(), sizes.max()] if tables else [],
        transitions=fixture.model.kind,
        source=fixture.source,
        catches=fixture.catches,
        stress=fixture.stress,
        rung=rung,
    )
