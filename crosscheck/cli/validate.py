import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from crosscheck.cli import options
from crosscheck.errors import InputError

TEMPLATE = Path(__file__).parent.parent / "adapters" / "template.py.txt"


def validate(
    files: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[FILE]...", show_default=False, help="HMM code (.py or .ipynb), an adapter, or any --target."
        ),
    ] = None,
    template: Annotated[bool, typer.Option("--template", help="Write a commented adapter to start from.")] = False,
    targets: options.Targets = None,
    commands: options.Commands = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on the extreme tier too.")] = False,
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
    repair_time: Annotated[
        float,
        typer.Option(
            metavar="SECONDS",
            min=0,
            envvar="CROSSCHECK_REPAIR_TIME",
            help="How long to search for a repair. With 0, no edited code is run.",
        ),
    ] = 15,
) -> None:
    """Check your own implementation: point at each wrong line, and give the edit that mends it.

    Your code runs with your own rights: validate only code that you trust.
    """
    if template:
        return _write_template(Path(files[0] if files else "adapter.py"))
    names = list(
        dict.fromkeys([*options.target_names(next(iter(files or ()), None), targets, commands), *(files or ())])
    )

    from crosscheck.cli.console import check_outputs, console, finish, known_findings, progress_bar
    from crosscheck.diagnosis.explain import Inquiry
    from crosscheck.report.submissions import summary
    from crosscheck.targets.registry import select_targets
    from crosscheck.workflows.run import Suite, run_validation
    from crosscheck.workflows.submissions import validate_each

    def suite() -> Suite:
        chosen = options.suite(
            checks, fixtures, tiers, full, source, model, data, columns, inputs, normalize, to_validate=True
        )
        return replace(chosen, inquiry=Inquiry(repair_time))

    if files and len(set(files)) > 1:
        if commands or write_known:
            raise InputError("--command and --write-known are for one target, not for several files.")
        with progress_bar() as progress:
            submissions = validate_each(names, suite(), out, strict, known_findings(known), python, timeout, progress)
        console().print(summary(submissions, out))
        raise typer.Exit(min((each.exit_status for each in submissions if each.exit_status), default=0))

    target, *others = select_targets(names, python, commands or ())
    if others:
        raise InputError(f"A validation takes one target. Choose from {', '.join(t.name for t in (target, *others))}.")
    chosen = suite()
    check_outputs(out, write_known)
    accepted = known_findings(known, may_be_new=write_known)
    with progress_bar() as progress:
        result = run_validation(target, chosen, strict, accepted, timeout, progress)
    return finish(result, out, write_known)


def _write_template(path: Path) -> None:
    from crosscheck.files.writing import write_files

    if os.path.lexists(path):
        raise InputError(f"{path} is already there. Name another file: crosscheck validate --template NEW.py")
    write_files({path: TEMPLATE.read_bytes()})
    typer.echo(f"Wrote {path}. Call your code from it, then run: crosscheck validate {path}")
