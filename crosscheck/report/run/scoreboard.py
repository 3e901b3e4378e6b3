"""The libraries ranked by the consequence of their faults, with how each mode does on the main answers."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from crosscheck.execution.record import Result, Run, TargetRecord
from crosscheck.report.run.libraries import Library
from crosscheck.report.run.matrix import ANSWERS, Mark, answer_of, marker
from crosscheck.spec.fixture import TIERS


class Grade(NamedTuple):
    """The commonest input on which an answer fails."""

    style: str
    words: str = ""


FAILING = {"core": Grade("wrong", "ordinary"), "edge": Grade("edge", "edge"), "extreme": Grade("extreme", "extreme")}
RIGHT, NOT_JUDGED, NOT_OFFERED = Grade("pass", "right"), Grade("inconclusive", "unjudged"), Grade("unsupported")
WORST_FIRST = (*FAILING.values(), RIGHT, NOT_JUDGED, NOT_OFFERED)


class Row(NamedTuple):
    library: Library
    modes: list[tuple[TargetRecord, list[Grade]]]  # a grade for each of ANSWERS


def scoreboard(run: Run, libraries: Sequence[Library]) -> list[Row]:
    """The mildest first. A library's place is that of its worst fault, however many fixtures show it."""

    def grade(library: Library, target: TargetRecord, answer: str) -> Grade:
        own = _grade(marks[target.name, answer])
        base = _base(library, target)
        # A default mode is asked only what its defaults bear on, so it cannot show that it does better.
        theirs = _grade(marks[base.name, answer]) if base else NOT_OFFERED
        is_shown_there = base and (base.dtype == target.dtype or theirs in FAILING.values())
        if base and is_shown_there and WORST_FIRST.index(theirs) < WORST_FIRST.index(own):
            return Grade("elsewhere", f"see {library.mode(base)}")
        return own

    mark = marker(run)
    marks: dict[tuple[str, str], list[tuple[Mark, Result]]] = defaultdict(list)
    for result in run.results:
        marks[result.target, answer_of(result.check)].append((mark(result), result))
    return [
        Row(each, [(target, [grade(each, target, answer) for answer in ANSWERS]) for target in each.targets])
        for each in sorted(libraries, key=lambda each: (each.was_judged, each.consequence), reverse=True)
    ]


def _base(library: Library, target: TargetRecord) -> TargetRecord | None:
    """The mode that a default one is nearest to: by its name, and then by its precision."""
    others = [each for each in library.targets if target.is_default and not each.is_default]
    return max(others, key=lambda each: (target.name.startswith(each.name), each.dtype == target.dtype), default=None)


def _grade(marked: Sequence[tuple[Mark, Result]]) -> Grade:
    if tiers := {result.tier for mark, result in marked if mark in ("wrong", "error")}:
        return FAILING[min(tiers, key=TIERS.index)]
    if any(mark in ("pass", "convention") and result.tier == "core" for mark, result in marked):
        return RIGHT
    return NOT_JUDGED if any(mark != "unsupported" for mark, _ in marked) else NOT_OFFERED
