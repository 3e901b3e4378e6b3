"""When each finding appeared and went, over a library's releases."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Literal, NamedTuple

from crosscheck.execution.record import Result, Run
from crosscheck.judging.verdicts import SUCCESSES
from crosscheck.report.diff.document import diff_runs
from crosscheck.report.diff.faults import Lookup, Title, fault_title, related
from crosscheck.upgrades.record import Diff, Release, nothing_compared

# "hidden": its cases fail for another cause, so this one cannot be seen.
State = Literal["wrong", "error", "absent", "hidden", "not offered", "skipped"]
PRESENT = ("wrong", "error")


class Sighting(NamedTuple):
    version: str
    result: Result


class Cell(NamedTuple):
    state: State
    failures: int = 0


@dataclass(frozen=True)
class Lifetime:
    cause: str | None
    title: Title
    example: Sighting
    input: str
    cells: dict[str, Cell]  # by version

    @property
    def spans(self) -> list[tuple[str, str]]:
        """The first and last release of each unbroken stretch that has the finding."""
        stretches = groupby(self.cells, lambda version: self.cells[version].state in PRESENT)
        return [(versions[0], versions[-1]) for present, own in stretches if present and (versions := [*own])]


@dataclass(frozen=True)
class History:
    package: str
    releases: list[Release]
    lifetimes: list[Lifetime]
    steps: list[Diff]  # from each release that ran to the next

    @property
    def runs(self) -> dict[str, Run]:
        return _runs(self.releases)

    def arrivals(self, step: Diff) -> list[Lifetime]:
        """The faults that came with something new. No result regressed, since none was there before."""
        states = ((own, own.cells[step.old].state, own.cells[step.new].state) for own in self.lifetimes)
        return [own for own, before, after in states if before == "not offered" and after in PRESENT]


def history_of(package: str, releases: Sequence[Release]) -> History:
    runs = _runs(releases)
    if all(result.verdict == "unsupported" for run in runs.values() for result in run.results):
        raise nothing_compared(releases)
    lookups = {version: Lookup(run) for version, run in runs.items()}
    lifetimes = [_lifetime(sightings, releases, lookups) for sightings in _faults(runs)]
    order = [release.version for release in releases]
    lifetimes.sort(key=lambda own: (order.index(own.spans[-1][1]), order.index(own.spans[0][0]), own.title))
    steps = [diff_runs(runs[old], runs[new], (old, new)) for old, new in pairwise(runs)]
    return History(package, list(releases), lifetimes, steps)


def _runs(releases: Sequence[Release]) -> dict[str, Run]:
    return {release.version: release.run for release in releases if release.run}


def _faults(runs: dict[str, Run]) -> Iterator[list[Sighting]]:
    """A named cause is one fault. Unexplained failures are one when they also come and go together."""
    named, unexplained = defaultdict(list), defaultdict(list)
    for version, run in runs.items():
        for result in (result for result in run.results if result.failed):
            if result.cause:
                named[result.cause].append(Sighting(version, result))
            else:
                kind = result.symptom.partition(":")[0] if result.verdict == "error" else "wrong"
                unexplained[kind, result.check, result.fixture].append(Sighting(version, result))
    yield from named.values()
    by_lifetime = defaultdict(list)
    for (kind, *_), sightings in unexplained.items():
        by_lifetime[kind, frozenset(sighting.version for sighting in sightings)].append(sightings)
    for cases in by_lifetime.values():
        for cluster in related(cases, lambda sightings: sightings[0].result):
            yield [sighting for sightings in cluster for sighting in sightings]


def _lifetime(sightings: list[Sighting], releases: Sequence[Release], lookups: dict[str, Lookup]) -> Lifetime:
    example = min(sightings, key=lambda sighting: lookups[sighting.version].size(sighting.result))
    lookup = lookups[example.version]
    title = fault_title(example.result, [sighting.result for sighting in sightings], lookup)
    cells = {release.version: _cell(release, sightings) for release in releases}
    return Lifetime(example.result.cause, title, example, lookup.input_of(example.result), cells)


def _cell(release: Release, sightings: list[Sighting]) -> Cell:
    if not release.run:
        return Cell("skipped")
    if own := [result.verdict for version, result in sightings if version == release.version]:
        return Cell("wrong" if "wrong" in own else "error", len(own))
    cases = {(result.target, result.check, result.fixture) for _, result in sightings}
    there = [result for result in release.run.results if (result.target, result.check, result.fixture) in cases]
    if any(result.verdict in SUCCESSES for result in there):
        return Cell("absent")
    return Cell("hidden" if any(result.verdict != "unsupported" for result in there) else "not offered")
