"""Judging an M-step that has no closed form, by its objective: solved, a partial step, or a step down."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from crosscheck.judging.expectation import Expectation
from crosscheck.judging.parameters import Fitted, searched_parts
from crosscheck.judging.parts import Fields
from crosscheck.judging.tolerances import MOST_LOSS, SOLVER_SLACK, Tolerance
from crosscheck.judging.verdicts import Judgement, malformed
from crosscheck.referee.objective import MOVES
from crosscheck.spec.families import GAMMA
from crosscheck.spec.family import FamilySpec, Role
from crosscheck.spec.fixture import Fixture
from crosscheck.spec.model import Model
from crosscheck.spec.paths import is_chain
from crosscheck.spec.sequences import joined
from crosscheck.spec.tables import FITTED, Floats

PARTIAL_STEP, FIXED_DOFS = "partial-m-step", "dofs-held-fixed"
MEANINGS = {
    PARTIAL_STEP: "an M-step with no closed form raises its objective, but stops short of the maximum",
    FIXED_DOFS: "training raises its objective, and leaves a Student t's degrees of freedom as they were",
}
DUE = 0.01  # the relative change that is too large to put down to a solver's tolerance
LIMIT = 1e15  # stands for a number of degrees of freedom, or a size, that is infinite
Solved = Collection[FamilySpec | None]


class Height(NamedTuple):
    """Of the objective: what each state's share gives for each unit of weight, and that weight."""

    by_state: Floats
    weights: Floats

    def above(self, other: "Height") -> Floats:
        with np.errstate(invalid="ignore"):
            return np.where(self.by_state == other.by_state, 0.0, self.by_state - other.by_state)

    def mean(self, values: Floats) -> float:
        return (
            float(np.sum(values * (self.weights / self.weights.sum()), where=self.weights > 0))
            if self.weights.any()
            else 0.0
        )


@dataclass
class Ascent:
    """Some of a model's tables, which are judged together. `is_exact` says that their right values are proven."""

    old: Model
    parts: dict[str, Fitted]
    height: Callable[[Model], Height]
    tolerance: Tolerance
    is_exact: bool
    objective: str = "the expected log-likelihood"
    share_left: float = 0.0  # of the gain, which may be missing from a step that counts as solved
    _judged: dict[bytes, Judgement] = field(default_factory=dict)

    @cached_property
    def _before(self) -> Height:
        return self.height(self.old)

    @cached_property
    def _best(self) -> Height:
        return self.height(self._model({name: part.right for name, part in self.parts.items()}))

    def _model(self, fields: Fields) -> Model:
        """What the data leave open stays as it was."""
        tables = {}
        for name, part in self.parts.items():
            may_be_infinite = self.old.parameters[name].role is Role.SHAPE and not self.is_exact
            given = np.where((fields[name] == np.inf) & may_be_infinite, LIMIT, fields[name])
            tables[name] = np.where(part.open_entries(), self.old.tables[name], given)
        return self.old.with_tables(**tables)

    def judge(self, name: str, fields: Fields) -> Judgement:
        """The entry that is furthest from the referee's own carries a fault. A table that is left out is its own."""
        fields = {each: part.right for each, part in self.parts.items()} | dict(fields)
        if spoilt := next((each for each in self.parts if np.isnan(fields[each]).any()), None):
            return malformed(f"NaN in {spoilt}", f"{spoilt} has a NaN", spoilt)
        by_value = {each: Fitted.judge(part, each, fields) for each, part in self.parts.items()}
        astray = [each for each, found in by_value.items() if found.verdict != "pass"]
        if self.is_exact and not astray:
            return by_value[name]
        if (key := b"".join(fields[each].tobytes() for each in self.parts)) not in self._judged:
            self._judged[key] = self._by_objective(self._model(fields), astray)
        found, own = self._judged[key], by_value[name]
        if self.is_exact and (found.failed or own.kind == "invalid"):
            return own
        if found.symptom != "value":
            return replace(found, excess=own.excess) if self.is_exact and name in astray else found
        if astray and name not in astray:
            return Judgement("pass")
        return replace(
            own, verdict="wrong", symptom="value", message="; ".join(filter(None, (found.message, own.message)))
        )

    def _by_objective(self, new: Model, astray: list[str]) -> Judgement:
        for name in self.parts:
            try:
                require_finite(name, new.tables[name])
                new.check(name, FITTED)
            except ValueError as fault:
                return malformed(f"invalid {name}", str(fault).splitlines()[0].rstrip("."), name)
        before, now = self._before, self.height(new)
        gain, best_gain, counts = (
            now.above(before),
            self._best.above(before).clip(min=0),
            now.weights > self.tolerance.negligible,
        )
        rounding = self.tolerance.objective(before.by_state)
        if before.mean(gain) < -SOLVER_SLACK - before.mean(rounding) or (gain < -MOST_LOSS - rounding)[counts].any():
            state = int(np.argmin(np.where(counts, gain, 0)))
            whose = f" of state {state}" if len(gain) > 1 else ""
            return Judgement(
                "wrong", f"{self.objective}{whose} falls by {-gain[state]:.3g} for each step of data", "value"
            )
        if not self.is_exact and (best_gain - gain <= rounding + self.share_left * best_gain)[counts].all():
            return Judgement("pass")
        left, convention = max(before.mean(best_gain - gain), 0.0), PARTIAL_STEP
        if left > 100 * SOLVER_SLACK + 2 * before.mean(rounding):
            untrained = [place for name in astray for place in self._untrained(name, new)]
            if faults := [place for place in untrained if not place.endswith("dofs")]:
                message = f"{faults[0]} is not trained, though {self.objective} could rise by {left:.3g} a step"
                return Judgement("wrong", message, "value")
            convention = FIXED_DOFS if untrained else convention
        message = (
            f"the step ends {left:.2g} below the best {self.objective.removeprefix('the ')}, for each step of data"
        )
        return Judgement("convention", message, convention=convention, effect=left)

    def _untrained(self, name: str, new: Model) -> list[str]:
        """The table, or its weights of one input, if they came back bit for bit though the best step moves them."""
        old, part = self.old.tables[name], self.parts[name]
        is_kept = new.tables[name] == old
        is_due = ~part.open_entries() & (abs(part.right - old) > DUE * (abs(part.right) + abs(old)))
        if is_kept.all() or self.old.parameters[name].axes[-1] != "inputs":
            return [name] if is_kept.all() and is_due.any() else []
        return [f"{name}[..., {c}]" for c in range(old.shape[-1]) if is_kept[..., c].all() and is_due[..., c].any()]


def require_finite(name: str, table: Floats) -> None:
    if not np.isfinite(table).all():
        raise ValueError(f"{name} is not finite")


@dataclass
class Climbed(Fitted):
    ascent: Ascent = field(kw_only=True)

    def judge(self, name: str, fields: Fields) -> Judgement:
        return self.ascent.judge(name, fields)


def iterative_parts(fixture: Fixture, solved: Solved = ()) -> dict[str, bool]:
    """The prefixes of the tables whose M-step has no closed form, each with whether the referee's values are proven.

    Under a covariance matrix, the usual step on partly missing rows is itself a partial one. The families
    in `solved` are judged by value.
    """
    model = fixture.model
    found = dict.fromkeys(searched_parts(model), False)
    for prefix, node in model.emission.nodes.items():
        if not prefix.startswith(tuple(found)) and (
            (node.family is GAMMA and GAMMA not in solved) or (node.has_matrices and _has_partial_rows(fixture, node))
        ):
            found[prefix] = True
    return found


def _has_partial_rows(fixture: Fixture, node: object) -> bool:
    if not fixture.shape.has_missing:
        return False
    is_missing = np.isnan(joined(fixture.model, fixture.sequences))[
        :, [leaf is node for leaf in fixture.model.emission.leaves]
    ]
    return bool((is_missing.any(axis=1) & ~is_missing.all(axis=1)).any())


def paths_at(prefix: str, model: Model) -> list[str]:
    return [path for path in model.parameters if path.startswith(prefix) and is_chain(path) == (prefix == MOVES)]


def by_objective(
    expectation: Expectation, paths: Collection[str], ascent_of: Callable[[dict[str, Fitted]], Ascent]
) -> None:
    """Has these parts of an expected model judged together."""
    own = {path: part for path, part in expectation.parts.items() if path in paths and isinstance(part, Fitted)}
    if own:
        ascent = ascent_of(own)
        expectation.parts |= {path: Climbed(**vars(part), ascent=ascent) for path, part in own.items()}
