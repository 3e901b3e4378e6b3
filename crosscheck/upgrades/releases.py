"""A range of a library's releases, each built and run when it is asked for."""

from collections.abc import Sequence
from dataclasses import dataclass

from packaging.version import InvalidVersion, Version

from crosscheck.errors import CannotRun, InputError
from crosscheck.runs.record import Run
from crosscheck.runs.suite import Suite
from crosscheck.runs.trials import Progress, silent
from crosscheck.targets.environments import index
from crosscheck.targets.environments.requirements import Requirements
from crosscheck.targets.environments.resolve import Resolver
from crosscheck.targets.environments.uv import IndexUnreachable
from crosscheck.upgrades.running import run_sides
from crosscheck.upgrades.sides import opened


@dataclass(frozen=True)
class Release:
    version: str
    run: Run | None = None
    skipped: str = ""  # why there is no run


def nothing_compared(releases: Sequence[Release]) -> CannotRun:
    reasons = dict.fromkeys(release.skipped for release in releases if release.skipped)
    return CannotRun("\n".join(["Nothing was compared: too few releases could be run on this selection.", *reasons]))


def versions_in(package: str, span: str) -> list[str]:
    """`span` is FIRST..LAST, with both ends included. An end that is left out is open."""
    first, dots, last = span.partition("..")
    try:
        ends = [Version(end) if end.strip() else None for end in (first, last)]
    except InvalidVersion:
        dots = ""
    if not dots:
        raise InputError(f"{span!r} is not a range of releases. Write it as FIRST..LAST, such as 0.2.4..0.3.3.")
    low, high = ends
    if low and high and low > high:
        raise InputError(f"The range {span} runs backwards. Write it as {high}..{low}.")
    published = index.releases(package)
    if absent := [end for end in ends if end and end not in published]:
        raise CannotRun(f"{package} has no release {absent[0]}. It has {', '.join(map(str, published))}.")
    return [str(version) for version in published if (low or version) <= version <= (high or version)]


class Releases:
    def __init__(
        self,
        package: str,
        versions: Sequence[str],
        others: Sequence[str],
        resolver: Resolver,
        suite: Suite,
        targets: Sequence[str] = (),
        timeout: float | None = None,
        progress: Progress = silent,
    ) -> None:
        """`others` are requirements that hold beside every release."""
        self.versions = list(versions)
        self._wanted = {
            version: Requirements.parse(" ".join([f"{package}=={version}", *others])) for version in versions
        }
        self._resolver, self._suite, self._timeout, self._progress = resolver, suite, timeout, progress
        self._targets = targets or [package]
        progress("Resolving", 0, 1)
        resolver.prefer_one_python_for(list(self._wanted.values()))

    def run(self, version: str) -> Release:
        try:
            with opened([self._resolver.plan(self._wanted[version])], self._progress) as sides:
                (run,) = run_sides(sides, self._suite, self._targets, self._timeout, self._progress)
        except IndexUnreachable:
            raise
        except CannotRun as error:
            return Release(version, skipped=str(error))
        return Release(version, run)
