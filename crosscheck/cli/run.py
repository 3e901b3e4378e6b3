"""The commands that write a report: run, bench and report."""

from pathlib import Path
from typing import Annotated

import typer

from crosscheck.cli import options


def run(
    targets: options.Targets = None,
    commands: options.Commands = None,
    python: options.Python = None,
    out: options.Out = options.DEFAULT_OUT,
    checks: options.Checks = None,
    fixtures: options.FixtureIds = None,
    tiers: options.Tiers = None,
    full: options.Full = False,
    source: options.FixtureSource = None,
    model: options.Model = None,
    data: options.Data = None,
    columns: options.Columns = None,
    inputs: options.Inputs = None,
    normalize: options.Normalize = False,
    known: options.Known = None,
    write_known: options.WriteKnown = None,
    timeout: options.Timeout = None,
) -> None:
    """Compare the libraries side by side, and say which is right."""
    from crosscheck.cli.console import check_outputs, finish, known_findings, progress_bar
    from crosscheck.targets.registry import not_installed, select_targets
    from crosscheck.workflows.run import run_suite

    suite = options.suite(checks, fixtures, tiers, full, source, model, data, columns, inputs, normalize)
    check_outputs(out, write_known)
    accepted = known_findings(known, may_be_new=write_known)
    with progress_bar() as progress:
        chosen = select_targets(targets or (), python, commands or (), own_data=bool(source or model))
        absent = {} if targets or commands else not_installed(python)
        result = run_suite(chosen, suite, accepted, timeout, progress, absent)
    finish(result, out, write_known)


def bench(
    targets: options.Targets = None,
    commands: options.Commands = None,
    workloads: Annotated[
        list[str] | None,
        typer.Option("--workload", metavar="NAME", help="Only this one, such as tiny or '*:viterbi'. Repeatable."),
    ] = None,
    rounds: Annotated[int, typer.Option(min=1, help="Timed rounds after the warm-up.")] = 3,
    full: Annotated[bool, typer.Option("--full", help="More workloads, and slow libraries timed in full.")] = False,
    python: options.Python = None,
    out: options.Out = Path("reports/bench"),
) -> None:
    """Time the libraries side by side. A wrong answer earns no time. It takes about three minutes."""
    from crosscheck.cli.console import check_outputs, finish, progress_bar
    from crosscheck.workflows.bench.timing import run_benchmark

    check_outputs(out)
    with progress_bar() as progress:
        result = run_benchmark(targets or (), workloads or (), rounds, python, progress, commands or (), full)
    finish(result, out, None)


def report(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN.json...", help="Saved runs, or their folders.")],
    out: options.Out = options.DEFAULT_OUT,
) -> None:
    """Write report.html and report.md from saved runs, side by side. No library is started."""
    from crosscheck.execution.reading import saved_runs
    from crosscheck.report.run.folder import write_report
    from crosscheck.report.text import printable

    with saved_runs(runs) as saved:
        write_report(saved, out)
    typer.echo(printable(f"Report: {out / 'report.html'}"))
