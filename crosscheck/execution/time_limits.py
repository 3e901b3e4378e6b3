"""Two ways to bound the time that a target takes."""

import math
import time
from collections import defaultdict

from crosscheck.targets.connection import Connection
from crosscheck.targets.protocol import Answer, Call, Gap

# What one loss costs, out of 1: a hang takes far longer to sit out than a crash.
COSTS = {"timed out": 1 / 2, "crashed": 1 / 8}


class Breaker:
    """Stops asking for an operation that hangs or crashes on everything past some size, and stops a slow target
    once its manifest's seconds are spent."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._left = connection.target.seconds or math.inf
        self._largest_answered: dict[str, int] = defaultdict(int)
        self._losses: dict[str, list[tuple[int, float]]] = defaultdict(list)

    def ask(self, call: Call) -> Answer:
        if self._connection.declaration.objection(call):
            return self._connection.ask(call)
        operation, steps = call.operation, max(call.shape.steps, 1)
        answered = self._largest_answered[operation]
        if sum(cost for size, cost in self._losses[operation] if answered < size <= steps) >= 1:
            return Answer("not run", message=f"not run: {operation}() hung or crashed on shorter input")
        if self._left <= 0:
            message = f"out of time: it has {self._connection.target.seconds:g} s for a run, and the shortest go first"
            return Answer("not run", message=message, gap=Gap.OUT_OF_REACH)
        started = time.monotonic()
        answer = self._connection.ask(call)
        self._left -= time.monotonic() - started
        if answer.outcome in COSTS:
            self._losses[operation].append((steps, COSTS[answer.outcome]))
        else:
            self._largest_answered[operation] = max(answered, steps)
        return answer


class TimeBudget:
    """One span of time for all of a target's calls."""

    def __init__(self, connection: Connection, seconds: float) -> None:
        self._connection = connection
        self._left = seconds
        self._timed_out = Answer("not run", message=f"timed out: its {seconds:g} s were up (--timeout gives more)")

    def ask(self, call: Call) -> Answer:
        if self._connection.declaration.objection(call):
            return self._connection.ask(call)
        if self._left <= 0:
            return self._timed_out
        started = time.monotonic()
        answer = self._connection.ask(call, self._left)
        self._left -= time.monotonic() - started
        return self._timed_out if answer.outcome == "timed out" else answer
