"""What is wrong with some answers, told from the answers alone: which parts, from where on, and by what rule."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from crosscheck.checks.check import BehaviourQuestion, Check, Exchange, Question
from crosscheck.diagnosis.causes import Cause
from crosscheck.diagnosis.relations import REVERSED, REVERSED_PATH, Pair, Relation, relation
from crosscheck.execution.trial import LARGE_WORK, Trial
from crosscheck.judging.case import Case
from crosscheck.judging.expectation import Expectation, Malformed
from crosscheck.judging.parts import Numbers, Path
from crosscheck.spec.fixture import Fixture
from crosscheck.spec.operations import Returns
from crosscheck.spec.tables import Bools, Dtype
from crosscheck.targets.protocol import Answer, Call, Declaration

Ask = Callable[[Call], Answer]
MOST_ANSWERS = 40
TRIES = 4  # of an invariant


class Difference(NamedTuple):
    pair: Pair
    is_wrong: bool
    wrong: Bools  # entry by entry
    is_distribution: bool
    is_path: bool


def differences(trials: Sequence[Trial]) -> dict[str, list[Difference]]:
    """For each part, on the smallest answers that have their parts."""
    found: dict[str, list[Difference]] = {}
    exchanges = [(trial, each) for trial in trials for each in trial.exchanges if _has_numbers(each)]
    for trial, exchange in sorted(exchanges, key=lambda pair: pair[1].question.call.shape.work)[:MOST_ANSWERS]:
        with suppress(Malformed):
            for name, difference in _differences(trial, exchange):
                found.setdefault(name, []).append(difference)
    return found


def _has_numbers(exchange: Exchange) -> bool:
    is_judged = exchange.judgement.verdict in ("wrong", "pass", "convention") and exchange.answer.value is not None
    return is_judged and not isinstance(exchange.question, BehaviourQuestion)


def _differences(trial: Trial, exchange: Exchange) -> Iterator[tuple[str, Difference]]:
    call, value = exchange.question.call, exchange.answer.value
    textbook = exchange.question.expectation(trial.declaration.dtype)
    fields = textbook.fields(value)
    variants = [textbook, *(variant for _, variant in textbook.conventions(value))] if fields else []
    for name, got in fields.items():
        part = textbook.parts[name]
        is_wrong = bool(np.isnan(got).any()) or all(each.parts[name].judge(name, fields).failed for each in variants)
        right = np.where(part.open_entries(), got, part.right)
        if isinstance(part, Path) and is_wrong and not part.judge(name, fields | {name: got[::-1]}).failed:
            right = got[::-1]  # of several tied paths, the one that shows the relation
        wrong = ~(abs(part.gaps(got, right)) <= part.allowed) if isinstance(part, Numbers) else got != right
        is_over_steps = isinstance(part, Path) or call.operation.returns is Returns.TABLE
        pair = Pair(got, right, call.model.tables.get(name), call.shape.steps, is_over_steps)
        is_distribution = right.ndim > 0 and not isinstance(part, Path) and np.allclose(part.right.sum(axis=-1), 1)
        yield name, Difference(pair, is_wrong, wrong, bool(is_distribution), isinstance(part, Path))


def wrong_parts(found: dict[str, list[Difference]]) -> list[str]:
    return [name for name, own in found.items() if any(each.is_wrong for each in own)]


def relation_of(own: Sequence[Difference]) -> Relation | None:
    """Sums and products of states mean nothing, so a path can only be reversed or shifted."""
    found = relation([each.pair for each in own if each.is_wrong])
    if not (found and own[0].is_path):
        return found
    return REVERSED_PATH if found is REVERSED else found if "one step" in found.words else None


def by_relation(found: dict[str, list[Difference]]) -> Cause | None:
    """Where the one part that is wrong is so by a relation that is a mistake by itself."""
    wrong = wrong_parts(found)
    if len(wrong) != 1 or not (related := relation_of(found[wrong[0]])) or not related.id:
        return None
    count = sum(each.is_wrong for each in found[wrong[0]])
    return Cause(
        related.id, related.title, fix=related.fix, evidence=f"so it is in all {count} wrong answers looked at"
    )


def describe(found: dict[str, list[Difference]], among: Sequence[str] = ()) -> Iterator[str]:
    """Sentences on the wrong parts `among` these, or on all."""
    wrong = wrong_parts(found)
    if wrong and (right := [name for name in found if name not in wrong]):
        yield f"Right: {', '.join(right)}. Wrong: {', '.join(wrong)}."
    for name in (name for name in wrong if not among or name in among):
        failing = [each for each in found[name] if each.is_wrong]
        if related := relation_of(found[name]):
            yield f"`{name}` {related.words}."
        else:
            yield from (f"`{name}` {words}." for words in (*_sums(failing), *_extent(failing)))


def _sums(failing: Sequence[Difference]) -> Iterator[str]:
    tables = [each.pair.got for each in failing if each.is_distribution and np.isfinite(each.pair.got).all()]
    if off := [table for table in tables if not np.allclose(table.sum(axis=-1), 1)]:
        by_columns = all(table.ndim == 2 and np.allclose(table.sum(axis=0), 1) for table in off)
        yield "does not sum to 1" + (
            "" if off[0].ndim < 2 else " in each row, but in each column" if by_columns else " in each row"
        )


def _extent(failing: Sequence[Difference]) -> Iterator[str]:
    """Which end of the sequence is right tells which pass is not."""
    steps = [each.wrong.reshape(len(each.wrong), -1).sum(axis=1) for each in failing if each.pair.is_over_steps]
    if len(steps := [each for each in steps if len(each) > 2]) > TRIES:
        for end, word, rest in ((0, "first", slice(1, None)), (-1, "last", slice(-1))):
            if not any(each[rest].any() for each in steps):
                yield f"is wrong only at the {word} step"
            elif not (failing[0].is_path or any(each[end] for each in steps)):
                yield f"is right at the {word} step"


def first_difference(example: Trial) -> str:
    for name, (difference, *_) in differences([_only(example, example.worst)]).items():
        if difference.is_wrong and difference.pair.is_over_steps and difference.wrong.any():
            step, *state = np.argwhere(difference.wrong)[0]
            return f"In the smallest case, {name} first differs at step {step}{''.join(f', state {k}' for k in state)}."
    return ""


def _only(trial: Trial, exchange: Exchange) -> Trial:
    return replace(trial, exchanges=[exchange])


def _other_data(fixture: Fixture, place: int) -> Fixture:
    """That step takes the value of another."""
    sequences = [list(steps) for steps in fixture.sequences]
    for steps in sequences:
        steps[place] = next((step for step in steps if step != steps[place]), steps[place])
    return fixture.changed(sequences=sequences)


def _rolled(fixture: Fixture, name: str) -> Fixture:
    tables = {path: np.roll(table, 1, axis=-1) for path, table in fixture.model.tables.items() if path.startswith(name)}
    return fixture.changed(model=fixture.model.with_tables(**tables))


def _other_inputs(fixture: Fixture) -> Fixture:
    return fixture.changed(inputs=fixture.inputs and [1 - np.asarray(table) for table in fixture.inputs])


def _renamed(fixture: Fixture) -> Fixture:
    model, order = fixture.model, np.roll(np.arange(fixture.shape.states), 1).tolist()
    return fixture.changed(
        model=model.like({n: each.taking(model.tables[n], "states", order) for n, each in model.parameters.items()})
    )


INPUTS: dict[str, Callable[[Fixture], Fixture]] = {
    "the start probabilities": partial(_rolled, name="start"),
    "the transition matrix": partial(_rolled, name="transition"),
    "the emission parameters": lambda f: f.changed(
        model=f.model.with_tables(
            **f.model.emission.taking("states", np.roll(range(f.shape.states), 1).tolist()).tables
        )
    ),
    "the inputs": _other_inputs,
    "the first observation": partial(_other_data, place=0),
    "the last observation": partial(_other_data, place=-1),
}


def broken_invariants(failing: Sequence[Trial], ask: Ask) -> Iterator[str]:
    """Asks again, with one thing changed."""
    plain = (
        t for t in failing if t.judgement.verdict == "wrong" and not t.fixture.options and t.fixture.shape.shortest > 2
    )
    trials = [
        trial for trial in plain if trial.fixture.shape.work <= LARGE_WORK and all(map(_has_numbers, trial.exchanges))
    ]
    trials = trials[
        : TRIES if trials and trials[0].worst.question.call.operation.returns is not Returns.PATH else 5 * TRIES
    ]
    if len(trials) < TRIES:
        return

    def answers(change: Callable[[Fixture], Fixture]) -> Iterator[tuple[Trial, Trial]]:
        for trial in trials:
            yield trial, Trial(Case(change(trial.fixture)), trial.check, trial.declaration).collect(ask).judge()

    for words, change in INPUTS.items():
        moved = (_movement(*pair) for pair in answers(change))
        due = [has_moved for has_moved, should_move in moved if should_move]
        if len(due) >= TRIES - 1 and not any(due):
            yield f"Its answer ignores {words}."
    if any(_changes_with_names(*pair) for pair in answers(_renamed)):
        yield "Its answer changes when the states are put in another order."


def _pairs(before: Trial, after: Trial) -> list[tuple[str, Difference, Difference]]:
    one, other = differences([before]), differences([after])
    return [(name, *pair) for name in one.keys() & other.keys() for pair in zip(one[name], other[name], strict=False)]


def _movement(before: Trial, after: Trial) -> tuple[bool, bool]:
    """Whether the answer moved, and whether the truth did."""
    pairs = [(a.pair, b.pair) for _, a, b in _pairs(before, after) if a.pair.got.shape == b.pair.got.shape]
    has_moved = not pairs or any(not np.array_equal(a.got, b.got) for a, b in pairs)
    return has_moved, not pairs or any(not np.allclose(a.right, b.right) for a, b in pairs)


def _changes_with_names(before: Trial, after: Trial) -> bool:
    """The numbers must be the same ones, in whatever order. A path may differ by a tie, and is left out."""
    tables = [(a.pair.got, b.pair.got) for _, a, b in _pairs(before, after) if not a.is_path]
    return any(
        not np.allclose(np.sort(a, None), np.sort(b, None), rtol=1e-3, atol=1e-6, equal_nan=True) for a, b in tables
    )


def narrowed(check: Check, names: Sequence[str]) -> Check:
    """The same check, which looks at these parts of an answer alone."""

    def narrow(whole: Expectation) -> Expectation:
        parts = {name: part for name, part in whole.parts.items() if name in names}
        return replace(
            whole, parts=parts, conventions=lambda value: ((n, narrow(each)) for n, each in whole.conventions(value))
        )

    def expect(question: Question, dtype: Dtype) -> Expectation:
        return narrow(question.expectation(dtype))

    def ask(case: Case, declaration: Declaration) -> list[Question]:
        return [Question(question.call, partial(expect, question)) for question in check.ask(case, declaration)]

    return replace(check, ask=ask)
