"""Options that several commands share."""

import csv
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from crosscheck.errors import InputError

if TYPE_CHECKING:
    from crosscheck.workflows.run import Suite

DEFAULT_OUT = Path("reports/latest")

Out = Annotated[Path, Option(metavar="DIR", file_okay=False, help="Where the run and its reports go.")]
Target = Annotated[
    str | None, Argument(metavar="[TARGET]", show_default=False, help="An adapter file, or any --target.")
]
Targets = Annotated[
    list[str] | None,
    Option(
        "--target",
        metavar="NAME",
        help="A target, a library, all, an adapter file, or a manifest's folder. Repeatable.",
    ),
]
Commands = Annotated[
    list[str] | None, Option("--command", metavar="COMMAND", help="A program that speaks the protocol. Repeatable.")
]
Checks = Annotated[list[str] | None, Option("--check", metavar="ID", help="Only this check. Repeatable.")]
FixtureIds = Annotated[
    list[str] | None, Option("--fixture", metavar="ID", help="Only this fixture; * is a wildcard. Repeatable.")
]
Tiers = Annotated[list[str] | None, Option("--tier", metavar="TIER", help="core, edge or extreme. Repeatable.")]
Full = Annotated[bool, Option("--full", help="Include the slow fixtures.")]
FixtureSource = Annotated[
    Path | None,
    Option("--fixtures", metavar="DIR", help="Use the fixtures in this folder or file, not the shipped ones."),
]
Python = Annotated[str | None, Option(metavar="PATH", help="Run the libraries or the adapter with this interpreter.")]
Known = Annotated[Path | None, Option(metavar="FILE", help="Also accept the findings in this file.")]
WriteKnown = Annotated[
    Path | None, Option(metavar="FILE", help="Add this run's new findings to this file, for use with --known.")
]
Timeout = Annotated[
    float | None,
    Option(metavar="SECONDS", min=0.01, help="The limit for one call. By default it grows with the input."),
]
Model = Annotated[Path | None, Option(metavar="FILE", help="Your own model, as JSON. Needs --data.")]
Data = Annotated[
    Path | None, Option(metavar="FILE", help="Your own data: a text table, JSON, FASTA, .npy, .xlsx or Parquet.")
]
Columns = Annotated[
    list[str] | None,
    Option(
        metavar="A,B",
        help="The data's features, in the model's order. sequence=NAME is the column that splits sequences.",
    ),
]
Inputs = Annotated[
    list[str] | None, Option(metavar="A,B", help="The data's columns that the model reads as inputs, in its order.")
]
Normalize = Annotated[bool, Option("--normalize", help="Mend rounded probabilities: divide each row by its sum.")]


def target_names(target: Target, targets: Targets, commands: Commands) -> list[str]:
    """For a command that has no targets of its own."""
    if not (target or targets or commands):
        raise InputError(
            "Give either an adapter file, --target or --command. `crosscheck validate --template` writes an adapter."
        )
    return [*filter(None, [target]), *(targets or ())]


def suite(
    checks: Checks = None,
    fixtures: FixtureIds = None,
    tiers: Tiers = None,
    full: Full = False,
    source: FixtureSource = None,
    model: Model = None,
    data: Data = None,
    columns: Columns = None,
    inputs: Inputs = None,
    normalize: Normalize = False,
    to_validate: bool = False,
) -> "Suite":
    """What these options ask to be run: a selection of fixtures, or the user's own model and data."""
    from crosscheck.workflows.run import Suite

    if not (model or data or columns or inputs or normalize):
        return Suite.select(checks or (), fixtures or (), tiers or (), full, source, to_validate)
    if not (model and data):
        raise InputError("To check your own data, give both --model and --data.")
    if fixtures or tiers or source:
        raise InputError("--model and --data replace the fixtures, so --fixture, --fixtures and --tier do not apply.")

    from crosscheck.workflows.own_data import own_fixture, own_suite

    fixture = own_fixture(model, data, _names(columns), normalize, inputs=_names(inputs) or None)
    return own_suite(fixture, checks or (), (model, data))


def _names(given: list[str] | None) -> list[str]:
    return [name for row in csv.reader(given or (), skipinitialspace=True) for name in row]
