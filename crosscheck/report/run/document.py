"""report.html and report.md, with their pictures, from one saved run or several."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from crosscheck.execution.record import Run
from crosscheck.report.pages import render_page
from crosscheck.report.plots.accuracy import accuracy_plot
from crosscheck.report.plots.decoding import decoding_plot
from crosscheck.report.plots.picture import Picture
from crosscheck.report.plots.speed import speed_plot
from crosscheck.report.plots.training import training_plot
from crosscheck.report.redaction.runs import holds_own_values, public_runs
from crosscheck.report.run import code, libraries, own, published
from crosscheck.report.run.causes import by_kind, entries
from crosscheck.report.run.headline import paragraphs, standings
from crosscheck.report.run.likelihoods import likelihood_lines
from crosscheck.report.run.matrix import ANSWERS, Matrix
from crosscheck.report.run.scoreboard import scoreboard
from crosscheck.report.run.side_by_side import joined, merged, told_apart
from crosscheck.report.run.speed import Speed
from crosscheck.report.text import conclusion, listed, with_version

SIGNS = {
    "pass": "✓",
    "convention": "≈",
    "wrong": "✗",
    "error": "!",
    "edge": "△",
    "extreme": "◇",
    "elsewhere": "↑",
    "apart": "○",
    "inconclusive": "?",
    "unsupported": "\N{EN DASH}",
}

Naming = Callable[[Iterable[str]], dict[str, str]]


def _as_wanted(names: Iterable[str]) -> dict[str, str]:
    return {name: name for name in names}


def report_files(saved: Sequence[Run], with_plots: bool = True, free_names: Naming = _as_wanted) -> dict[str, str]:
    """By their paths within the report's folder. The Markdown and its pictures are made for publishing."""
    runs, private = joined(told_apart([run for run in saved if run.kind != "bench"])), holds_own_values(saved)
    whole = _context(saved, runs, with_plots)
    public = _context(public_runs(saved), public_runs(runs), with_plots) if private else whole
    pictures = [picture for picture in [*public["pictures"], *(plot for _, plot in public["speeds"])] if picture]
    paths = free_names(picture.path for picture in pictures)
    anchors = {(f.target, f.cause): cause.anchor for cause in whole["causes"] for f in cause.findings if f.cause}
    script_data = whole["matrix"].for_script(anchors)
    return {
        "report.html": render_page("report.html.jinja", **whole, private=private, script_data=script_data),
        "report.md": render_page("report.md.jinja", **public, private=private, paths=paths),
        **{paths[picture.path]: picture.svg for picture in pictures},
    }


def _context(saved: Sequence[Run], runs: Sequence[Run], with_plots: bool) -> dict[str, Any]:
    run = merged(runs)
    own_data = bool(runs) and all(each.selection.own_data for each in runs)
    matrix, causes, pictures = Matrix(run), entries(run), _pictures(run, own_data) if with_plots else []
    speeds = _speeds(saved, matrix.targets)
    fixtures = {fixture.id: fixture for fixture in run.fixtures}
    compared = libraries.libraries(run, causes)
    is_scoreboard = len(runs) == 1 and runs[0].kind == "run" and not runs[0].selection.sources and len(compared) > 1
    return {
        "title": _title(saved, run),
        "runs": [(each, paragraphs(each), conclusion(each)) for each in runs],
        "run": run,
        "own_data": own_data,
        "is_audit": bool(runs) and all(each.kind == "audit" for each in runs),
        "own": own,
        "code": code,
        "likelihoods": [(fixtures[each.fixture], likelihood_lines(run, each)) for each in run.plots.likelihoods],
        "libraries": compared,
        "scoreboard": scoreboard(run, compared) if is_scoreboard else [],
        "standings": standings(runs[0]) if is_scoreboard else {},
        "answers": ANSWERS,
        "scores": libraries.scores(run),
        "matrix": matrix,
        "causes": causes,
        "kinds": by_kind(causes),
        "defaults": {target.name for target in run.targets if target.is_default},
        "pairs": libraries.pairs(run),
        "pictures": pictures,
        "with_plots": with_plots,
        "speeds": speeds,
        "published": published.by_source(run),
        "bridges": libraries.bridges(run),
        "saved": saved,
        "signs": SIGNS,
    }


def _title(saved: Sequence[Run], run: Run) -> str:
    if scripts := [each.script.name for each in saved if each.script]:
        return f"Audit of {listed(dict.fromkeys(scripts))}"
    if not run.targets:
        return "The speed of HMM libraries"
    if all(each.kind == "validate" for each in saved):
        return f"Validation of {listed(map(with_version, run.targets))}"
    is_own = any(each.selection.own_data for each in saved)
    return "HMM libraries side by side" + (", on your model and data" if is_own else "")


def _pictures(run: Run, own_data: bool) -> list[Picture]:
    names = [target.name for target in run.targets]
    drawn = [
        *(decoding_plot(decoding, f"paths {n}") for n, decoding in enumerate(run.plots.decodings, 1)),
        *(training_plot(training, names) for training in run.plots.trainings),
        *([] if own_data else [accuracy_plot(run)]),
    ]
    return [picture for picture in drawn if picture]


def _speeds(saved: Sequence[Run], compared: list[str]) -> list[tuple[Speed, Picture | None]]:
    speeds = [Speed(run.benchmark, run.targets) for run in saved if run.benchmark]
    order = list(dict.fromkeys([*compared, *(target.name for speed in speeds for target in speed.targets)]))
    return [(speed, speed_plot(speed, f"speed {n}" if n > 1 else "speed", order)) for n, speed in enumerate(speeds, 1)]
