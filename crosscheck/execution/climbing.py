"""Climb the rungs for as long as there is time. Code that is too slow for one has its reach cut, and does not fail."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial

from crosscheck.checks.check import Check
from crosscheck.execution.schedule import Progress
from crosscheck.execution.trial import Trial
from crosscheck.fixtures.generators.random_models import MAIN
from crosscheck.fixtures.generators.variants import Variant
from crosscheck.fixtures.rungs import Rung
from crosscheck.judging.case import Case
from crosscheck.spec.fixture import Stress
from crosscheck.targets.connection import Connection
from crosscheck.targets.protocol import Answer, Call, Declaration, Gap

# The calls that the worker may be ahead of the referee, so that neither waits for the other.
AHEAD = 4
PREFERRED_TYPES = (None, "diag", "full", "spherical", "tied")

Cell = tuple[str, Variant, Stress]  # a check, a row of the grid and a column


@dataclass(frozen=True)
class Budget:
    """Seconds. The lower rungs catch the most, so they are the last to be cut."""

    lower_rungs: float = 30
    whole_run: float = 26
    top_rungs: float = 10  # at least, however long the rest took
    call: float = 8

    def times(self, factor: float) -> "Budget":
        return Budget(*(seconds * factor for seconds in vars(self).values()))


def rungs_for(declaration: Declaration, rungs: Sequence[Rung]) -> list[Rung]:
    """The top rungs take the most time, so there one covariance type stands for all."""
    offered = [rung for rung in rungs if not declaration.lacks(rung.variant.example)]
    chosen: dict[object, Rung] = {}
    for rung in sorted(offered, key=lambda rung: PREFERRED_TYPES.index(rung.variant.covariance_type)):
        row = rung.variant._replace(covariance_type=None) if rung.level else rung.variant
        chosen.setdefault((row, rung.stress, rung.level), rung)
    return [rung for rung in offered if rung in chosen.values()]


def plan_rungs(
    declaration: Declaration, rungs: Sequence[Rung], checks: Sequence[Check], case_of: Callable[[Rung], Case]
) -> list[tuple[Rung, Trial]]:
    """The main checks first, and along diagonals, so that each check and each family is met early."""
    rungs = [replace(rung, most_features=declaration.limits.max_features) for rung in rungs_for(declaration, rungs)]
    families = list(dict.fromkeys(rung.variant.family for rung in rungs))
    order = {}
    for rung in rungs:
        trials = (Trial(case_of(rung), check, declaration) for check in checks if check.id in rung.checks)
        offered = [trial for trial in trials if trial.is_declared]
        for n, trial in enumerate(offered):
            is_main = trial.check.id in MAIN
            alike = sum((other.check.id in MAIN) == is_main for other in offered)
            order[rung, trial] = rung.level, not is_main, (n - families.index(rung.variant.family)) % alike
    return sorted(order, key=order.__getitem__)


@dataclass
class Climb:
    connection: Connection
    budget: Budget
    started: float  # when the run did
    _pace: dict[Cell, float] = field(default_factory=dict)  # seconds for each unit of size
    _hung: set[tuple[str, Stress, int]] = field(default_factory=set)

    def run(self, plan: Sequence[tuple[Rung, Trial]], earlier: Sequence[Trial], progress: Progress) -> list[Trial]:
        """Where a check has failed already, larger input would only repeat the failure, and is left out."""
        wrong = {
            (t.check.id, t.fixture.family, t.fixture.model.kind)
            for t in earlier
            if t.fixture.tier == "core" and t.failed
        }
        fallen: set[Cell] = set()
        trials: list[Trial] = []
        for level in (0, 1):
            now, budget = time.monotonic(), self.budget
            deadline = (
                max(self.started + budget.whole_run, now + budget.top_rungs) if level else now + budget.lower_rungs
            )
            todo = [
                (rung, trial)
                for rung, trial in plan
                if rung.level == level and (trial.check.id, trial.fixture.family, trial.fixture.model.kind) not in wrong
                if (trial.check.id, rung.variant, rung.stress) not in fallen
            ]
            for rung, trial in self._answered(todo, deadline):
                progress("Trying large input", len(trials), len(plan))
                if trial.judge().failed:
                    fallen.add((trial.check.id, rung.variant, rung.stress))
                else:
                    trial.forget_values()
                trials.append(trial)
        return [trial for trial in trials if trial.exchanges]

    def _answered(self, todo: Sequence[tuple[Rung, Trial]], deadline: float) -> Iterator[tuple[Rung, Trial]]:
        lane, pending = ThreadPoolExecutor(1), deque[tuple[Rung, Future[Trial]]]()
        try:
            for n, (rung, trial) in enumerate(todo, 1):
                pending.append((rung, lane.submit(trial.collect, partial(self._ask, rung, trial.check.id, deadline))))
                while len(pending) > (AHEAD if n < len(todo) else 0):
                    rung, answered = pending.popleft()
                    yield rung, answered.result()
        finally:
            lane.shutdown(wait=False, cancel_futures=True)

    def _ask(self, rung: Rung, check: str, deadline: float, call: Call) -> Answer:
        if objection := self.connection.declaration.objection(call):
            return objection
        cell, before = (check, rung.variant, rung.stress), time.monotonic()
        too_slow = Answer("not run", message="out of time (--full gives more)", gap=Gap.OUT_OF_REACH)
        has_hung = any((check, rung.stress, level) in self._hung for level in range(rung.level + 1))
        if has_hung or before + self._pace.get(cell, 0) * rung.size > deadline:
            return too_slow
        answer = self.connection.ask(call, self.budget.call + (deadline - before) * rung.level)
        self._pace[cell] = (time.monotonic() - before) / rung.size if not rung.level else 0
        if answer.outcome == "timed out" or answer.is_out_of_memory:
            self._hung.add((check, rung.stress, rung.level))
            return (
                too_slow
                if answer.outcome == "timed out"
                else Answer("not run", message="out of memory", gap=Gap.OUT_OF_REACH)
            )
        return answer
