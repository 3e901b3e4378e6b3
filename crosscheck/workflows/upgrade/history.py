"""A range of a library's releases, each built and run when it is asked for."""

from collections.abc import Sequence

from packaging.version import InvalidVersion, Version

from crosscheck.errors import CannotRun, InputError
from crosscheck.execution.schedule import Progress, silent
from crosscheck.targets.environments import index
from crosscheck.targets.environments.requirements import Requirements
from crosscheck.targets.environments.resolve import Resolver
from crosscheck.targets.environments.uv import IndexUnreachable
from crosscheck.targets.registry import PEERS
from crosscheck.upgrades.record import Release
from crosscheck.workflows.run import Suite
from crosscheck.workflows.upgrade.running import run_sides
from crosscheck.workflows.upgrade.sides import opened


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
        commands: Sequence[str] = (),
    ) -> None:
        """`others` are requirements that hold beside every release."""
        self.versions = list(versions)
        self._wanted = {
            version: Requirements.parse(" ".join([f"{package}=={version}", *others])) for version in versions
        }
        self._resolver, self._suite, self._timeout, self._progress = resolver, suite, timeout, progress
        library = next((name for name, published in PEERS.items() if published == package), package)
        self._targets, self._commands = targets if targets or commands else [library], commands
        progress("Resolving", 0, 1)
        resolver.prefer_one_python_for(list(self._wanted.values()))

    def run(self, version: str) -> Release:
        try:
            with opened([self._resolver.plan(self._wanted[version])], self._progress) as sides:
                (run,) = run_sides(sides, self._suite, self._targets, self._timeout, self._progress, self._commands)
        except IndexUnreachable:
            raise
        except CannotRun as error:
            return Release(version, skipped=str(error))
        return Release(version, run)
