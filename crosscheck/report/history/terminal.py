"""A history, or the outcome of a bisection, in a terminal."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.console import Group, RenderableType
from rich.text import Text

from crosscheck.report.history.lifetimes import History
from crosscheck.report.history.text import STATES, moves, sign
from crosscheck.report.run.terminal import plain
from crosscheck.report.text import listed
from crosscheck.upgrades.record import Bisection, Release

COLOURS = {"wrong": "red", "error": "yellow", "absent": "green"}


def history_summary(history: History, out: Path) -> RenderableType:
    return Group(
        *_timeline(history), *_steps(history), *_skipped(history.releases), plain(f"Report: {out / 'history.html'}")
    )


def bisection_summary(package: str, found: Bisection, versions: Sequence[str]) -> RenderableType:
    before, after = found.diff.old, found.diff.new
    between = versions[versions.index(before) + 1 : versions.index(after)]
    if not found.diff.has_moved:
        caveat = " A change that was undone in between shows only without --bisect." if between else ""
        words = f"{package} {before} and {after} answer alike.{caveat}"
    else:
        doubt = f", or in {listed(between)}, which could not be run" if between else ""
        words = f"The first change is in {package} {after}{doubt}."
    return Group(*_skipped(found.skipped), plain(words, "bold"))


def _timeline(history: History) -> Iterator[Text]:
    versions = [release.version for release in history.releases]
    width = max(5, *map(len, versions)) + 1
    yield plain("".join(f"{version:<{width}}" for version in versions) + history.package, "bold")
    for lifetime in history.lifetimes:
        cells = ((f"{sign(cell):<{width}}", COLOURS.get(cell.state, "dim")) for cell in lifetime.cells.values())
        yield Text.assemble(*cells, plain(lifetime.title.words))
    legend = "   ".join(f"{mark} {meaning}" for mark, meaning in STATES.values()) + "   (with how many results)"
    yield plain(legend if history.lifetimes else "No release has a finding.", "dim")


def _steps(history: History) -> Iterator[Text]:
    for step in history.steps:
        yield plain(f"\n{step.old} -> {step.new}: {moves(step)}", "bold")
        for each in (each for each in step.versions if each.name != history.package):
            yield plain(f"  also {each.name} {each.old or '(none)'} -> {each.new or '(none)'}")
        for each in step.bridges:
            yield plain(f"  called differently, {each.name}: {each.new or '-'}")
        for group in (group for group in step.groups if group.kind != "still wrong"):
            yield plain(f"  {group.kind}: {group.title} ({len(group.cases):,})")
        for lifetime in history.arrivals(step):
            yield plain(f"  came with a new feature: {lifetime.title.words} ({lifetime.cells[step.new].failures:,})")
    yield plain("")


def _skipped(releases: Sequence[Release]) -> Iterator[Text]:
    return (plain(f"Skipped {release.version}. {release.skipped}", "yellow") for release in releases if release.skipped)
