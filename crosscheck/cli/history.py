from pathlib import Path
from typing import Annotated

import typer

from crosscheck.cli import options, upgrade
from crosscheck.errors import InputError


def history(
    package: Annotated[str, typer.Argument(metavar="LIBRARY", help="hmmlearn, pomegranate, or any with --target.")],
    span: Annotated[str, typer.Argument(metavar="FIRST..LAST", help="The releases, both ends included.")],
    bisect: Annotated[
        bool, typer.Option("--bisect", help="Find the first release at which a --check changes.")
    ] = False,
    others: Annotated[
        list[str] | None, typer.Option("--with", metavar="REQUIREMENTS", help="Install these beside every release.")
    ] = None,
    targets: options.Targets = None,
    commands: options.Commands = None,
    python: upgrade.BuildPython = None,
    out: upgrade.Out = Path("reports/history"),
    save_runs: Annotated[bool, typer.Option("--save-runs", help="Keep each release's run, for diff.")] = False,
    checks: options.Checks = None,
    fixtures: options.FixtureIds = None,
    tiers: options.Tiers = None,
    full: options.Full = False,
    source: options.FixtureSource = None,
    timeout: options.Timeout = None,
    allow_large_downloads: upgrade.LargeDownloads = False,
) -> None:
    """Run each release of a library, and draw when each finding appeared and went.

    For example: crosscheck history hmmlearn 0.2.4..0.3.3
    """
    from crosscheck.cli.console import console, progress_bar
    from crosscheck.files.folder import rescuing
    from crosscheck.report.diff.folder import check_diff_folder
    from crosscheck.report.history.folder import history_folder, run_files, write_history
    from crosscheck.report.history.lifetimes import history_of
    from crosscheck.report.history.terminal import bisection_summary, history_summary
    from crosscheck.targets.environments.pythons import candidates
    from crosscheck.targets.environments.resolve import Resolver
    from crosscheck.targets.registry import PEERS
    from crosscheck.upgrades.record import Bisection, Release
    from crosscheck.workflows.upgrade.bisect import first_change
    from crosscheck.workflows.upgrade.history import Releases, versions_in
    from crosscheck.workflows.upgrade.running import check_target_names

    package = PEERS.get(package, package)  # pyro is published as pyro-ppl
    if not (package in PEERS.values() or targets or commands):
        raise InputError(f"There is no adapter for {package!r}. Choose from {', '.join(PEERS)}, or give --target.")
    if bisect and not checks:
        raise InputError("--bisect needs the check to follow, such as --check viterbi.")
    suite = options.suite(checks, fixtures, tiers, full, source)
    check_target_names(targets or ())
    if bisect:
        check_diff_folder(out, save_runs=True)
    else:
        history_folder(out).check()
    finished: dict[str, str] = {}
    with rescuing(finished, out), progress_bar() as progress:
        versions, resolver = versions_in(package, span), Resolver(candidates(python), allow_large_downloads)
        if save_runs and not bisect:
            history_folder(out, versions).check()
        releases = Releases(
            package, versions, others or (), resolver, suite, targets or (), timeout, progress, commands or ()
        )

        def run(version: str) -> Release:
            finished.update(run_files([release := releases.run(version)]))
            return release

        found = first_change(versions, run) if bisect else history_of(package, [*map(run, versions)])
    if isinstance(found, Bisection):
        upgrade.show(found.diff, out, found.runs, save_runs=True)
        console().print(bisection_summary(package, found, versions))
    else:
        write_history(found, out, save_runs)
        console().print(history_summary(found, out))
