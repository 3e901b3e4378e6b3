"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

DEFAULT_OUT = Path("reports/latest")

Out = Annotated[Path, Option(metavar="DIR", file_okay=False, help="Where the run and its reports go.")]
Targets = Annotated[
    list[str] | None,
    Option("--target", metavar="NAME", help="A target, a library, all, or an adapter file. Repeatable."),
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
