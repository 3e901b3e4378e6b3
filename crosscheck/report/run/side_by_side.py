"""Several saved runs as one, with every target and every fixture still told apart."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypeVar

from crosscheck.execution.record import Decoding, Finding, Likelihoods, PlotData, Result, Run, Stale, Training

Plotted = TypeVar("Plotted", Likelihoods, Training, Decoding)


def told_apart(runs: Sequence[Run]) -> list[Run]:
    """A target that is in several runs gains its version or its run's number; so does a fixture that changed."""
    names = Counter(target.name for run in runs for target in run.targets)
    releases = Counter((target.name, target.version) for run in runs for target in run.targets)
    contents = Counter(name for name, _ in {(f.id, f.hash) for run in runs for f in run.fixtures})
    renamed = []
    for number, run in enumerate(runs, 1):
        targets = {
            t.name: f"{t.name} {t.version if t.version and releases[t.name, t.version] == 1 else f'(run {number})'}"
            for t in run.targets
            if names[t.name] > 1
        }
        fixtures = {f.id: f"{f.id} (run {number})" for f in run.fixtures if contents[f.id] > 1}
        renamed.append(_renamed(run, targets, fixtures) if targets or fixtures else run)
    return renamed


def _renamed(run: Run, targets: dict[str, str], fixtures: dict[str, str]) -> Run:
    def target(name: str) -> str:
        return targets.get(name, name)

    def fixture(name: str) -> str:
        return fixtures.get(name, name)

    run = run.model_copy(deep=True)
    plots: list[Likelihoods | Training | Decoding] = [
        *run.plots.likelihoods,
        *run.plots.trainings,
        *run.plots.decodings,
    ]
    of_a_target: list[Result | Finding | Stale] = [*run.results, *run.findings, *run.stale]
    for record in run.targets:
        record.name = target(record.name)
    for described in run.fixtures:
        described.id = fixture(described.id)
    for item in of_a_target:
        item.target = target(item.target)
    for about in (*run.results, *plots, *run.plots.published):
        about.fixture = fixture(about.fixture)
    for finding in run.findings:
        finding.example["id"] = fixture(finding.example.get("id", ""))
    for plotted in plots:
        plotted.answers = {target(name): answer for name, answer in plotted.answers.items()}
    for pair in run.agreement:
        pair.targets = target(pair.targets[0]), target(pair.targets[1])
        pair.differing = [fixture(name) for name in pair.differing]
    return run


def joined(runs: Sequence[Run]) -> list[Run]:
    """Runs of different libraries on the same shipped fixtures are parts of one comparison."""
    libraries = [library for run in runs for library in {target.library for target in run.targets}]
    is_one = len(runs) > 1 and None not in libraries and len(set(libraries)) == len(libraries)
    if is_one and all(run.kind == "run" and run.selection == runs[0].selection for run in runs):
        return (
            list(runs)
            if runs[0].selection.sources
            else [merged(runs).model_copy(update={"selection": runs[0].selection})]
        )
    return list(runs)


def merged(runs: Sequence[Run]) -> Run:
    """For showing only: each run has its own exit status."""
    published = {(each.fixture, each.quantity, str(each.printed)): each for r in runs for each in r.plots.published}
    return Run(
        format=max((run.format for run in runs), default=0),
        targets=[target for run in runs for target in run.targets],
        checks={name: title for run in runs for name, title in run.checks.items()},
        conventions={name: meaning for run in runs for name, meaning in run.conventions.items()},
        fixtures=list({fixture.id: fixture for run in runs for fixture in run.fixtures}.values()),
        findings=[finding for run in runs for finding in run.findings],
        stale=[stale for run in runs for stale in run.stale],
        agreement=[pair for run in runs for pair in run.agreement],
        results=[result for run in runs for result in run.results],
        plots=PlotData(
            likelihoods=_by_fixture(each for run in runs for each in run.plots.likelihoods),
            trainings=_by_fixture(each for run in runs for each in run.plots.trainings),
            decodings=_by_fixture(each for run in runs for each in run.plots.decodings),
            published=list(published.values()),
        ),
    )


def _by_fixture(plots: Iterable[Plotted]) -> list[Plotted]:
    joined: dict[str, Plotted] = {}
    for plotted in plots:
        first = joined.get(plotted.fixture, plotted)
        joined[plotted.fixture] = first.model_copy(update={"answers": first.answers | plotted.answers})
    return list(joined.values())
