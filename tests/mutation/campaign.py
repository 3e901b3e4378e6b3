"""Decide for each mutant whether it changes an answer, and whether a default validation catches it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np

from crosscheck.diagnosis.smoke import smoke_test
from crosscheck.errors import InputError
from crosscheck.execution.climbing import Budget, rungs_for
from crosscheck.execution.schedule import plan
from crosscheck.execution.trial import Trial
from crosscheck.fixtures.generators.variants import Variant
from crosscheck.judging.objective import PARTIAL_STEP
from crosscheck.targets.connection import Connection
from crosscheck.targets.target import adapter_target
from crosscheck.workflows.run import Suite
from tests.mutation.mutants import Mutant, group_of, has_closed_form, unchanged
from tests.mutation.probes import Recipe, answer, differ, probe, recipes_for

Fate = Literal["caught", "survived", "partial step", "no change"]


@cache
def suite() -> Suite:
    """That of a default validation, on a machine so fast that no rung is cut."""
    return replace(Suite.select(to_validate=True), budget=Budget().times(1e6))


def fate(mutant: Mutant) -> Fate:
    with np.errstate(all="ignore"):
        if not changed_on(mutant):
            return "no change"
        if not (trial := first_failure(mutant.adapter())):
            return "partial step" if _is_named_partial(mutant) else "survived"
        assert passes(mutant.original(), trial), f"{mutant.file.name} fails {trial.fixture.id} with no fault planted"
    return "caught"


def _is_named_partial(mutant: Mutant) -> bool:
    """A fault in a solver that still goes uphill is that convention, and no wrong answer. The report must say so."""

    def named(adapter: object) -> set[str]:
        with Connection(adapter_target(adapter)) as connection:
            trials = (trial.collect(connection.ask).judge() for trial in _trials(connection.open()))
            return {each.fixture.id for each in trials if each.exchanges and each.judgement.convention == PARTIAL_STEP}

    return not has_closed_form(mutant.variant) and bool(named(mutant.adapter()) - named(mutant.original()))


def changed_on(mutant: Mutant) -> Recipe | None:
    code, variant, operation = mutant.adapter(), mutant.variant, mutant.operation
    for recipe in recipes_for(variant, operation):
        if right := _right_answer(mutant.file, variant, operation, recipe):
            try:
                if differ(right, answer(code, operation, probe(variant, recipe)), recipe.rounding(variant)):
                    return recipe
            except Exception:
                return recipe
    return None


@cache
def _right_answer(file: Path, variant: Variant, operation: str, recipe: Recipe) -> dict[str, np.ndarray] | None:
    """None where the unchanged code has no answer either."""
    if not (given := probe(variant, recipe)):
        return None
    tables = answer(unchanged(file), operation, given)
    return tables if all(np.isfinite(table).all() for table in tables.values()) else None


def first_failure(adapter: object) -> Trial | None:
    """A result that would make `validate` exit with 1, found without the diagnosis and without going on."""
    with Connection(adapter_target(adapter)) as connection:
        try:
            smoke_test([connection.open()])
        except InputError:  # that is exit 2, which blames the adapter
            return None
        return next((trial for trial in _trials(connection) if trial.collect(connection.ask).judge().failed), None)


def passes(adapter: object, trial: Trial) -> bool:
    with Connection(adapter_target(adapter)) as connection:
        return not trial.collect(connection.open().ask).judge().failed


def _trials(connection: Connection) -> Iterator[Trial]:
    declared, checks = connection.declaration, suite().checks
    cases = [case for case in suite().cases if not declared.lacks(case.fixture.model)]
    deciding = sorted((case for case in cases if case.fixture.tier != "extreme"), key=lambda c: c.fixture.shape.steps)
    for case in deciding:
        yield from (trial for trial in plan(connection, [case], checks) if trial.is_offered)
    for rung in sorted(rungs_for(declared, suite().rungs), key=lambda rung: (rung.level, rung.size)):
        yield from (trial for trial in plan(connection, [suite().case_of(rung)], checks) if trial.is_offered)


def share_caught(fates: Iterable[Fate]) -> float:
    counts = Counter(fates)
    return counts["caught"] / max(counts["caught"] + counts["survived"], 1)


def summary(fates: dict[Mutant, Fate]) -> str:
    """The table of counts, and the survivors."""
    groups: dict[str, list[Fate]] = {}
    for heading in (lambda m: m.fault.kind, lambda m: group_of(m.variant), lambda m: m.operation, lambda _: "all"):
        for mutant in sorted(fates, key=heading):
            groups.setdefault(heading(mutant), []).append(fates[mutant])
    lines = [f"{'':18}{'mutants':>10}{'no change':>11}{'partial':>9}{'caught':>8}{'survived':>10}{'share':>8}"]
    lines += [
        f"{name:18}{len(own):10}{own.count('no change'):11}{own.count('partial step'):9}"
        f"{own.count('caught'):8}{own.count('survived'):10}{share_caught(own):8.1%}"
        for name, own in groups.items()
    ]
    return "\n".join([*lines, "", "Survivors:", *(f"  {m}" for m in fates if fates[m] == "survived")])
