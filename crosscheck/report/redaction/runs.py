"""What may be published of a run."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, Literal, TypeVar, get_args, get_origin

from crosscheck.diagnosis.causes import SELF_EVIDENT, Cause, from_known
from crosscheck.diagnosis.known import shipped_known
from crosscheck.diagnosis.mistakes import MISTAKES
from crosscheck.diagnosis.replay import explanation_of
from crosscheck.execution.record import Finding, Location, Record, Result, Run, Selection
from crosscheck.report.text import listed
from crosscheck.spec.families import FAMILIES
from crosscheck.spec.family import COVARIANCE_TYPES
from crosscheck.spec.operations import OPERATIONS
from crosscheck.spec.transitions import KINDS
from crosscheck.targets.protocol import Gap

WITHHELD = "the details hold your values, and are in the HTML report"
# Objections that quote only a declaration, in our own words.
DECLARED = re.compile(
    rf"no ({'|'.join(OPERATIONS)})\(\)|({'|'.join(OPERATIONS)})\(\) takes no [a-z_]+"
    rf"|no ({'|'.join([*FAMILIES, *COVARIANCE_TYPES, *KINDS])}) (emissions|covariances|transitions)"
    r"|no end probabilities|no missing values"
)
# Any other symptom may quote an exception.
PUBLIC_SYMPTOMS = ("value", "accepts invalid input", *Gap)


def holds_own_values(runs: Iterable[Run]) -> bool:
    """Whether any was made from the user's own model and data, or from their own fixtures."""
    return any(run.selection.own_data or run.selection.sources for run in runs)


class Aliases(dict[str, str]):
    """A user's name for a fixture may be a file's or a person's, so each gets its number in run.json's order."""

    def __init__(self, runs: Iterable[Run]) -> None:
        names = dict.fromkeys(fixture.id for run in runs for fixture in run.fixtures)
        super().__init__({name: f"your-fixture-{number}" for number, name in enumerate(names, 1)})

    def __missing__(self, name: str) -> str:
        return "your-fixture"


def public_runs(runs: Sequence[Run]) -> list[Run]:
    aliases = Aliases(run for run in runs if holds_own_values([run]))
    return [public_run(run, aliases) if holds_own_values([run]) else run for run in runs]


def public_run(run: Run, aliases: Aliases) -> Run:
    return only(
        run,
        "format created crosscheck platform checks conventions not_installed",
        selection=public_selection(run.selection),
        # A target declares these before it has seen any input.
        targets=[
            only(
                target, "name library version python packages dtype families operations uncalled untried limits bridges"
            )
            for target in run.targets
        ],
        # Sizes only: `scale` and `largest_count` are values, and `stress` is the user's text.
        fixtures=[
            only(each, "family states sequences steps longest symbols features", id=aliases[each.id])
            for each in run.fixtures
        ],
        findings=[_finding(finding) for finding in run.findings],
        stale=[
            only(each, "target", cause=catalogued(each.cause).id or "a known finding", cases=[""] * len(each.cases))
            for each in run.stale
        ],
        agreement=[
            only(each, "targets check compared", differing=[aliases[name] for name in each.differing])
            for each in run.agreement
        ],
        script=run.script and only(run.script, "status", name="your script"),
        calls=[
            only(
                site,
                "target calls judged steps steps_judged findings",
                method=f"model.{site.method.rpartition('.')[2]}",
                location=_line(site.location),
            )
            for site in run.calls
        ],
        notes=[only(note, "calls", location=_line(note.location)) for note in run.notes],
        results=[public_result(result, aliases) for result in run.results],
    )


def _line(location: Location | None) -> Location | None:
    return location and Location(file="script" if location.file else "", line=location.line, cell=location.cell)


def public_selection(selection: Selection) -> Selection:
    own = ["your model and data" if selection.own_data else "your fixtures"] if selection.sources else []
    return only(selection, "checks tiers", sources=own, fixtures=["chosen by name"] if selection.fixtures else [])


def public_result(result: Result, aliases: Aliases) -> Result:
    cause = catalogued(result.cause)
    message = f"{cause.title}; {WITHHELD}" if cause.id else WITHHELD
    if not result.message or result.gap == Gap.LIMIT or DECLARED.fullmatch(result.message):
        message = result.message
    return only(
        result,
        "target check digits convention finding",
        fixture=aliases[result.fixture],
        cause=cause.id,
        message=message,
        symptom=result.symptom if result.symptom in PUBLIC_SYMPTOMS else "",
    )


def _finding(finding: Finding) -> Finding:
    cause = catalogued(finding.cause)
    return only(
        finding,
        "target checks example_check",
        cause=cause.id,
        title=cause.title or unnamed_fault(finding.verdict, finding.checks),
        explanation=cause.explanation,
        fix=cause.fix,
        location=_line(finding.location),
    )


@cache
def catalogued(name: str | None) -> Cause:
    """In the catalogue's words: a record's may come from an exception, or from the user's file of known findings."""
    catalogue = {key: Cause(key, each.title, explanation_of(key), each.fix) for key, each in MISTAKES.items()}
    catalogue |= {each.key: each for each in (*SELF_EVIDENT.values(), *map(from_known, shipped_known())) if each.id}
    parts = [catalogue.get(part) for part in (name or "").split("+")]
    if len(causes := [part for part in parts if part]) < len(parts):
        return Cause(None, "")
    title = ", and ".join(cause.title for cause in causes)
    return Cause(name, title, " ".join(c.explanation for c in causes), " ".join(c.fix for c in causes))


def unnamed_fault(verdict: str, checks: Iterable[str]) -> str:
    return f"{'an error' if verdict == 'error' else 'wrong answers'} in {listed(checks)}"


R = TypeVar("R", bound=Record)


def only(record: R, public: str = "", **replaced: Any) -> R:
    """A copy with the `public` fields as they are, and the others replaced, at their defaults, or empty.

    A field whose type is a closed set of words is copied too. So a new field is private until it is named.
    """
    fields = type(record).model_fields
    blank: dict[str, Any] = {
        name: _blank(getattr(record, name)) for name, field in fields.items() if field.is_required()
    }
    names = [*public.split(), *(name for name, field in fields.items() if _is_closed(field.annotation))]
    return type(record).model_construct(**blank | {name: getattr(record, name) for name in names} | replaced)


def _blank(value: object) -> object:
    return only(value) if isinstance(value, Record) else type(value)()


def _is_closed(annotation: object) -> bool:
    if annotation in (bool, type(None)) or get_origin(annotation) is Literal:
        return True
    return bool(get_args(annotation)) and all(map(_is_closed, get_args(annotation)))
