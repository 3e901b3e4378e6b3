"""What a script's calls gave on two sides of an upgrade, call by call."""

from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from crosscheck.auditing.cases import Unjudged, case_of
from crosscheck.auditing.fits import score_of
from crosscheck.auditing.moves import Move, best_path, largest_move, matching, renumbered
from crosscheck.auditing.recording import Call, Recording, Site
from crosscheck.execution.record import Script
from crosscheck.judging.case import NoRightAnswer
from crosscheck.referee import Undecided
from crosscheck.spec.paths import tables_in

# Answers that are closer than this, relatively, differ by rounding. A fit magnifies it a little.
SAME = {"float64": 1e-7, "float32": 1e-3}
PATHS = ("viterbi", "posterior_decoding")
SCORES = ("log_likelihood", "path_score", "aic", "bic")


class Ending(NamedTuple):
    """One run of a script."""

    recording: Recording
    script: Script


class Decoded(NamedTuple):
    changed: int  # once the states are matched
    steps: int
    new_numbers: list[int]  # of each old state


@dataclass
class Change:
    """How one call's answer moved. Whatever does not apply is empty."""

    old: Call
    new: Call
    has_other_data: bool = False
    has_same_model: bool = False
    decoded: Decoded | None = None
    move: Move | None = None
    fit_scores: tuple[float, float] | None = None  # by the referee
    scores: dict[str, tuple[float, float]] = field(default_factory=dict)
    posterior_move: float = 0.0


@dataclass
class Blame:
    """Each package was moved alone. `causes` changed the outcome, and `suffices` gave just the other side's."""

    is_repeatable: bool = True
    causes: list[str] = field(default_factory=list)
    suffices: list[str] = field(default_factory=list)
    innocent: list[str] = field(default_factory=list)
    untried: list[str] = field(default_factory=list)


def line_of(site: Site) -> tuple[str, int, str]:
    """A class may have another name on the other side."""
    return site.file, site.line, site.method.rpartition(".")[2]


def paired_calls(old: Recording, new: Recording) -> Iterator[tuple[Call, Call]]:
    def keyed(recording: Recording) -> dict[Hashable, Call]:
        seen, calls = Counter[Hashable](), dict[Hashable, Call]()
        for call in (call for call in recording.calls if not call.unjudged and not call.is_sampler):
            # The workers of a pool share the calls out differently each time.
            shape = str([np.asarray(table).shape for table in tables_in(call.model).values()])
            place = call.number if call.site.file else (shape, call.values.shape, call.values[:4].tobytes())
            seen[key := (line_of(call.site), place)] += 1
            calls[key, seen[key]] = call
        return calls

    theirs = keyed(new)
    return ((call, theirs[key]) for key, call in keyed(old).items() if key in theirs)


def _close(first: object, second: object, within: float) -> bool:
    if isinstance(first, dict) and isinstance(second, dict):
        one, other = tables_in(first), tables_in(second)
        return set(one) == set(other) and all(_close(one[name], other[name], within) for name in one)
    before, after = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    size = np.nan_to_num(abs(before), posinf=0).max(initial=0)
    return before.shape == after.shape and np.allclose(before, after, rtol=0, atol=within * size, equal_nan=True)


def differs(old: Call, new: Call) -> bool:
    if old.raised or new.raised:
        return bool(old.raised) != bool(new.raised)
    within = max(SAME[old.dtype], SAME[new.dtype])
    if old.training:
        return not _close(old.model, new.model, within)
    return set(old.answers) != set(new.answers) or not all(
        _close(answer, new.answers[name], 0 if name in PATHS else within) for name, answer in old.answers.items()
    )


def ends_alike(first: Ending, second: Ending) -> bool:
    pairs = paired_calls(first.recording, second.recording)
    return bool(first.script.status) == bool(second.script.status) and not any(differs(*pair) for pair in pairs)


def change_of(old: Call, new: Call) -> Change:
    pairs = (old.values, new.values), (old.inputs, new.inputs)
    change = Change(old, new, has_other_data=not all(_close(*pair, SAME["float64"]) for pair in pairs))
    change.has_same_model = _close(old.model, new.model, SAME["float64"])
    states = len(old.model["start"])
    if old.raised or new.raised or len(old.values) != len(new.values) or states != len(new.model["start"]):
        return change
    if old.training:
        with suppress(Unjudged, Undecided, NoRightAnswer):
            _compare_fits(change)
    for name in set(old.answers) & set(new.answers):
        before, after = np.asarray(old.answers[name]), np.asarray(new.answers[name])
        if name in PATHS:
            change.decoded = _decoded(before, after, states, may_renumber=not change.has_same_model)
        elif name in SCORES:
            change.scores[name] = float(before.sum()), float(after.sum())
        elif name == "posteriors":
            change.decoded = _decoded(before.argmax(axis=1), after.argmax(axis=1), states)
            change.posterior_move = float(abs(before - after[:, change.decoded.new_numbers]).max())
    return change


def _decoded(before: np.ndarray, after: np.ndarray, states: int, may_renumber: bool = True) -> Decoded:
    numbers = matching(before, after, states) if may_renumber else [*range(states)]
    return Decoded(int((np.take(numbers, before) != after).sum()), len(before), numbers)


def _compare_fits(change: Change) -> None:
    """Both on the old side's data."""
    before, after = (case_of(change.old, call.model) for call in (change.old, change.new))
    change.fit_scores = score_of(before), score_of(after)
    for case in (before, after):
        case.require_possible()
    old, new = before.fixture.model, after.fixture.model
    change.decoded = _decoded(best_path(before), best_path(after), old.states)
    if all(name in new.tables and new.tables[name].shape == table.shape for name, table in old.tables.items()):
        among = set(old.tables) - {"start"}  # which rests on one step, and so says little
        change.move = largest_move(old, renumbered(new, change.decoded.new_numbers), among, before.fixture.features)
