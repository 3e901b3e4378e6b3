"""Run a set of mistakes on the call that a target was given, and see whether the same answer comes out."""

import inspect
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Literal, NamedTuple

import numpy as np

from crosscheck.checks.check import BehaviourQuestion, Exchange
from crosscheck.diagnosis.mistakes import MISTAKES
from crosscheck.diagnosis.mistakes.textbook import EVERYTHING, Mistake, Rounding, Textbook
from crosscheck.execution.trial import Trial
from crosscheck.judging.expectation import Expectation, Malformed, as_array
from crosscheck.judging.parameters import searched_parts
from crosscheck.judging.parts import Numbers
from crosscheck.spec.operations import Operation
from crosscheck.targets.protocol import Answer
from crosscheck.targets.worker.model import AdapterModel, as_sequence
from crosscheck.targets.worker.wire import encode

Outcome = Literal["same", "different", "tie"]
# How pure Python reports what numpy calls NaN or -inf.
ARITHMETIC_ERRORS = (
    "ZeroDivisionError",
    "FloatingPointError",
    "ValueError: math domain",
    "ValueError: expected a positive",
)
MOST_STEPS, MOST_WORK = 400_000, 50_000_000  # a replay is plain Python
LOOKUP_ERRORS = ("IndexError", "KeyError", "ValueError", "LinAlgError")


class Variant(NamedTuple):
    mistake: type[Mistake]
    number: int


@dataclass(frozen=True)
class Hypothesis:
    variants: tuple[Variant, ...] = ()
    styles: frozenset[str] = frozenset()  # the names of Textbook's styles that are switched over

    @property
    def ids(self) -> frozenset[str]:
        return frozenset(variant.mistake.id for variant in self.variants)

    def plus(self, *variants: Variant) -> "Hypothesis":
        return Hypothesis((*self.variants, *variants), self.styles)


def variants_of(mistake: type[Mistake]) -> list[Variant]:
    return [Variant(mistake, number) for number in range(len(mistake.variants))]


def explanation_of(cause: str) -> str:
    return " ".join(inspect.cleandoc(MISTAKES[cause].__doc__ or "").split())


@cache
def _implementation(hypothesis: Hypothesis) -> type[Textbook]:
    attributes: dict[str, object] = {style: not getattr(Textbook, style) for style in hypothesis.styles}
    for mistake, number in hypothesis.variants:
        attributes |= mistake.variants[number]
    return type("Replay", (*(variant.mistake for variant in hypothesis.variants), Textbook), attributes)


@dataclass(eq=False)
class Evidence:
    """One answer that a hypothesis has to account for."""

    trial: Trial
    exchange: Exchange
    _outcomes: dict[Hypothesis, Outcome] = field(default_factory=dict)

    @property
    def failed(self) -> bool:
        return self.exchange.judgement.failed

    @property
    def operation(self) -> Operation:
        return self.exchange.question.call.operation

    @cached_property
    def cost(self) -> int:
        shape = self.exchange.question.call.shape
        return shape.steps + shape.work // 200 + shape.states * shape.symbols // 50 + 4 * shape.sequences

    def outcome(self, hypothesis: Hypothesis) -> Outcome:
        hypothesis = self._felt(hypothesis)
        if hypothesis not in self._outcomes:
            replay = self._replay(hypothesis)
            replayed = self._run(replay)
            is_open = (replay.met_a_tie and self._is_path) or (replay.met_a_subnormal and self._is_near(replayed))
            self._outcomes[hypothesis] = "same" if self._matches(replayed) else "tie" if is_open else "different"
        return self._outcomes[hypothesis]

    def is_changed_by(self, before: Hypothesis, after: Hypothesis) -> bool:
        before, after = self._felt(before), self._felt(after)
        if before == after:
            return False
        first, second = (self._run(self._replay(hypothesis)) for hypothesis in (before, after))
        return first != second and not (first is not None and self._expectation.same(first, second))

    def is_reproduced_by(self, variant: Variant) -> bool:
        hypothesis = Hypothesis((variant,))
        if self.operation not in variant.mistake.operations or not self._felt(hypothesis).variants:
            return False
        replay = self._replay(hypothesis)
        if isinstance(replay, Rounding):
            return self._is_within_reach(replay)
        # Plain log-space code loses digits too, and may give the same wrong answer with the mistake doing nothing.
        return self.outcome(hypothesis) == "same" and (
            self.operation not in EVERYTHING or self.outcome(Hypothesis()) != "same"
        )

    def _is_within_reach(self, replay: Rounding) -> bool:
        """Whether all that is wrong lies where this loss of digits acts, and is no larger than it can be."""
        answer, call = self.exchange.answer, self.exchange.question.call
        if answer.outcome != "returned" or self.exchange.judgement.kind in ("shape", "path"):
            return False
        expectation = self._expectation.closest(answer.value)[1]
        fields, epsilon = expectation.fields(answer.value), float(np.finfo(self.trial.declaration.dtype).eps)
        parts = {name: part for name, part in expectation.parts.items() if isinstance(part, Numbers) and name in fields}
        with np.errstate(all="ignore"):
            sequences = [as_sequence(sequence, self._model) for sequence in call.sequences]
            reach = replay.reach(sequences, {name: part.right for name, part in parts.items()}, epsilon)
            drawn_in = {
                name: np.where(
                    (abs(fields[name] - parts[name].right) <= extent + parts[name].allowed) | np.isinf(extent),
                    parts[name].right,
                    fields[name],
                )
                for name, extent in reach.items()
            }
        mended = fields | drawn_in
        return not any(np.isnan(mended[n]).any() or expectation.parts[n].judge(n, mended).failed for n in mended)

    def _replay(self, hypothesis: Hypothesis) -> Textbook:
        replay = _implementation(hypothesis)(self._model)
        replay.rules, replay.data_type = self.trial.case.rules, self.trial.case.data_type
        replay.inputs = inputs if isinstance(inputs := self.exchange.question.call.inputs, np.ndarray) else None
        return replay

    def _felt(self, hypothesis: Hypothesis) -> Hypothesis:
        """Without the mistakes that leave this model alone."""
        felt = (v for v in hypothesis.variants if v.mistake.acts_on(self._model, **v.mistake.variants[v.number]))
        return Hypothesis(tuple(felt), hypothesis.styles)

    def _run(self, replay: Textbook) -> object:
        """None when the replay raises."""
        try:
            with np.errstate(all="ignore"):
                operation, call = getattr(replay, self.operation), self.exchange.question.call
                if "sequences" in call.arguments and "sequence" in call.operation.arguments:  # a recorded total
                    scores = (operation(as_sequence(steps, self._model)) for steps in call.sequences)
                    return encode(sum(each[1] if isinstance(each, tuple) else each for each in scores))
                return encode(operation(*self._arguments))
        except (ArithmeticError, LookupError, ValueError, NotImplementedError):
            return None
        except (AttributeError, TypeError):
            if self.exchange.question.call.model.is_plain:
                raise
            return None  # a mistake that needs the one matrix

    def _matches(self, replayed: object) -> bool:
        answer, found = self.exchange.answer, self.exchange.judgement
        if answer.outcome == "raised":
            if not self.failed:
                return True  # where raising is allowed, it says nothing of the mistake
            if replayed is None:
                return answer.message.startswith(LOOKUP_ERRORS)
            broke_down = any(f"'{word}'" in str(replayed) for word in ("nan", "-inf"))
            return broke_down and answer.message.startswith(ARITHMETIC_ERRORS)
        if replayed is None:
            return False
        if found.symptom == "shape":
            return self._same_misshapen(replayed, answer.value)
        if found.kind == "NaN":  # how far NaN spreads depends on the code, but it must show in the same table
            return bool(self._tables_with_nan(replayed) & self._tables_with_nan(answer.value))
        if not self._expectation.same(replayed, answer.value):
            return False
        # same() passes over the entries that the data leave open, so invalid rows are compared by kind.
        kinds = {found.kind, self._expectation.judge(Answer("returned", replayed)).kind}
        return len(kinds) == 1 or not {"NaN", "invalid"} & kinds

    def _is_near(self, replayed: object) -> bool:
        """A subnormal float has few digits, so what is left of it depends on the order of the arithmetic."""
        try:
            mine, theirs = (self._expectation.fields(value) for value in (replayed, self.exchange.answer.value))
        except Malformed:
            return False
        return all(np.allclose(mine[name], theirs[name], rtol=0, atol=0.05) for name in mine.keys() & theirs.keys())

    def _tables_with_nan(self, value: object) -> set[str]:
        try:
            return {name for name, table in self._expectation.fields(value).items() if np.isnan(table).any()}
        except Malformed:
            return set()

    def _same_misshapen(self, replayed: object, value: object) -> bool:
        try:
            mine, theirs = self._expectation.read(replayed), self._expectation.read(value)
            pairs = [(as_array(mine.get(name), name, None), as_array(theirs[name], name, None)) for name in theirs]
        except Malformed:
            return False
        return all(one.shape == other.shape and np.allclose(one, other, rtol=1e-9, atol=0) for one, other in pairs)

    @property
    def _is_path(self) -> bool:
        return "path" in self._expectation.parts and self.exchange.answer.outcome == "returned"

    @cached_property
    def _expectation(self) -> Expectation:
        return self.exchange.question.expectation(self.trial.declaration.dtype)

    @cached_property
    def _model(self) -> AdapterModel:
        return AdapterModel(self.exchange.question.call.model.json)

    @cached_property
    def _arguments(self) -> list[object]:
        call = self.exchange.question.call
        sequences = [as_sequence(sequence, self._model) for sequence in call.sequences]
        return [sequences[0] if "sequence" in call.arguments else sequences, *list(call.arguments.values())[1:]]


def evidence_in(trial: Trial) -> list[Evidence]:
    """The answers to calls on which the whole catalogue can be replayed."""
    return [
        each
        for each in replayable_in(trial)
        if each.operation in EVERYTHING and not (call := each.exchange.question.call).options
        if "sequences" not in call.arguments or not searched_parts(call.model)
    ]


def replayable_in(trial: Trial) -> list[Evidence]:
    return [
        Evidence(trial, exchange)
        for exchange in trial.exchanges
        if not ((call := exchange.question.call).shape.has_missing or {"weights", "known_states"} & set(call.options))
        if "sequences" not in call.arguments or call.model.is_plain
        if call.shape.steps <= MOST_STEPS and call.shape.work <= MOST_WORK
        if exchange.answer.outcome in ("returned", "raised") and not isinstance(exchange.question, BehaviourQuestion)
        if exchange.judgement.verdict not in ("inconclusive", "unsupported")
    ]
