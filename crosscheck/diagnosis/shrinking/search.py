"""Find the smallest input on which a target still fails in the same way."""

import math
import time
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from crosscheck.checks.decoding import has_clear_winner
from crosscheck.diagnosis.shrinking.candidates import simpler, tiny_models
from crosscheck.execution.trial import Trial
from crosscheck.judging.case import Case, NoRightAnswer
from crosscheck.referee import Undecided
from crosscheck.spec.fixture import Fixture
from crosscheck.spec.sequences import checked_sequences
from crosscheck.targets.protocol import Answer, Call

# Budgets, in steps times states squared, so that the outcome does not depend on the machine's speed.
WORK_BUDGET = 150_000
WORK_A_TRY = 500
WORK_A_CRASH = 15_000
LONG = 24
MANY = 300
FAINT_DIGITS = 5
REACHES = (8, 100, 1000)  # steps on either side of a suspect
FEW_SEQUENCES = 8


def size(trial: Trial) -> tuple[bool, bool, int, int]:
    shape, is_extreme = trial.fixture.shape, trial.fixture.tier == "extreme"
    return is_extreme, is_faint(trial), shape.steps + 2 * shape.states + shape.features, shape.symbols


def is_faint(trial: Trial) -> bool:
    """An error in a late digit makes a poor example, however small the input."""
    return (trial.judgement.digits or 0) > FAINT_DIGITS


def has_unique_answer(trial: Trial) -> bool:
    if trial.check.id != "viterbi":
        return True
    try:
        trial.case.require_possible()
        return all(has_clear_winner(trial.case, n, trial.declaration.dtype) for n in range(len(trial.questions)))
    except (NoRightAnswer, Undecided):
        return False


class Shrinker:
    def __init__(
        self,
        ask: Callable[[Call], Answer],
        same_failure: Callable[[Trial], bool],
        keeps_symptom: bool = False,
        deadline: float = math.inf,
    ) -> None:
        """Where no cause tells one fault from another, `keeps_symptom` holds it to the same wrong part."""
        self._keeps_symptom, self._deadline = keeps_symptom, deadline
        self._ask = ask
        self._same_failure = same_failure
        self._budget = WORK_BUDGET
        self._tried: set[str] = set()

    def shrink(self, failing: Sequence[Trial], ordinary: bool) -> Trial:
        """Where `ordinary` input may fail too, tiny categorical models are tried first."""
        candidates = sorted(failing, key=size)
        best = next((trial for trial in candidates[:5] if has_unique_answer(trial)), candidates[0])
        fixture = best.fixture
        if fixture.options or fixture.invalid or best.judgement.symptom in ("timed out", "distribution"):
            return best
        if fixture.shape.work > WORK_BUDGET / 4 or fixture.shape.sequences > MANY:
            best = next(filter(None, (self._attempt(best, piece) for piece in pieces(best))), best)
        if ordinary and any(trial.fixture.family.is_categorical and trial.fixture.model.is_plain for trial in failing):
            tiny = (self._attempt(best, candidate) for candidate in tiny_models(fixture))
            best = next(filter(None, tiny), best)
        if _cost(best.fixture) > 2 * WORK_BUDGET:  # not even half of it could be tried
            return best
        best = self._bisect(best)
        while smaller := next(filter(None, (self._attempt(best, each) for each in simpler(best.fixture))), None):
            best = smaller
        return self._bisect(best)

    def _bisect(self, best: Trial) -> Trial:
        """The shortest failing prefix, taking it that longer ones fail too."""
        whole = best.fixture
        passes, fails = 0, whole.shape.longest
        while fails - passes > 1 and whole.shape.longest > LONG:
            middle = (passes + fails) // 2
            shorter = self._attempt(best, _cut(whole, middle))
            passes, fails, best = (passes, middle, shorter) if shorter else (middle, fails, best)
        return best

    def _attempt(self, best: Trial, fixture: Fixture) -> Trial | None:
        if (
            (cost := _cost(fixture)) > self._budget
            or fixture.content_hash in self._tried
            or not _has_its_lags(fixture)
            or time.monotonic() > self._deadline
        ):
            return None
        self._tried.add(fixture.content_hash)
        trial = Trial(Case(fixture), best.check, best.declaration).collect(self._ask).judge()
        outcomes = {exchange.answer.outcome for exchange in trial.exchanges}
        self._budget -= WORK_BUDGET if "timed out" in outcomes else WORK_A_CRASH if "crashed" in outcomes else cost
        alike = trial.failed and trial.judgement.kind == best.judgement.kind and self._same_failure(trial)
        alike = alike and (not self._keeps_symptom or _symptom(trial) == _symptom(best))
        return trial if alike and is_faint(trial) <= is_faint(best) and has_unique_answer(trial) else None


def _cut(fixture: Fixture, length: int, sequences: int | None = None) -> Fixture:
    return fixture.keeping((n, range(len(steps))[:length]) for n, steps in enumerate(fixture.sequences[:sequences]))


def _has_its_lags(fixture: Fixture) -> bool:
    try:
        return not fixture.model.lags or bool(checked_sequences(fixture.model, fixture.sequences))
    except ValueError:
        return False


def _cost(fixture: Fixture) -> int:
    shape = fixture.shape
    return WORK_A_TRY + shape.work + shape.states * (shape.symbols + shape.steps * (shape.features - 1)) // 4


def _symptom(trial: Trial) -> tuple[str, str, bool]:
    found = trial.judgement
    return found.symptom, found.field, not found.index and (found.error or 0) > 0


def pieces(trial: Trial) -> Iterator[Fixture]:
    """Short stretches of a large input, around where its failure is likeliest to come from."""
    fixture = trial.fixture
    suspects = list(dict.fromkeys(_suspects(trial)))
    for reach in REACHES:
        for sequence, step in suspects:
            yield fixture.keeping(
                [(sequence, range(len(fixture.sequences[sequence]))[max(step - reach, 0) : step + reach])]
            )
        yield _cut(fixture, reach, FEW_SEQUENCES)


def _suspects(trial: Trial) -> Iterator[tuple[int, int]]:
    """Where the answer is furthest off, and the observation that suits the model least."""
    question, _, found = trial.worst
    asked = question.call.arguments.get("sequence")
    for index, sequence in enumerate(trial.fixture.sequences):
        if sequence is asked:
            yield index, found.index[0] if found.index else 0
    try:
        strain = [each.strain for each in trial.case.tolerance("float64").sequences]
    except Undecided:
        return
    worst = int(np.argmax([size for size, _ in strain]))
    yield worst, strain[worst][1]
