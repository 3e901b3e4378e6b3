"""Time the targets in turns, on one set of data."""

import math
import statistics
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import zip_longest
from pathlib import Path

import numpy as np

from crosscheck.execution.record import Timing
from crosscheck.judging.verdicts import Judgement
from crosscheck.spec.operations import Operation
from crosscheck.spec.sequences import PackedSteps
from crosscheck.spec.tables import Json
from crosscheck.targets.connection import Connection
from crosscheck.targets.protocol import Answer, Call, Gap
from crosscheck.targets.worker.stopwatch import FIT_STEPS, summarised
from crosscheck.workflows.bench.reference import Reference
from crosscheck.workflows.bench.workloads import DataSet

TIME_LIMIT = 300.0
# Thread pools spin for a moment after a call, on the cores that the next target needs.
SETTLING_TIME = 0.03
SHORTEST_TRIAL = 0.02


class Race:
    """A patient one times every library in full, and repeats calls of up to 4 s."""

    def __init__(self, runners: Sequence[Connection], data: DataSet, file: Path, rounds: int, is_patient: bool) -> None:
        self.runners, self.data, self.file, self.rounds, self.is_patient = runners, data, file, rounds, is_patient
        self._briefed: set[Connection] = set()
        self._latest: Connection | None = None
        inputs = np.concatenate(data.inputs) if data.inputs else np.empty(0)
        np.savez(file, steps=np.concatenate(data.sequences), lengths=data.lengths, inputs=inputs)

    @cached_property
    def _reference(self) -> Reference:
        return Reference(self.data)

    def run(self, operation: Operation) -> list[Timing]:
        expectation = cache(lambda dtype: self._reference.expectation(operation, dtype))
        timings = {c: Timing(target=c.target.name, workload=f"{self.data.name}:{operation}") for c in self.runners}
        samples: dict[Connection, list[float]] = {}
        ask = partial(self._ask, operation)
        for connection, timing in timings.items():
            if objection := self._objection(connection, operation) or self._outpaced(connection, operation, timings):
                timing.note = objection
                continue
            first = ask(connection, "first")
            if first.outcome != "returned":
                timing.note = f"{'unsupported' if first.outcome == 'unsupported' else 'error'}: {first.message}"
                continue
            answer = replace(first, value=first.value["answer"])
            if not self.data.is_judged:
                timing.note = "too large for the referee, so not judged"
            elif fault := _fault(expectation(connection.declaration.dtype).judge(answer)):
                timing.note = fault
                continue
            timing.first_call = timing.seconds = first.value["seconds"]
            is_slow = first.value["seconds"] > (4.0 if self.is_patient else 0.25)
            if self.data.group == "first-fit":
                samples[connection] = []
            elif connection.target.compiles or not is_slow:
                samples[connection], timing.peak_memory = [], ask(connection, "warm_up").value
            if connection.target.command:
                timing.note = "timed from outside, with the pipe"
        longest = math.inf if self.is_patient else 1.2 if self.data.group == "first-fit" else 0.15
        for _ in range(self.rounds):
            for connection in [each for each, laps in samples.items() if not (laps and min(laps) > longest)]:
                if (lap := ask(connection, "round")).outcome == "returned":
                    samples[connection].append(lap.value)
                else:
                    timings[connection].note, timings[connection].seconds = f"error: {lap.message}", None
                    del samples[connection]
        for connection, laps in samples.items():
            timing = timings[connection]
            timing.seconds, timing.rounds = statistics.median(laps), len(laps)
            timing.fastest, timing.slowest = min(laps), max(laps)
        return list(timings.values())

    def _outpaced(self, connection: Connection, operation: Operation, timings: dict[Connection, Timing]) -> str:
        """Why a library need not be timed in full. One that compiles has no trial, and sets no pace."""
        rivals = [t.seconds for c, t in timings.items() if t.seconds and c.target.is_peer and not c.target.compiles]
        if self.is_patient or connection.target.compiles or not rivals:
            return ""
        for part in (128, 8):
            if min(self.data.lengths) >= 2 * part:
                trial = self._ask(operation, connection, "first", part)
                if trial.outcome == "returned" and trial.value["seconds"] > max(*rivals, SHORTEST_TRIAL):
                    return f"outpaced: slower on 1/{part} of the steps than its rivals are on all of them"
        return ""

    def _ask(self, operation: Operation, connection: Connection, action: str, part: int = 1) -> Answer:
        if connection is not self._latest:
            time.sleep(SETTLING_TIME)
        self._latest = connection
        if connection.target.command:
            return _from_outside(connection, self.data, operation, action)
        request: Json = {"operation": "stopwatch", "action": action, "timed": operation, "data": str(self.file)}
        request |= {"part": part, "model": None}
        if self.data.group == "first-fit" and action == "round":
            return _in_a_new_process(connection, request | {"action": "first", "model": self.data.model.json})
        if connection not in self._briefed:
            request["model"] = self.data.model.json
        answer = connection.send(request, TIME_LIMIT)
        # A worker that was lost has lost the model too.
        self._briefed = self._briefed | {connection} if answer.outcome == "returned" else self._briefed - {connection}
        return answer

    def _objection(self, connection: Connection, operation: Operation) -> str:
        declaration, data = connection.declaration, self.data
        if operation is Operation.FIT and connection.target.command:
            return "unsupported: a whole fit is not timed through a pipe"
        if connection.target.library:  # a shipped adapter's prepare() says for itself what it cannot time
            update = {"operations": {operation: ["inputs"]}, "operation_limits": {}}
            declaration = declaration.model_copy(update=update)
        placeholders = [PackedSteps(sequence) for sequence in data.sequences]
        arguments = {Operation.EM_STEP: (placeholders,), Operation.FIT: (placeholders, FIT_STEPS)}
        call = Call.of(operation, data.model, *arguments.get(operation, placeholders[:1]))
        objection = declaration.objection(replace(call, inputs=data.inputs))
        return f"unsupported: {objection.message}" if objection else ""


def _fault(judgement: Judgement) -> str:
    # An answer that rounding may explain still earns its time, or float32 would drop out as a rival.
    is_right = judgement.verdict == "pass" or judgement.symptom == Gap.PRECISION
    return "" if is_right else f"{judgement.verdict}: {judgement.message}"


def _in_a_new_process(connection: Connection, request: Json) -> Answer:
    """From starting Python to having the answer."""
    started = time.perf_counter()
    with Connection(connection.target) as new:
        answer = new.open().send(request, TIME_LIMIT)
        return Answer("returned", time.perf_counter() - started) if answer.outcome == "returned" else answer


def _from_outside(connection: Connection, data: DataSet, operation: Operation, action: str) -> Answer:
    """What a worker's stopwatch would reply, for a program that has none."""
    sequences = [sequence.tolist() for sequence in data.sequences]
    if operation is Operation.EM_STEP:
        calls = [replace(Call.of(operation, data.model, sequences), inputs=data.inputs)]
    else:
        pairs = zip_longest(sequences, data.inputs or ())
        calls = [replace(Call.of(operation, data.model, steps), inputs=table) for steps, table in pairs]
    started = time.perf_counter()
    answers = [connection.ask(call, TIME_LIMIT) for call in calls if action != "warm_up"]
    seconds = time.perf_counter() - started
    if failure := next((answer for answer in answers if answer.outcome != "returned"), None):
        return failure
    if action != "first":
        return Answer("returned", seconds if answers else None)
    values = [answer.value for answer in answers]
    answer = summarised(operation, values[0] if operation is Operation.EM_STEP else values)
    return Answer("returned", {"seconds": seconds, "answer": answer})
