"""A recorded call's answers, put to the checks as if a worker had just given them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from crosscheck.auditing.recording import Call
from crosscheck.checks import CHECKS
from crosscheck.checks.check import Question
from crosscheck.execution.trial import Trial
from crosscheck.judging.case import Case
from crosscheck.judging.expectation import Expectation
from crosscheck.judging.parts import log_number
from crosscheck.spec.operations import OPERATIONS
from crosscheck.spec.tables import Dtype
from crosscheck.targets import protocol
from crosscheck.targets.protocol import Answer, Declaration
from crosscheck.targets.worker.wire import PROTOCOL

BY_STEP = ("posteriors", "alpha", "beta", "filter", "viterbi", "posterior_decoding")
CRITERIA = ("aic", "bic")


def _declaration(call: Call) -> Declaration:
    conventions = call.training.conventions if call.training else ()
    operations: dict[str, list[str]] = {name: [] for name in OPERATIONS if name != "likelihood"}
    return Declaration(protocol=PROTOCOL, operations=operations, dtype=call.dtype, conventions=conventions)


def judged(call: Call, case: Case, check: str, values: Sequence[object], questions: Sequence[Question] = ()) -> Trial:
    """One value for each question, which are the check's own unless they are given. None stands for the exception."""
    trial = Trial(
        case, replace(CHECKS[check], ask=lambda *_: [*questions]) if questions else CHECKS[check], _declaration(call)
    )
    answers = (
        Answer("raised", message=call.raised) if value is None else Answer("returned", value) for value in values
    )
    return trial.collect(lambda _: next(answers)).judge()


def inference_trials(call: Call, case: Case) -> Iterator[Trial]:
    count, given = len(call.lengths), call.answers

    def questions(check: str) -> list[Question]:
        return CHECKS[check].questions(case, _declaration(call))

    def rows(name: str) -> list[object]:
        table = np.asarray(given[name])
        return [*call.split(table)] if table.shape[:1] == (call.steps_with_states,) else [given[name]] * count

    def with_scores(check: str, paths: list[object], scores: ArrayLike | None) -> Trial:
        if scores is None or np.size(scores) == count:
            each = [None] * count if scores is None else np.ravel(scores).tolist()
            return judged(
                call, case, check, [path if path is None else [path, s] for path, s in zip(paths, each, strict=True)]
            )
        own = questions(check)
        kept = own if check == "viterbi" else []
        return judged(call, case, check, [*paths[: len(kept)], scores], [*kept, _total(case, own, "score")])

    for name, value in given.items():
        if name == "log_likelihood" and (value is None or np.size(value) == count):
            yield judged(call, case, name, [None] * count if value is None else np.ravel(value).tolist())
        elif name == "log_likelihood":
            yield judged(call, case, name, [value], [_total(case, questions(name), name)])
        elif name == "viterbi":
            yield with_scores(name, rows(name), given.get("path_score"))
        elif name == "decoding_score":
            yield with_scores(name, rows("posterior_decoding"), value)
        elif name in BY_STEP:
            yield judged(call, case, name, rows(name))
        elif name in CRITERIA:
            (both,) = questions("information_criteria")
            yield judged(call, case, "information_criteria", [value], [_criterion(both, name)])
        elif name in CHECKS:
            yield judged(call, case, name, [value])


def _total(case: Case, questions: Sequence[Question], name: str) -> Question:
    """For a library that gives one score for all the sequences."""

    def expect(dtype: Dtype) -> Expectation:
        parts = [question.expectation(dtype).parts[name] for question in questions]
        right, allowed = (
            math.fsum(map(float, each)) for each in zip(*((p.right, p.allowed) for p in parts), strict=True)
        )
        return Expectation.of(name, log_number(right, allowed, max(part.slack for part in parts)))

    first = questions[0].call
    return Question(
        protocol.Call(first.operation, first.model, {"sequences": case.fixture.sequences}, first.options), expect
    )


def _criterion(both: Question, name: str) -> Question:
    def expect(dtype: Dtype) -> Expectation:
        part = both.expectation(dtype).parts[name]
        return Expectation({name: part}, lambda v: {name: v[CRITERIA.index(name)] if isinstance(v, list) else v})

    return Question(both.call, expect)
