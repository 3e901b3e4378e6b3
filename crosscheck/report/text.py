"""Wording that the formats share."""

import re
from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction

from crosscheck.execution.record import Finding, Result, Run, SavedFixture, TargetRecord
from crosscheck.spec.paths import tables_in

LONGEST_TABLE = 150
# Control characters, which could move a terminal's cursor or break XML, and halves of surrogate pairs.
UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    return UNPRINTABLE.sub(lambda match: match.group().encode("unicode_escape").decode(), text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str]) -> str:
    *others, last = [*names] or [""]
    return f"{', '.join(others)} and {last}" if others else last


def with_version(target: TargetRecord) -> str:
    return f"{target.library or target.name} {target.version or ''}".strip()


def plain_number(value: object) -> str:
    """Small fractions as fractions."""
    if isinstance(value, list):
        return "[" + ", ".join(map(plain_number, value)) + "]"
    if not isinstance(value, float):
        return "missing" if value is None else str(value)
    fraction = Fraction(value).limit_denominator(12)
    return str(fraction) if fraction and abs(fraction - value) < 1e-15 else f"{value:.15g}"


def describe_input(fixture: SavedFixture) -> str:
    """A fixture on one line. A table too long to read is given by its size."""

    def shown(table: list[object], noun: str = "row") -> str:
        text = plain_number(table)
        return text if len(text) <= LONGEST_TABLE else f"({counted(len(table), noun)})"

    if "model" not in fixture:
        return "your own data, which is too large to repeat here"
    model, sequences = fixture["model"], fixture["sequences"]
    tables = {("emission" if name == "probs" else name): table for name, table in tables_in(model).items()}
    phrases = [f"{name} {shown(table)}" for name, table in tables.items() if isinstance(table, list)]
    if len(sequences) == 1:
        phrases.append(f"sequence {shown(sequences[0], 'step')}")
    elif sequences:
        phrases.append(f"sequences {shown(sequences, 'sequence')}")
    if inputs := fixture.get("inputs"):
        phrases.append(f"inputs {shown(inputs[0]) if len(inputs) == 1 else shown(inputs, 'table')}")
    return ", ".join(
        [*phrases, *(f"{name} {value!s:.{LONGEST_TABLE}}" for name, value in fixture.get("options", {}).items())]
    )


def cells(results: Iterable[Result]) -> dict[tuple[str, str], list[Result]]:
    """The results that were judged, by check and target."""
    grouped = defaultdict(list)
    for result in results:
        if result.verdict != "unsupported":
            grouped[result.check, result.target].append(result)
    return dict(grouped)


def by_cause(run: Run) -> list[list[Finding]]:
    """Findings that share a library and a cause, side by side; new before known, silently wrong before raising."""
    libraries = {target.name: target.library or target.name for target in run.targets}
    groups = defaultdict(list)
    for finding in run.findings:
        groups[libraries[finding.target], finding.cause or finding.title, finding.known, str(finding.location)].append(
            finding
        )
    return sorted((sorted(group, key=Finding.rank) for group in groups.values()), key=lambda group: group[0].rank())


def conclusion(run: Run) -> str:
    if run.script and run.exit_status != 1:
        return "Not all could be judged." if run.exit_status else "No wrong answer."
    if run.exit_status == 3:
        if any(site.is_incomplete for site in run.calls):
            return "Incomplete: your object could not be judged in full."
        for inference in (target.inference for target in run.targets if target.inference):
            if inference.assumptions or inference.unjudged:
                return "Not settled. Check the adapter that was inferred, edit it if need be, and validate that."
        if run.unjudged_by_name:
            return f"Nothing was compared for {', '.join(run.unjudged_by_name)}."
        if checks := dict.fromkeys(result.check for result in run.incomplete):
            return f"Incomplete: {listed(checks)} could not be judged on all ordinary input."
        return "Nothing passed, and only --strict counts extreme input." if run.findings else "Nothing was compared."
    deciding = sum(map(run.decides, run.results))
    if deciding:
        # A known fault on input that it does not list fails a run too.
        libraries = {target.name for target in run.targets if target.library}
        has_cause = any(result.cause and result.target in libraries for result in filter(run.decides, run.results))
        remark = " on your input" if run.selection.own_data else "" if has_cause else ", which no known finding covers"
        return f"{counted(deciding, 'result')} wrong or in error{remark}."
    if run.kind == "bench":
        return "Every time shown is that of a right answer, unless it is marked as not judged."
    if run.kind == "run":
        return "No wrong answer." if run.selection.own_data and not run.findings else "No new findings."
    limits = sum(finding.is_limit and not finding.known for finding in run.findings)
    known = sum(finding.known for finding in run.findings)
    remarks = [counted(count, noun) for count, noun in ((limits, "limit"), (known, "known finding")) if count]
    passed = f"Passed on this selection only ({run.selection.describe()})" if run.selection.is_narrowed else "Passed"
    return f"{passed}, with {' and '.join(remarks)}." if remarks else f"{passed}."
