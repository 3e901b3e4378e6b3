"""Each library at a glance, and the table that translates between them."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from crosscheck.execution.record import Result, Run, TargetRecord
from crosscheck.report.run.causes import Entry, distinct
from crosscheck.report.run.matrix import marker, right_and_judged
from crosscheck.report.text import counted, listed, with_version
from crosscheck.spec.fixture import TIERS
from crosscheck.targets.protocol import Gap

FOREMOST = 3


@dataclass(frozen=True)
class Library:
    name: str  # with its version
    targets: list[TargetRecord]
    faults: list[Entry]
    apart: list[Entry]  # deliberate, or against our policy
    conventions: dict[str, str]  # the size of the effect of each, in words
    was_judged: bool
    inconclusive: int
    left_out: list[str]  # what time did not allow, in words

    @property
    def id(self) -> str:
        return self.targets[0].library or self.targets[0].name

    @property
    def consequence(self) -> tuple[int, ...]:
        return self.faults[0].consequence if self.faults else (len(TIERS),)

    @property
    def foremost(self) -> list[Entry]:
        """The worst faults, and the worst on each kind of input among them."""
        leaders = {cause.reach: cause.anchor for cause in reversed(self.faults)}.values()
        chosen = list(dict.fromkeys([*leaders, *(cause.anchor for cause in self.faults)]))[:FOREMOST]
        return [cause for cause in self.faults if cause.anchor in chosen]

    def mode(self, target: TargetRecord) -> str:
        """A target's name within its library."""
        name = target.name.removeprefix(f"{target.library}-")
        if target.is_default:
            return name.replace("defaults", "default").replace("-", " ")
        return target.dtype if name == target.library else name


def libraries(run: Run, causes: Sequence[Entry]) -> list[Library]:
    grouped = defaultdict(list)
    for target in run.targets:
        grouped[with_version(target)].append(target)
    found, mark = [], marker(run)
    for name, targets in grouped.items():
        names = {target.name for target in targets}
        own = distinct([cause for cause in causes if any(finding.target in names for finding in cause.findings)])
        results = [result for result in run.results if result.target in names]
        used = {each for result in results for each in result.convention.split(" and ")}
        found.append(
            Library(
                name,
                targets,
                faults=sorted((cause for cause in own if cause.kind == "fault"), key=lambda cause: cause.consequence),
                apart=[cause for cause in own if cause.kind != "fault"],
                conventions={each: _effect(each, results) for each in run.conventions if each in used},
                was_judged=any(result.gap is None for result in results),
                inconclusive=sum(mark(result) == "inconclusive" for result in results),
                left_out=_left_out(results),
            )
        )
    return found


def _left_out(results: Sequence[Result]) -> list[str]:
    groups = defaultdict(list)
    for result in (result for result in results if result.gap == Gap.OUT_OF_REACH):
        groups[result.message].append(result)
    return [
        f"{counted(len(own), 'case')} of {listed(dict.fromkeys(result.check for result in own))} ({reason})"
        for reason, own in groups.items()
    ]


def _effect(convention: str, results: Sequence[Result]) -> str:
    """Only where it acts alone, since the effect of two cannot be shared out."""
    own = [result for result in results if result.convention == convention and result.effect]
    ordinary = max((float(result.effect) for result in own if result.tier == "core"), default=0)
    rare = max((float(result.effect) for result in own if result.tier != "core"), default=0)
    sizes = ([f"{ordinary:.2g} on ordinary input"] if ordinary > 0 else []) + (
        [f"{rare:.2g} on rare input"] if rare > ordinary else []
    )
    return f"(relative effect up to {listed(sizes)})" if sizes else ""


def scores(run: Run) -> dict[tuple[str, str], tuple[int, int]]:
    """For each target and tier, how many cases were right and how many were judged."""
    marks, mark = defaultdict(list), marker(run)
    for result in run.results:
        marks[result.target, result.tier].append(mark(result))
    return {key: right_and_judged(each) for key, each in marks.items()}


def bridges(run: Run) -> dict[str, dict[str, str]]:
    """By library, then by topic."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for target in run.targets:
        for topic, bridge in target.bridges.items():
            found[with_version(target)].setdefault(topic, bridge)
    return found


@dataclass
class Pair:
    compared: int = 0
    differing: int = 0
    both_wrong: int = 0  # and the same

    @property
    def share(self) -> str:
        """Rounded down, so that only full agreement reads as 100%."""
        return f"{math.floor(1000 * (self.compared - self.differing) / self.compared) / 10:g}%"


def pairs(run: Run) -> dict[tuple[str, str], Pair]:
    wrong = defaultdict(set)
    for result in run.results:
        if result.symptom == "value":
            wrong[result.target, result.check].add(result.fixture)
    found: dict[tuple[str, str], Pair] = {}
    for each in (each for each in run.agreement if each.compared):
        (one, other), pair = each.targets, found.setdefault(each.targets, Pair())
        pair.compared += each.compared
        pair.differing += len(each.differing)
        pair.both_wrong += len((wrong[one, each.check] & wrong[other, each.check]) - set(each.differing))
    return found
