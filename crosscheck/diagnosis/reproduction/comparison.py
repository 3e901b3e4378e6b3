"""Which part of an answer a reproduction script looks at, and what it should find there."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from crosscheck.execution.trial import Trial
from crosscheck.judging.expectation import Expectation, Malformed, as_array
from crosscheck.judging.objective import Climbed
from crosscheck.judging.parts import Part, Path
from crosscheck.spec.tables import Floats, Ints

# Of a larger table, only the entries that are furthest off are compared.
LARGEST_TABLE = 200
ENTRIES_KEPT = 10

Key = str | int | slice


@dataclass(frozen=True)
class Comparison:
    name: str
    keys: list[Key]  # lead from the whole answer to the part
    shape: tuple[int, ...]
    entries: list[list[int]] | None  # the indices along each axis; None for the whole table
    right: ArrayLike
    allowed: ArrayLike
    sums_to_one: bool


def comparison_for(example: Trial) -> Comparison | None:
    """None where there is no stored answer, as for a sampler or an objective.

    Raises Malformed for an answer with no parts to find.
    """
    question, answer, found = example.worst
    expectation = question.expectation(example.declaration.dtype).closest(answer.value)[1]
    if not expectation.parts:
        return None
    read = expectation.read(answer.value)
    tables = {name: _table(read[name], name, part) for name, part in expectation.parts.items() if name in read}
    name = found.field or next((name for name, table in tables.items() if table is None), next(iter(tables)))
    part, got = expectation.parts[name], tables[name]
    if isinstance(part, Climbed) and not part.ascent.is_exact:
        return None
    right, allowed = part.right, np.array(part.listed_tolerance(part.slack))
    if isinstance(part, Path):
        right, allowed = right.astype(int), np.array(0)
    keys = _keys_to(name, expectation, answer.value)
    if "batch" in question.call.arguments and right.ndim:
        keys.append(slice(len(right)))
    entries = None
    if right.size > LARGEST_TABLE:
        worst = np.unravel_index(_worst_entries(part, right if got is None else got, allowed), right.shape)
        entries, right, allowed = np.array(worst).tolist(), right[worst], allowed[worst] if allowed.ndim else allowed
    has_rows = getattr(part, "sums_to_one", False) and not example.fixture.model.has_end
    sums_to_one = has_rows and found.symptom.startswith("invalid")
    return Comparison(name, keys, part.right.shape, entries, right.tolist(), allowed.tolist(), sums_to_one)


def _table(value: object, name: str, part: Part) -> Floats | None:
    with suppress(Malformed):
        return np.asarray(as_array(value, name, part.right.shape))
    return None


def _worst_entries(part: Part, got: Floats, allowed: Floats) -> Ints:
    if isinstance(part, Path) and (got != part.right).any() and np.isin(got, range(part.states)).all():
        return _costly_stretch(part, got)[:ENTRIES_KEPT]
    with np.errstate(all="ignore"):
        excess = np.where(got == part.right, 0, abs(got - part.right) / allowed)
    return np.sort(np.argsort(-np.nan_to_num(excess.ravel(), nan=np.inf), kind="stable")[:ENTRIES_KEPT])


def _costly_stretch(part: Path, got: Floats) -> Ints:
    """Steps at which the path strays and loses by it. Elsewhere it may differ by a tie, and right code might too."""

    def loss(stretches: list[Ints]) -> float:
        path, steps = part.right.copy(), np.concatenate(stretches)
        path[steps] = got[steps]
        return abs(part.shortfall(tuple(path.astype(int).tolist())))

    steps = np.flatnonzero(got != part.right)
    stretches = np.split(steps, np.flatnonzero(np.diff(steps) > 1) + 1)
    while (half := len(stretches) // 2) > 0:
        stretches = max(stretches[:half], stretches[half:], key=loss)
    return stretches[0]


class _Entry(float):
    keys: tuple[Key, ...]


def _keys_to(name: str, expectation: Expectation, answer: object) -> list[Key]:
    """Each number of the answer is labelled with its place, and the check's own reader picks the part."""
    first, depth = expectation.read(_labelled(answer, ())).get(name), 0
    while isinstance(first, list) and first:
        first, depth = first[0], depth + 1
    return list(first.keys[: len(first.keys) - depth]) if isinstance(first, _Entry) else []


def _labelled(value: object, keys: tuple[Key, ...]) -> object:
    if isinstance(value, dict):
        return {key: _labelled(item, (*keys, key)) for key, item in value.items()}
    if isinstance(value, list):
        return [_labelled(item, (*keys, index)) for index, item in enumerate(value)]
    if type(value) not in (int, float) and value not in ("inf", "-inf", "nan"):
        return value
    entry = _Entry()  # only its place is read
    entry.keys = keys
    return entry
