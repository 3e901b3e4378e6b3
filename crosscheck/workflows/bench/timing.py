"""Choose the targets and the workloads, and time each cell."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from crosscheck.diagnosis.smoke import smoke_test
from crosscheck.errors import InputError
from crosscheck.execution.record import Benchmark, Run, Timing, Workload
from crosscheck.execution.schedule import Progress, connected, silent
from crosscheck.spec.operations import Operation
from crosscheck.targets.registry import SHIPPED, is_installed, select_targets
from crosscheck.targets.target import Target, interpreter
from crosscheck.workflows.bench import judging
from crosscheck.workflows.bench.machine import Machine
from crosscheck.workflows.bench.race import Race
from crosscheck.workflows.bench.workloads import DataSet, further_data_sets, usual_data_sets
from crosscheck.workflows.run import new_run


def run_benchmark(
    names: Sequence[str] = (),
    patterns: Sequence[str] = (),
    rounds: int = 3,
    python: str | None = None,
    progress: Progress = silent,
    commands: Sequence[str] = (),
    full: bool = False,
) -> Run:
    offers = [*usual_data_sets(), *(further_data_sets() if full or patterns else ())]
    chosen = _chosen(offers, patterns or "*")
    judged = [own for own in judging.OWN_DATA if any(fnmatchcase(own.name, p) for p in patterns or "*" * full)]
    if not (chosen or judged):
        listed = ", ".join(data.name for data in (*offers, *judging.OWN_DATA))
        raise InputError(f"No workload matches. Choose from {listed}.")
    is_named = bool(names or commands)

    def runs(target: Target, data: DataSet) -> bool:
        return is_named or (
            fnmatchcase(data.name, target.benchmark) and not (data.is_for_ownimpl_alone and target.is_peer)
        )

    place = interpreter(python) if python else None
    at_their_best = [
        target.name
        for target in SHIPPED
        if any(runs(target, data) for data, _ in chosen) or target.name == judging.TARGET
        if is_installed(target, place) or (target.has_own_environment and not place)
    ]
    targets = select_targets(names if is_named else at_their_best, python, commands, own_data=True)
    timings: list[Timing] = []
    workloads: list[Workload] = []
    machine, cells = Machine.measured(), sum(len(operations) for _, operations in chosen) + len(judged)
    with (
        connected([replace(target, one_thread=False) for target in targets]) as connections,
        tempfile.TemporaryDirectory() as folder,
    ):
        smoke_test(connections)
        for listed_data, operations in chosen:
            data = replace(listed_data)  # a copy, so that its sequences are freed afterwards
            runners = [connection for connection in connections if runs(connection.target, data)]
            race = Race(runners, data, Path(folder) / "data.npz", rounds, is_patient=full or is_named)
            for operation in operations:
                progress(f"{data.name} {operation}", len(workloads), cells)
                timings += race.run(operation)
                workloads.append(data.workload(operation).model_copy(update={"limit": machine.limit(data, operation)}))
        for own in judged if any(target.name == judging.TARGET for target in targets) else ():
            progress(own.name, len(workloads), cells)
            workloads.append(own.workload)
            timings.append(judging.time_judging(own, Path(folder)))
        benchmark = Benchmark(**machine._asdict(), workloads=workloads, timings=timings)
        return new_run(connections, kind="bench", benchmark=benchmark)


def _chosen(offers: Sequence[DataSet], patterns: Sequence[str]) -> list[tuple[DataSet, list[Operation]]]:
    def wanted(data: DataSet, operation: Operation) -> bool:
        return any(fnmatchcase(name, p) for name in (data.name, f"{data.name}:{operation}") for p in patterns)

    cells = [(data, [operation for operation in data.operations if wanted(data, operation)]) for data in offers]
    return [(data, operations) for data, operations in cells if operations]
