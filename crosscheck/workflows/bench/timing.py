"""Time the targets in turns."""

import platform
import re
import statistics
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache, partial
from itertools import zip_longest
from pathlib import Path

import numpy as np
import psutil

from crosscheck.diagnosis.smoke import smoke_test
from crosscheck.errors import InputError
from crosscheck.execution.record import Benchmark, Run, Timing
from crosscheck.execution.schedule import Progress, connected, silent
from crosscheck.spec.operations import Operation
from crosscheck.spec.tables import Json
from crosscheck.targets.connection import Connection
from crosscheck.targets.protocol import Answer, Call, Gap
from crosscheck.targets.registry import SHIPPED, is_installed, select_targets
from crosscheck.targets.target import interpreter
from crosscheck.targets.worker.stopwatch import summarised
from crosscheck.workflows.bench import judging
from crosscheck.workflows.bench.reference import Reference
from crosscheck.workflows.bench.workloads import DataSet, data_sets
from crosscheck.workflows.run import new_run

TOO_SLOW_TO_REPEAT = 4.0
TIME_LIMIT = 120.0
# Thread pools spin for a moment after a call, on the cores that the next target needs.
SETTLING_TIME = 0.03


def run_benchmark(
    names: Sequence[str] = (),
    patterns: Sequence[str] = (),
    rounds: int = 5,
    python: str | None = None,
    progress: Progress = silent,
    commands: Sequence[str] = (),
) -> Run:
    chosen = _chosen(patterns)
    judged = [data for data in judging.OWN_DATA if any(fnmatchcase(data.name, pattern) for pattern in patterns or "*")]
    if not (chosen or judged):
        offers = [data.name for data in data_sets()] + [data.name for data in judging.OWN_DATA]
        raise InputError(f"No workload matches. Choose from {', '.join(offers)}.")
    is_named = bool(names or commands)
    place = interpreter(python) if python else None
    at_their_best = [target.name for target in SHIPPED if target.benchmark and is_installed(target, place)]
    targets = select_targets(names if is_named else at_their_best, python, commands, own_data=True)
    timings: list[Timing] = []
    workloads = [data.workload(operation) for data, operations in chosen for operation in operations]
    with (
        connected([replace(target, one_thread=False) for target in targets]) as connections,
        tempfile.TemporaryDirectory() as folder,
    ):
        smoke_test(connections)
        for data, operations in chosen:
            file = Path(folder) / f"{data.name}.npz"
            inputs = np.concatenate(data.inputs) if data.inputs else np.empty(0)
            np.savez(file, steps=np.concatenate(data.sequences), lengths=data.lengths, inputs=inputs)
            runners = [c for c in connections if is_named or fnmatchcase(data.name, c.target.benchmark)]
            reference = Reference(data.model, data.sequences, data.inputs)
            for operation in operations:
                progress(f"{data.name} {operation}", workloads.index(data.workload(operation)), len(workloads))
                timings += _time_in_turns(runners, data, operation, file, reference, rounds)
        for own in judged if any(target.name == judging.TARGET for target in targets) else ():
            progress(own.name, len(workloads), len(workloads) + 1)
            workloads.append(own.workload)
            timings.append(judging.time_judging(own, Path(folder)))
        benchmark = Benchmark(processor=_processor(), cores=_cores(), workloads=workloads, timings=timings)
        return new_run(connections, kind="bench", benchmark=benchmark)


def _chosen(patterns: Sequence[str]) -> list[tuple[DataSet, list[Operation]]]:
    def wanted(data: DataSet, operation: Operation) -> bool:
        return any(fnmatchcase(name, p) for name in (data.name, data.workload(operation).id) for p in patterns or "*")

    offers = [(data, [operation for operation in data.operations if wanted(data, operation)]) for data in data_sets()]
    return [(data, operations) for data, operations in offers if operations]


def _time_in_turns(
    runners: Sequence[Connection], data: DataSet, operation: Operation, file: Path, reference: Reference, rounds: int
) -> list[Timing]:
    def ask(connection: Connection, action: str) -> Answer:
        time.sleep(SETTLING_TIME)
        if connection.target.command:
            return _from_outside(connection, data, operation, action)
        request: Json = {
            "operation": "stopwatch",
            "action": action,
            "model": data.model.json,
            "timed": operation,
            "data": str(file),
        }
        return connection.send(request if action == "first" else {**request, "model": None}, TIME_LIMIT)

    expectation = cache(partial(reference.expectation, operation))
    timings = {c: Timing(target=c.target.name, workload=data.workload(operation).id) for c in runners}
    samples: dict[Connection, list[float]] = {}
    for connection, timing in timings.items():
        if objection := _objection(connection, data, operation):
            timing.note = f"unsupported: {objection}"
            continue
        first = ask(connection, "first")
        answer = replace(first, value=first.value["answer"]) if first.outcome == "returned" else first
        judgement = expectation(connection.declaration.dtype).judge(answer)
        # An answer that rounding may explain still earns its time, or float32 would drop out as a rival.
        if judgement.verdict != "pass" and judgement.symptom != Gap.PRECISION:
            timing.note = f"{judgement.verdict}: {judgement.message}"
        elif first.value["seconds"] > TOO_SLOW_TO_REPEAT and not connection.target.compiles:
            timing.first_call = timing.seconds = first.value["seconds"]
        else:
            timing.first_call, timing.peak_memory = first.value["seconds"], ask(connection, "warm_up").value
            timing.note = "timed from outside, with the pipe" if connection.target.command else ""
            samples[connection] = []
    for _ in range(rounds):
        for connection in list(samples):
            if (lap := ask(connection, "round")).outcome == "returned":
                samples[connection].append(lap.value)
            else:
                timings[connection].note = f"error: {lap.message}"
                del samples[connection]
    for connection, laps in samples.items():
        timing = timings[connection]
        timing.seconds, timing.fastest, timing.slowest, timing.rounds = (
            statistics.median(laps),
            min(laps),
            max(laps),
            rounds,
        )
    return list(timings.values())


def _objection(connection: Connection, data: DataSet, operation: Operation) -> str | None:
    declaration = connection.declaration
    if connection.target.library:  # a shipped adapter's prepare() says for itself what it cannot time
        declaration = declaration.model_copy(update={"operations": {operation: ["inputs"]}, "operation_limits": {}})
    placeholders = [[0] * length for length in data.lengths]
    call = Call.of(operation, data.model, placeholders if operation is Operation.EM_STEP else placeholders[0])
    return objection.message if (objection := declaration.objection(replace(call, inputs=data.inputs))) else None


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


def _cores() -> int:
    process = psutil.Process()
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count() or 1


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", info.read_text()) if info.exists() else []
    return str(names[0]) if names else platform.processor() or platform.machine()
