"""The cases by which edits are judged, and what becomes of each under a patch."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import islice

import numpy as np
from scipy.special import softmax

from crosscheck.checks.check import BehaviourQuestion, Check, Exchange
from crosscheck.diagnosis.repair.source import Patch, replacements
from crosscheck.diagnosis.repair.workshop import Workshop
from crosscheck.execution.top_up import CaseOf, can_be_judged, generated, of_size
from crosscheck.execution.trial import LARGE_WORK, Trial
from crosscheck.fixtures.fitted import Size
from crosscheck.fixtures.generators.variants import Variant, variant_like
from crosscheck.judging.expectation import Malformed
from crosscheck.judging.verdicts import SUCCESSES
from crosscheck.spec.tables import Floats

FRESH_CASES = 60
STUDIES = 3
LONG = (700,)
SHORT = [(1,), (2,), (3,), (1,), (2,), (1, 4)]


def variant_of(trial: Trial) -> Variant:
    return variant_like(trial.fixture.model)


def is_small(trial: Trial) -> bool:
    shape = trial.fixture.shape
    return shape.work * shape.features <= LARGE_WORK and shape.states * shape.symbols <= LARGE_WORK


def is_lost(trial: Trial) -> bool:
    """To ask it again would cost a worker, or its whole time limit."""
    return trial.judgement.symptom in ("crashed", "timed out")


def passes(trial: Trial) -> bool:
    return bool(trial.exchanges) and trial.judgement.verdict in SUCCESSES


def has_exact_answer(trial: Trial) -> bool:
    """A sampler's test finds only gross faults, so it cannot vouch for an edit."""
    question = trial.worst.question
    return not isinstance(question, BehaviourQuestion) and trial.check.id not in ("sample", "posterior_sample")


def _is_only_rescaled(before: Trial, after: Trial) -> bool:
    """Plain code's tables may have any scaling, and a fault may have made a scaled one look unscaled."""

    def shares(exchange: Exchange) -> Floats:
        (table,) = exchange.question.expectation("float64").fields(exchange.answer.value).values()
        return np.asarray(softmax(table, axis=1))

    if before.check.id not in ("alpha", "beta") or len(before.exchanges) != len(after.exchanges):
        return False
    with suppress(Malformed), np.errstate(all="ignore"):
        pairs = zip(map(shares, before.exchanges), map(shares, after.exchanges), strict=True)
        return all((np.isclose(one, other, rtol=1e-6, atol=1e-12) | np.isnan(one)).all() for one, other in pairs)
    return False


def by_size(trials: Iterable[Trial]) -> list[Trial]:
    return sorted(trials, key=lambda trial: trial.fixture.shape.work * trial.fixture.shape.features)


class Cases:
    def __init__(self, workshop: Workshop, trials: Sequence[Trial], case_of: CaseOf) -> None:
        self.workshop, self._case_of = workshop, case_of
        self.trials = by_size(trial for trial in trials if (trial.failed or passes(trial)) and not is_lost(trial))
        self.studies, self.short, self.fresh = cache(self._studies), cache(self._short), cache(self._fresh)
        self.long = cache(self._long)
        self._reruns: dict[tuple[Trial, frozenset[object]], Trial] = {}
        self._reached: dict[tuple[str, Variant, Patch], bool] = {}

    def under(self, patch: Patch, trial: Trial) -> Trial:
        if trial.exchanges and not (patch and self._reaches(patch, trial)):
            return trial
        if (key := (trial, frozenset(patch))) not in self._reruns:
            again = Trial(trial.case, trial.check, trial.declaration)
            self._reruns[key] = again.collect(partial(self.workshop.ask, patch)).judge()
        return self._reruns[key]

    def all_pass(self, patch: Patch, trials: Iterable[Trial]) -> bool:
        return all(passes(self.under(patch, trial)) for trial in trials)

    def broken_by(self, patch: Patch, trials: Iterable[Trial], base: Patch = ()) -> Iterator[Trial]:
        """Where an error was an acceptable answer, it may have been the fault that raised it."""
        for trial in (trial for trial in trials if trial.check.id != "invalid_input"):
            if passes(before := self.under(base, trial)) and "raised" not in before.judgement.choice:
                after = self.under(patch, trial)
                if not (passes(after) or (self.workshop.is_inferred and _is_only_rescaled(before, after))):
                    yield trial

    def _reaches(self, patch: Patch, trial: Trial) -> bool:
        """Whether this check runs an edited function, as its smallest case of this family shows."""
        if (key := (trial.check.id, variant_of(trial), patch)) not in self._reached:
            alike = (each for each in self.trials if (each.check.id, variant_of(each)) == key[:2])
            sample = next((each for each in alike if each.fixture.tier == "core"), trial)
            calls = {each.question.call.operation: each.question.call for each in sample.exchanges}.values()
            attempts = (self.workshop.screen(call, [replacements(patch)], 1.0, [1.0])[0] for call in calls)
            self._reached[key] = any(each.entered or each.answer.outcome != "returned" for each in attempts)
        return self._reached[key]

    def _studies(self, check: Check, variant: Variant) -> list[Trial]:
        """No two sizes are equal and no two numbers alike, so a table can be told by its shape and its values."""
        size = Size(3, 5, (7,)) if variant.family.has_axis("symbols") else Size(3, 2, (9,))
        return self._of_sizes(check, variant, "study", [size] * STUDIES)

    def _short(self, check: Check, variant: Variant) -> list[Trial]:
        """An edit that is right but for the ends of a sequence, or for a probability of 1, shows here."""
        sizes = [Size(1, variant.width, (3,)), *(Size(3, variant.width, lengths) for lengths in SHORT)]
        return self._of_sizes(check, variant, "short", sizes)

    def _long(self, check: Check, variant: Variant) -> list[Trial]:
        """And here one that is right until a number underflows."""
        return self._of_sizes(check, variant, "long", [Size(2, 2 * variant.width, LONG)]) if check.id != "fit" else []

    def _of_sizes(self, check: Check, variant: Variant, series: str, sizes: Sequence[Size]) -> list[Trial]:
        made = (
            of_size(check, self.workshop.declaration, self._case_of, series, n, variant, size)
            for n, size in enumerate(sizes)
        )
        return [trial for trial in made if trial and can_be_judged(trial)]

    def _fresh(self, check: Check, variants: tuple[Variant, ...]) -> list[Trial]:
        return [*islice(generated(check, self.workshop.declaration, self._case_of, "fresh", variants), FRESH_CASES)]
