"""The matrix of check against target, and the cases behind each of its cells."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from crosscheck.checks.verdicts import SUCCESSES, VERDICTS
from crosscheck.fixtures.schema import TIERS, Json
from crosscheck.report.text import counted, printable
from crosscheck.runs.record import Result, Run, tally

LONGEST_TEXT = 400


class Cell(NamedTuple):
    verdict: str
    headline: str
    detail: str = ""


def cell_of(results: Sequence[Result]) -> Cell:
    """The worst verdict, and the fewest digits among the right answers."""
    counts = tally(results)
    right = counts["pass"] + counts["convention"]
    judged = right + counts["wrong"] + counts["error"]
    if not judged:
        unsure = counts["inconclusive"]
        return Cell("inconclusive", "not judged", counted(unsure, "case")) if unsure else Cell("unsupported", "")
    digits = [result.digits for result in results if result.verdict in SUCCESSES and result.digits is not None]
    details = [counted(math.floor(min(digits)), "digit")] if digits else []
    details += [f"{counts['inconclusive']} not judged"] * bool(counts["inconclusive"])
    if right == judged:
        verdict = "convention" if counts["convention"] else "pass"
        return Cell(verdict, verdict, ", ".join([counted(judged, "case"), *details]))
    faults = [f"{counts['wrong']} wrong"] * bool(counts["wrong"])
    faults += [counted(counts["error"], "error")] * bool(counts["error"])
    return Cell("wrong" if counts["wrong"] else "error", ", ".join(faults), ", ".join([f"of {judged:,}", *details]))


class Matrix:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._family = {fixture.id: fixture.family for fixture in run.fixtures}
        self._results: dict[tuple[str, str], list[Result]] = defaultdict(list)
        for result in run.results:
            self._results[result.check, result.target].append(result)
        offered = [result for result in run.results if result.verdict != "unsupported"]
        checks, tiers = {result.check for result in offered}, {result.tier for result in offered}
        self.targets = [target.name for target in run.targets]
        self.checks = {name: run.checks.get(name, "") for name in [*run.checks, *sorted(checks)] if name in checks}
        self.families = list(dict.fromkeys(filter(None, (self._family.get(result.fixture) for result in offered))))
        self.tiers = [tier for tier in TIERS if tier in tiers]

    def cell(self, check: str, target: str, family: str = "", tier: str = "") -> Cell:
        results = self._results[check, target]
        return cell_of([r for r in results if tier in ("", r.tier) and family in ("", self._family.get(r.fixture))])

    def for_script(self, anchors: dict[tuple[str, str | None], str]) -> Json:
        """Every cell under every filter, so that the page's script counts nothing itself. Text is kept once."""
        texts: dict[str, int] = {}

        def kept(*values: Any) -> list[int]:
            return [texts.setdefault(_text(value), len(texts)) for value in values]

        places = list(itertools.product(self.checks, self.targets))
        views = {
            f"{family}/{tier}": [kept(*self.cell(*place, family, tier)) for place in places]
            for family, tier in itertools.product(["", *self.families], ["", *self.tiers])
        }
        cases = [
            [
                kept(
                    *(r.fixture, self._family.get(r.fixture), r.tier, r.verdict, r.digits, r.place),
                    *(r.expected, r.actual, r.convention or r.message, anchors.get((r.target, r.cause))),
                )
                for r in sorted(self._results[place], key=_worst_first)
            ]
            for place in places
        ]
        purposes = [kept(fixture.id, fixture.catches) for fixture in self._run.fixtures]
        return {"views": views, "cases": cases, "purposes": purposes, "texts": list(map(printable, texts))}


def _worst_first(result: Result) -> tuple[int, float]:
    return VERDICTS.index(result.verdict), math.inf if result.digits is None else result.digits


def _text(value: Any) -> str:
    text = "" if value is None else str(value)
    return text if len(text) <= LONGEST_TEXT else text[:LONGEST_TEXT] + "…"
