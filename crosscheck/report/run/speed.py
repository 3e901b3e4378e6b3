"""A benchmark's timings, as a table."""

import statistics
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from crosscheck.execution.record import Benchmark, TargetRecord, Timing, Workload
from crosscheck.report.text import with_version

OURS = "ownimpl"
USUAL_PEERS = ("hmmlearn", "pomegranate")
GROUPS = {
    "grid": "On the grid",
    "fit": "On whole fits",
    "left-to-right": "On left-to-right models",
    "tiny": "On tiny calls",
    "first-fit": "On a new process's first fit",
}
NOT_TIMED, WRONG = "not timed", "wrong answer"
UNTIMED = {"wrong": WRONG, "error": "error", "outpaced": "far slower"}  # by the verdict that opens a timing's note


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
        """ownimpl against each library at its best on the grid, and then on each other kind of work."""
        peers = [target for target in self.targets if target.name != OURS]
        libraries = {
            name: [target.name for target in peers if with_version(target) == name] for name in map(with_version, peers)
        }
        everyone = {"the fastest right library": [target.name for target in peers]} if len(libraries) > 1 else libraries
        usual = {t.library: t for t in peers if t.library in USUAL_PEERS}
        if len(usual) > 1:
            libraries[f"the faster of {' and '.join(usual)}"] = [t.name for t in peers if t.library in usual]
        first = {name: rivals for name, rivals in libraries.items() if name.startswith(f"{USUAL_PEERS[0]} ")}
        contests = {"grid": libraries | everyone, "fit": first | everyone, "first-fit": first}
        found = (self._lead(group, *rival) for group in GROUPS for rival in contests.get(group, everyone).items())
        return [*filter(None, found), *self._growth]

    def _lead(self, group: str, name: str, rivals: list[str]) -> str:
        cells = {w.id for w in self.benchmark.workloads if ("grid" if w.in_grid else w.group) == group}
        ratios = [ratio for cell, ratio in self.benchmark.speedups(OURS, rivals).items() if cell in cells]
        if not ratios:
            return ""
        spread = f" (geometric mean of {len(ratios)} cells, from {min(ratios):.1f} to {max(ratios):.1f})"
        lead = f"{OURS} runs at {statistics.geometric_mean(ratios):.1f} times the speed of {name}"
        return f"{GROUPS[group]}, {lead}{spread if len(ratios) > 1 else ''}."

    @property
    def _growth(self) -> list[str]:
        ours = {cell: timing for (target, cell), timing in self.timings.items() if target == OURS}
        seconds = {cell: timing.seconds for cell, timing in ours.items() if timing.seconds}
        workloads = [workload for workload in self.benchmark.workloads if workload.id in seconds]
        ratios = [seconds[each.tenth_of] / seconds[each.id] for each in workloads if each.tenth_of in seconds]
        found = [
            f"An EM step of {OURS} on {each.name} takes {memory / 1e6:,.0f} MB beyond the data."
            for each in workloads
            if each.group == "memory" and (memory := ours[each.id].peak_memory) is not None
        ]
        if ratios:
            span = f"{min(ratios):.1f} to {max(ratios):.1f}"
            found.append(f"Ten times the steps or sequences cost {OURS} {span} times as much.")
        return found

    @property
    def limits(self) -> str:
        """What the column of limits means, if there is one."""
        arithmetic, bandwidth = self.benchmark.arithmetic, self.benchmark.bandwidth
        if not (arithmetic and bandwidth):
            return ""
        return (
            "The limit is the time that the textbook's arithmetic would take at this machine's "
            f"{arithmetic / 1e9:,.0f} billion multiply-adds a second or, if that is longer, "
            f"the data and the answer at {bandwidth / 1e9:,.0f} GB a second."
        )

    @staticmethod
    def limit(workload: Workload) -> str:
        return duration(workload.limit) if workload.limit else ""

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
