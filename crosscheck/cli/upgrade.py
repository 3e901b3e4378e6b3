from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crosscheck.cli import options
from crosscheck.errors import InputError

if TYPE_CHECKING:
    from crosscheck.execution.record import Run
    from crosscheck.upgrades.record import Diff

DEFAULT_OUT = Path("reports/upgrade")

Out = Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="Where the reports go.")]
Strict = Annotated[bool, typer.Option("--strict", help="Fail on a changed answer too, even one that is right.")]
BuildPython = Annotated[
    str | None, typer.Option(metavar="VERSION", help="Build on this Python, not on the first that has wheels.")
]
LargeDownloads = Annotated[
    bool, typer.Option("--allow-large-downloads", help="Let a build download torch or CUDA, which are gigabytes.")
]


def upgrade(
    old: Annotated[str, typer.Argument(metavar="OLD", help="Requirements, a file of them, or an interpreter.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The same, for the other side.")],
    arguments: Annotated[list[str] | None, typer.Argument(metavar="[-- ARGS]", help="Those of --script.")] = None,
    script: Annotated[
        Path | None, typer.Option(metavar="SCRIPT.py", help="Run your script or notebook on both sides.")
    ] = None,
    targets: options.Targets = None,
    commands: options.Commands = None,
    python: BuildPython = None,
    out: Out = DEFAULT_OUT,
    strict: Strict = False,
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
    timeout: options.Timeout = None,
    allow_large_downloads: LargeDownloads = False,
) -> None:
    """Say whether an upgrade changes the answers, and which side is right.

    For example: crosscheck upgrade "hmmlearn==0.3.0 numpy<2" "hmmlearn==0.3.0 numpy==2.0.0"

    Each side gets an environment of its own, and yours is never changed. Installing a package runs its code.
    """
    from crosscheck.cli.console import progress_bar
    from crosscheck.report.diff.document import diff_runs
    from crosscheck.report.diff.folder import check_diff_folder
    from crosscheck.workflows.audit import check_script
    from crosscheck.workflows.upgrade.running import check_target_names, run_sides
    from crosscheck.workflows.upgrade.script import compare_script
    from crosscheck.workflows.upgrade.sides import opened, plans_for, read_side

    if script and any(
        [targets, commands, checks, fixtures, tiers, full, source, model, data, columns, inputs, normalize, timeout]
    ):
        raise InputError("--script takes the place of the suite, so the options that select from it do not apply.")
    if arguments and not script:
        raise InputError(f"upgrade takes two sides, and {arguments[0]!r} is a third. Quote each side's requirements.")
    if script:
        check_script(script)
    suite = options.suite(checks, fixtures, tiers, full, source, model, data, columns, inputs, normalize)
    check_target_names(targets or ())
    check_diff_folder(out, save_runs=True)
    with progress_bar() as progress:
        plans = plans_for([read_side(old), read_side(new)], python, allow_large_downloads, progress)
        with opened(plans, progress) as sides:
            if script:
                found, runs = compare_script(script, arguments or (), sides, strict, progress)
            else:
                runs = run_sides(sides, suite, targets or (), timeout, progress, commands or ())
                found = diff_runs(runs[0], runs[1], (sides[0].label, sides[1].label), strict)
    show(found, out, runs, save_runs=True)
    raise typer.Exit(found.exit_status)


def diff(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="A run.json, or the folder that holds one.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The same, from after the upgrade.")],
    out: Out = DEFAULT_OUT,
    strict: Strict = False,
) -> None:
    """Say what changed between two saved runs, and which side is right."""
    from crosscheck.execution.reading import saved_runs
    from crosscheck.report.diff.document import diff_runs
    from crosscheck.report.diff.folder import check_diff_folder

    with saved_runs([old, new]) as (before, after):
        check_diff_folder(out, save_runs=False)
        found = diff_runs(before, after, (str(old), str(new)), strict)
        show(found, out, [before, after], save_runs=False)
    raise typer.Exit(found.exit_status)


def show(found: "Diff", out: Path, runs: Sequence["Run"], save_runs: bool) -> None:
    from crosscheck.cli.console import console
    from crosscheck.report.diff.folder import write_diff
    from crosscheck.report.diff.terminal import diff_summary

    saved = write_diff(found, out, runs, save_runs)
    console().print(diff_summary(saved.model_copy(update={"old": found.old, "new": found.new}), out))
