"""A benchmark's timings, as a table."""

import statistics
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from crosscheck.execution.record import Benchmark, TargetRecord, Timing, Workload
from crosscheck.report.text import counted, with_version

OURS = "ownimpl"
NOT_TIMED, WRONG = "not timed", "wrong answer"
UNTIMED = {"wrong": WRONG, "error": "error"}  # by the verdict that opens a timing's note


class Time(NamedTuple):
    median: str  # or why there is none
    detail: str = ""
    is_fastest: bool = False


@dataclass(frozen=True)
class Speed:
    benchmark: Benchmark
    targets: list[TargetRecord]

    @cached_property
    def timings(self) -> dict[tuple[str, str], Timing]:
        return {(timing.target, timing.workload): timing for timing in self.benchmark.timings}

    @property
    def by_operation(self) -> dict[str, list[Workload]]:
        workloads = self.benchmark.workloads
        return {one.operation: [w for w in workloads if w.operation == one.operation] for one in workloads}

    @property
    def leads(self) -> list[str]:
        """ownimpl against each library at its best."""
        grid, found = {workload.id for workload in self.benchmark.workloads if workload.in_grid}, []
        for library in dict.fromkeys(with_version(target) for target in self.targets if target.name != OURS):
            rivals = [target.name for target in self.targets if with_version(target) == library]
            if ratios := [ratio for name, ratio in self.benchmark.speedups(OURS, rivals).items() if name in grid]:
                found.append(
                    f"{OURS} runs at {statistics.geometric_mean(ratios):.1f} times the speed of {library} (geometric "
                    f"mean of {counted(len(ratios), 'grid cell')}, from {min(ratios):.1f} to {max(ratios):.1f})."
                )
        return found

    def time(self, target: str, workload: str) -> Time:
        if not (timing := self.timings.get((target, workload))) or not timing.seconds:
            verdict, _, reason = timing.note.partition(": ") if timing else ("", "", "")
            return Time(UNTIMED.get(verdict, NOT_TIMED), reason)
        times = [each.seconds for each in self.benchmark.timings if each.workload == workload and each.seconds]
        details = [timing.note] if timing.note else []
        if timing.rounds and timing.fastest and timing.slowest:
            details.append(f"{duration(timing.fastest)} to {duration(timing.slowest)}")
        if timing.first_call:
            details.append(f"first call {duration(timing.first_call)}" if timing.rounds else "first call only")
        if timing.peak_memory is not None:
            details.append(f"{timing.peak_memory / 1e6:,.0f} MB")
        return Time(duration(timing.seconds), ", ".join(details), len(times) > 1 and timing.seconds == min(times))


def duration(seconds: float) -> str:
    rounded = float(f"{seconds:.3g}")
    scale, unit = (1, "s") if rounded >= 1 else (1e3, "ms") if rounded >= 1e-3 else (1e6, "µs")
    return f"{rounded * scale:.4g} {unit}"
