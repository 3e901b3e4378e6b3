"""Each library at a glance, and the table that translates between them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from crosscheck.checks.verdicts import FAILURES, SUCCESSES
from crosscheck.report.causes import Entry
from crosscheck.report.text import with_version
from crosscheck.runs.record import Run, TargetRecord

FOREMOST = 4


@dataclass(frozen=True)
class Library:
    name: str  # with its version
    targets: list[TargetRecord]
    causes: list[Entry]
    conventions: list[str]
    was_judged: bool
    inconclusive: int

    @property
    def foremost(self) -> list[Entry]:
        """The worst causes, and the worst on each kind of input among them."""
        leaders = {cause.reach: cause.anchor for cause in reversed(self.causes)}.values()
        chosen = list(dict.fromkeys([*leaders, *(cause.anchor for cause in self.causes)]))[:FOREMOST]
        return [cause for cause in self.causes if cause.anchor in chosen]


def libraries(run: Run, causes: Sequence[Entry]) -> list[Library]:
    grouped = defaultdict(list)
    for target in run.targets:
        grouped[with_version(target)].append(target)
    found, judged = [], scores(run)
    for name, targets in grouped.items():
        names = {target.name for target in targets}
        own = [cause for cause in causes if any(finding.target in names for finding in cause.findings)]
        used = {each for r in run.results if r.target in names for each in r.convention.split(" and ")}
        was_judged = any(target in names for target, _ in judged)
        inconclusive = sum(r.target in names and r.verdict == "inconclusive" for r in run.results)
        conventions = [each for each in run.conventions if each in used]
        found.append(Library(name, targets, own, conventions, was_judged, inconclusive))
    return found


def scores(run: Run) -> dict[tuple[str, str], tuple[int, int]]:
    """For each target and tier, how many cases were right and how many were judged."""
    right = Counter((r.target, r.tier) for r in run.results if r.verdict in SUCCESSES)
    judged = right + Counter((r.target, r.tier) for r in run.results if r.verdict in FAILURES)
    return {key: (right[key], count) for key, count in judged.items()}


def bridges(run: Run) -> dict[str, dict[str, str]]:
    """By topic, then by library. Topics that several libraries share come first."""
    topics: dict[str, dict[str, str]] = defaultdict(dict)
    for target in run.targets:
        for topic, bridge in target.bridges.items():
            topics[topic].setdefault(with_version(target), bridge)
    return dict(sorted(topics.items(), key=lambda item: -len(item[1])))
