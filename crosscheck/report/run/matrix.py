"""The matrix of check against target, and the cases behind each of its cells."""

import base64
import itertools
import json
import math
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

from crosscheck.execution.record import FindingKind, Result, Run
from crosscheck.judging.verdicts import SUCCESSES, VERDICTS, Verdict
from crosscheck.report.text import counted, printable
from crosscheck.spec.fixture import TIERS
from crosscheck.targets.protocol import Gap

LONGEST_TEXT = 400
MOST_RIGHT_VALUES = 12  # in one cell: digits do not compress, and a scoreboard has tens of thousands
# What most people ask of a library, with the checks that ask for nothing else.
MAIN_ANSWERS = {
    "Likelihood": ("log_likelihood",),
    "Posteriors": ("posteriors", "filter", "alpha", "beta", "expected_transitions"),
    "Best path": ("viterbi",),
    "Training": ("em_step", "fit", "supervised", "gradient"),
}
ANSWERS = (*MAIN_ANSWERS, "The rest")
# "apart" is a failure that is no fault: the library's documented choice, or a breach of our policy.
Mark = Verdict | Literal["apart"]


def answer_of(check: str) -> str:
    return next((answer for answer, checks in MAIN_ANSWERS.items() if check in checks), ANSWERS[-1])


def marker(run: Run) -> Callable[[Result], Mark]:
    """What was offered and then declined is not judged, and so differs from what was never offered."""
    kinds: dict[str, list[FindingKind]] = defaultdict(list)
    for finding in run.findings:
        kinds[finding.target].append(finding.kind)
    excused = {(target, n) for target, own in kinds.items() for n, kind in enumerate(own) if kind != "fault"}

    def mark(result: Result) -> Mark:
        if result.failed and (result.target, result.finding) in excused:
            return "apart"
        return "inconclusive" if result.gap == Gap.DECLINED else result.verdict

    return mark


def right_and_judged(marks: Iterable[Mark]) -> tuple[int, int]:
    counts = Counter(marks)
    right = counts["pass"] + counts["convention"]
    return right, right + counts["wrong"] + counts["error"]


class Cell(NamedTuple):
    verdict: str
    headline: str
    detail: str = ""


def cell_of(results: Sequence[Result], mark: Callable[[Result], Mark]) -> Cell:
    """The worst verdict, and the fewest digits among the right answers."""
    counts = Counter(map(mark, results))
    right, judged = right_and_judged(counts.elements())
    unsure = [f"{counts['inconclusive']} not judged"] if counts["inconclusive"] else []
    if counts["apart"] and right == judged:
        return Cell("apart", _joined(f"{counts['apart']} apart"), _joined(f"{right:,} right", *unsure))
    if not judged:
        cases = counted(counts["inconclusive"], "case")
        return Cell("inconclusive", "not judged", cases) if unsure else Cell("unsupported", "")
    digits = [result.digits for result in results if result.verdict in SUCCESSES and result.digits is not None]
    details = [counted(math.floor(min(digits)), "digit")] if digits else []
    details += ([f"{counts['apart']} apart"] if counts["apart"] else []) + unsure
    if right == judged:
        verdict = "convention" if counts["convention"] else "pass"
        return Cell(verdict, verdict, _joined(counted(judged, "case"), *details))
    faults = [f"{counts['wrong']} wrong"] if counts["wrong"] else []
    faults += [counted(counts["error"], "error")] if counts["error"] else []
    return Cell("wrong" if counts["wrong"] else "error", _joined(*faults), _joined(f"of {judged:,}", *details))


def _joined(*phrases: str) -> str:
    """A narrow cell breaks between phrases, and never inside one."""
    return ", ".join(phrase.replace(" ", "\N{NO-BREAK SPACE}") for phrase in phrases)


def right_values(run: Run) -> dict[tuple[str, str], Result]:
    """By fixture and check. A call that raised has no expected value beside it, but another target's may have.

    Where a check asks several things, that value may be of another quantity than the one that raised.
    """
    single = {fixture.id for fixture in run.fixtures if fixture.sequences == 1}
    passed = (r for r in reversed(run.results) if r.verdict == "pass" and r.expected is not None)
    return {
        (result.fixture, result.check): result
        for result in passed
        if result.fixture in single and answer_of(result.check) in MAIN_ANSWERS
    }


class Matrix:
    def __init__(self, run: Run) -> None:
        self._run, self._mark = run, marker(run)
        self._family = {fixture.id: fixture.family for fixture in run.fixtures}
        self._results: dict[tuple[str, str, str, str], list[Result]] = defaultdict(list)
        for result in run.results:
            # An empty family or tier stands for all of them.
            for family, tier in itertools.product({"", self._family.get(result.fixture, "")}, ("", result.tier)):
                self._results[result.check, result.target, family, tier].append(result)
        offered = [result for result in run.results if self._mark(result) != "unsupported"]
        checks, tiers = {result.check for result in offered}, {result.tier for result in offered}
        self.targets = [target.name for target in run.targets]
        self.checks = {name: run.checks.get(name, "") for name in [*run.checks, *sorted(checks)] if name in checks}
        self.families = list(dict.fromkeys(filter(None, (self._family.get(result.fixture) for result in offered))))
        self.fixtures = {result.fixture for result in offered}
        self.tiers = [tier for tier in TIERS if tier in tiers]

    def cell(self, check: str, target: str, family: str = "", tier: str = "") -> Cell:
        return cell_of(self._results[check, target, family, tier], self._mark)

    def for_script(self, anchors: dict[tuple[str, str], str]) -> str:
        """Every cell under every filter, so that the page's script counts nothing itself: JSON, deflated, in base64."""
        texts: dict[str, int] = {}

        def kept(*values: object) -> list[int]:
            return [texts.setdefault(_text(value), len(texts)) for value in values]

        def case(r: Result, has_values: bool) -> list[int]:
            right = right_value.get((r.fixture, r.check), r) if r.verdict == "error" else r
            values = (right.place, right.expected, r.actual) if has_values else (None, None, None)
            return kept(
                r.fixture,
                self._family.get(r.fixture),
                r.tier,
                self._mark(r),
                r.digits,
                *values,
                _remark(r),
                anchors.get((r.target, r.cause or "")),
            )

        def cases(check: str, target: str) -> list[list[int]]:
            offered = (r for r in self._results[check, target, "", ""] if r.gap != Gap.NOT_OFFERED)
            right = itertools.count()
            return [
                case(r, r.verdict not in SUCCESSES or next(right) < MOST_RIGHT_VALUES)
                for r in sorted(offered, key=_worst_first)
            ]

        right_value = right_values(self._run)
        places = list(itertools.product(self.checks, self.targets))
        views = {
            f"{family}/{tier}": [kept(*self.cell(*place, family, tier)) for place in places]
            for family, tier in itertools.product(["", *self.families], ["", *self.tiers])
        }
        data = {
            "views": views,
            "cases": [cases(*place) for place in places],
            "purposes": [kept(fixture.id, fixture.catches) for fixture in self._run.fixtures],
            "texts": list(map(printable, texts)),
        }
        return base64.b64encode(zlib.compress(json.dumps(data, separators=(",", ":")).encode())).decode()


def _remark(result: Result) -> str:
    if not result.convention:
        return result.message
    return result.convention + (f", with a relative effect of {float(result.effect):.2g}" if result.effect else "")


def _worst_first(result: Result) -> tuple[int, float]:
    return VERDICTS.index(result.verdict), math.inf if result.digits is None else result.digits


def _text(value: object) -> str:
    text = "" if value is None else str(value)
    return text if len(text) <= LONGEST_TEXT else text[:LONGEST_TEXT] + "…"
