"""Name the mistakes behind one check's failures, or decline to. A confident wrong name is worse than none.

The tiers are taken in turn. The core answers must be reproduced by one mistake or a pair; then the edge answers by
those and at most two more; then the models beyond the textbook's, the grid's and the extreme ones, each by at most
one more. A tier is explained in full or not at all, and nothing is named unless only one set of mistakes explains
the core.
"""

import itertools
import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from crosscheck.diagnosis.mistakes import MISTAKES
from crosscheck.diagnosis.mistakes.numbers import Float32
from crosscheck.diagnosis.mistakes.textbook import SMOOTHING, TRAINING
from crosscheck.diagnosis.replay import Evidence, Hypothesis, Variant, evidence_in, variants_of
from crosscheck.execution.trial import Trial
from crosscheck.judging.conventions import TRANSITION_FIRST
from crosscheck.spec.fixture import GRID, RUNG, Fixture
from crosscheck.spec.operations import Returns

# With fewer answers than this, some mistake may fit them by chance.
FEWEST_ANSWERS = 8
VARIANTS_IN_PAIRS = 3
CHEAP = 60
EXTENDED, EXTENDED_RARE = "extended", "extended and rare"
REQUIRED, OPTIONAL = ("core", "edge"), (EXTENDED, GRID, "extreme", EXTENDED_RARE)


@dataclass(frozen=True)
class Diagnosis:
    """`stages` grows by the mistakes that each tier needed; `lead` is a remark where nothing can be named."""

    stages: tuple[Hypothesis, ...] = ()
    reproduced: int = 0
    tied: int = 0
    lead: str = ""
    by_rounding: bool = False  # told from the answers' precision, not by replaying

    def cause_of(self, trial: Trial) -> tuple[str, ...]:
        """The mistakes of the first stage that reproduces this trial's failures."""
        failures = [evidence for evidence in evidence_in(trial) if evidence.failed]
        for earlier, stage in itertools.pairwise((Hypothesis(), *self.stages)):
            if failures and all(self._accounts_for(stage, evidence) for evidence in failures):
                return tuple(name for name in MISTAKES if name in stage.ids - earlier.ids)
        return ()

    def _accounts_for(self, stage: Hypothesis, evidence: Evidence) -> bool:
        return _is_float32(evidence) if self.by_rounding else evidence.outcome(stage) != "different"


def diagnose(trials: Sequence[Trial], pairs: bool = True, deadline: float = math.inf) -> Diagnosis:
    # A rung takes too long to search on. What the smaller fixtures show is tried on it afterwards.
    small = (trial for trial in trials if trial.fixture.source != RUNG)
    answers = sorted((evidence for trial in small for evidence in evidence_in(trial)), key=lambda e: e.cost)
    if len(answers) < FEWEST_ANSWERS or not any(evidence.failed for evidence in answers):
        return Diagnosis()
    core = [evidence for evidence in answers if evidence.trial.fixture.tier == "core"]
    if len(core) >= FEWEST_ANSWERS and any(evidence.failed for evidence in core) and all(map(_is_float32, core)):
        return Diagnosis((Hypothesis((Variant(Float32, 0),)),), sum(map(_is_float32, answers)), by_rounding=True)

    histories: list[tuple[Hypothesis, ...]] = [(Hypothesis(styles=styles),) for styles in _styles(answers)]
    settled: list[Evidence] = []
    for stage in (*REQUIRED, *OPTIONAL):
        new = [evidence for evidence in answers if _stage(evidence.trial.fixture) == stage]
        try:
            extended = _extend(histories, settled, new, pairs and stage in (*REQUIRED, EXTENDED), deadline)
        except TimeoutError:  # a rival might fit as well as what was found so far
            extended = []
        is_named = len({history[-1].ids for history in histories}) == 1 and histories[0][-1].ids
        if (stage in OPTIONAL or is_named) and len({history[-1].ids for history in extended}) != 1:
            continue
        if not extended:
            return Diagnosis()
        histories, settled = extended, [*settled, *new]

    if len(rivals := {history[-1].ids for history in histories}) > 1:
        return Diagnosis(
            lead=f"The answers fit several explanations equally: {'; or '.join(sorted(map(_titles, rivals))[:3])}."
        )
    best = max(histories, key=lambda history: sum(evidence.outcome(history[-1]) == "same" for evidence in settled))
    outcomes = [evidence.outcome(best[-1]) for evidence in settled]
    return Diagnosis(best[1:], outcomes.count("same"), outcomes.count("tie"))


def _stage(fixture: Fixture) -> str:
    if not fixture.model.is_plain:
        return EXTENDED if fixture.tier == "core" else EXTENDED_RARE
    return GRID if fixture.source == GRID and fixture.tier != "extreme" else fixture.tier


def _extend(
    histories: list[tuple[Hypothesis, ...]], settled: list[Evidence], new: list[Evidence], pairs: bool, deadline: float
) -> list[tuple[Hypothesis, ...]]:
    """The histories that cover the new answers too, with the fewest added mistakes."""
    if not any(evidence.failed for evidence in [*settled, *new]):
        return histories
    if unchanged := [history for history in histories if _covers(history[-1], new, [])]:
        return unchanged
    searches = [(history, _Search(history[-1], settled, new, deadline)) for history in histories]
    found = [(*history, better) for history, search in searches for better in search.singles()]
    if found or not pairs:
        return found
    # Pairs cost too much to try in every style, and only a tie rule would change which of them fit.
    history, search = searches[0]
    return [(*history, better) for better in search.pairs()]


def _covers(hypothesis: Hypothesis, answers: Iterable[Evidence], unexplained: list[Evidence]) -> bool:
    """No answer contradicts it, and ties excuse fewer of the unexplained failures than it reproduces."""
    if any(evidence.outcome(hypothesis) == "different" for evidence in answers):
        return False
    failures = [evidence.outcome(hypothesis) for evidence in unexplained or answers if evidence.failed]
    return not failures or failures.count("same") > failures.count("tie") or bool(hypothesis.ids and not unexplained)


class _Search:
    def __init__(self, base: Hypothesis, settled: list[Evidence], new: list[Evidence], deadline: float) -> None:
        self.base, self.deadline = base, deadline
        self.unexplained = [e for e in new if e.failed and e.outcome(base) != "same"]
        # Likeliest to contradict first, and the costly ones last.
        cheap_failures = [evidence for evidence in self.unexplained if evidence.cost < CHEAP][:4]
        self.guards = [evidence for evidence in settled if evidence.trial.fixture.tier == "core"][:3]
        others = sorted([*settled, *new], key=lambda evidence: evidence.cost)
        self.answers = [*cheap_failures, *self.guards, *self.unexplained[:1], *others]
        operations, families = {e.operation for e in others}, {e.trial.fixture.family for e in others}
        self.candidates = [
            variant
            for mistake in MISTAKES.values()
            if mistake.id not in base.ids and operations & set(mistake.operations)
            if mistake is not Float32 or others[0].trial.declaration.dtype != "float32"
            if not mistake.families or families & set(mistake.families)
            for variant in variants_of(mistake)
        ]

    def singles(self) -> list[Hypothesis]:
        return self._covering(self.base.plus(variant) for variant in self.candidates)

    def pairs(self) -> list[Hypothesis]:
        """Each of a pair must by itself change some failing answer, and leave the earlier tiers as they were."""
        costly = [evidence for evidence in self.unexplained if evidence.cost >= CHEAP]
        probes = [*[evidence for evidence in self.unexplained if evidence.cost < CHEAP][:6], *costly[:3]]
        members = [
            variant
            for variant in self.candidates
            if self.guards or variant.number < VARIANTS_IN_PAIRS
            if all(guard.outcome(self.base.plus(variant)) != "different" for guard in self.guards)
            if any(probe.is_changed_by(self.base, self.base.plus(variant)) for probe in probes)
        ]
        pairs = (pair for pair in itertools.combinations(members, 2) if pair[0].mistake is not pair[1].mistake)
        return self._covering(self.base.plus(*pair) for pair in pairs)

    def _covering(self, hypotheses: Iterable[Hypothesis]) -> list[Hypothesis]:
        found: list[Hypothesis] = []
        for hypothesis in hypotheses:
            if time.monotonic() > self.deadline:
                raise TimeoutError
            # A few variants of the same mistakes are enough for the next tier to choose among.
            if sum(other.ids == hypothesis.ids for other in found) < 3 and _covers(
                hypothesis, self.answers, self.unexplained
            ):
                found.append(hypothesis)
        return found


def _styles(answers: list[Evidence]) -> list[frozenset[str]]:
    operation = answers[0].operation
    base = frozenset({"moves_first"} if TRANSITION_FIRST in answers[0].trial.declaration.conventions else ())
    if operation.returns is Returns.PATH:
        return [base, base | {"ties_go_last"}]
    returned = [e.exchange for e in answers if operation in TRAINING and isinstance(e.exchange.answer.value, dict)]
    held = bool(returned) and all(e.answer.value.get("start") == e.question.call.model.json["start"] for e in returned)
    base |= {"holds_start"} if held else set()
    return [base, base | {"normalises_each_step"}] if operation in SMOOTHING else [base]


def _is_float32(evidence: Evidence) -> bool:
    """Rounding cannot be replayed bit for bit. But no float64 code returns only numbers that fit in a float32."""
    question, answer, _ = evidence.exchange
    at_float32 = question.judge([answer], "float32")
    if answer.outcome != "returned" or not at_float32 or at_float32.failed:
        return False
    if evidence.exchange.judgement.symptom not in ("", "value", "path"):
        return False
    fields = question.expectation(evidence.trial.declaration.dtype).fields(answer.value)
    numbers = [array for name, array in fields.items() if name != "path"]
    with np.errstate(over="ignore"):
        return bool(numbers) and all((array.astype(np.float32) == array).all() for array in numbers)


def _titles(ids: Iterable[str]) -> str:
    return " and ".join(MISTAKES[name].title for name in sorted(ids))
