"""Smaller and plainer versions of a fixture, to try when shrinking."""

import itertools
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from crosscheck.fixtures.schema import Fixture, Json
from crosscheck.referee.model import CHAIN, parameters_of

# States, symbols and the sequences' lengths.
TINY_SHAPES = [
    (2, 2, [1]),
    (2, 2, [2]),
    (2, 2, [3]),
    (2, 2, [2, 2]),
    (3, 2, [2]),
    (2, 3, [3]),
    (3, 3, [3]),
    (3, 3, [4]),
]
TRIES_A_SHAPE = 16
FRACTIONS: dict[int, list[tuple[float, ...]]] = {
    2: [(1 / 2, 1 / 2), (1 / 3, 2 / 3), (1 / 4, 3 / 4), (1 / 5, 4 / 5)],
    3: [(1 / 3, 1 / 3, 1 / 3), (1 / 4, 1 / 4, 1 / 2), (1 / 6, 1 / 3, 1 / 2), (1 / 6, 1 / 6, 2 / 3)],
}
TINY = 1e-3


def tiny_models(like: Fixture) -> Iterator[Fixture]:
    """Categorical models in small fractions, smallest first."""
    rng = np.random.default_rng(0)

    def row(size: int) -> list[float]:
        return [float(share) for share in rng.permutation(FRACTIONS[size][rng.integers(4)])]

    for (states, symbols, lengths), _ in itertools.product(TINY_SHAPES, range(TRIES_A_SHAPE)):
        emission = {"family": "categorical", "probs": [row(symbols) for _ in range(states)]}
        model = {"start": row(states), "transition": [row(states) for _ in range(states)], "emission": emission}
        yield like.changed(model=model, sequences=[rng.integers(symbols, size=length).tolist() for length in lengths])


def simpler(fixture: Fixture) -> Iterator[Fixture]:
    for reduction in (_fewer_sequences, _fewer_steps, _fewer_states, _fewer_symbols, _fewer_features, _rounder_numbers):
        yield from (candidate for candidate in reduction(fixture) if candidate.content_hash != fixture.content_hash)


def _without_parts(count: int) -> Iterator[list[int]]:
    """Indices to keep: either half, then all but one where there are few."""
    if count > 1:
        yield from (list(range(count // 2)), list(range(count // 2, count)))
    if 2 < count <= 12:
        yield from ([i for i in range(count) if i != dropped] for dropped in reversed(range(count)))


def _fewer_sequences(fixture: Fixture) -> Iterator[Fixture]:
    for kept in _without_parts(len(fixture.sequences)):
        yield fixture.changed(sequences=[fixture.sequences[i] for i in kept])


def _fewer_steps(fixture: Fixture) -> Iterator[Fixture]:
    for n, sequence in enumerate(fixture.sequences[:3]):
        for kept in _without_parts(len(sequence)):
            shorter = [sequence[t] for t in kept]
            yield fixture.changed(sequences=[*fixture.sequences[:n], shorter, *fixture.sequences[n + 1 :]])


def _with_tables(fixture: Fixture, tables: dict[str, Any]) -> Json:
    lists = {name: np.asarray(table).tolist() for name, table in (parameters_of(fixture.model) | tables).items()}
    kind = {name: value for name, value in fixture.model["emission"].items() if name in ("family", "covariance_type")}
    chain = {name: lists.pop(name) for name in CHAIN if name in lists}
    return {**chain, "emission": {**kind, **lists}}


def _arrays(fixture: Fixture) -> dict[str, Any]:
    return {name: np.array(table, dtype=float) for name, table in parameters_of(fixture.model).items()}


def _renormalised(rows: Any, total: Any = 1.0) -> Any:
    rows = np.where(rows.sum(axis=-1, keepdims=True) > 0, rows, 1.0)
    return rows / rows.sum(axis=-1, keepdims=True) * total


def _fewer_states(fixture: Fixture) -> Iterator[Fixture]:
    old = _arrays(fixture)
    shared = fixture.family == "gaussian" and fixture.model["emission"]["covariance_type"] == "tied"
    for kept in _without_parts(fixture.shape.states):
        tables = {name: table if shared and name == "covariances" else table[kept] for name, table in old.items()}
        tables["start"] = _renormalised(tables["start"])
        tables["transition"] = _renormalised(
            tables["transition"][:, kept], 1 - np.reshape(tables.get("end", 0), (-1, 1))
        )
        yield fixture.changed(model=_with_tables(fixture, tables))


def _fewer_symbols(fixture: Fixture) -> Iterator[Fixture]:
    """The symbols that never occur become one."""
    if fixture.family == "categorical":
        used = sorted({symbol for sequence in fixture.sequences for symbol in sequence} - {None})
        probs = _arrays(fixture)["probs"]
        if len(used) + 1 < probs.shape[1]:
            merged = np.column_stack([probs[:, used], np.delete(probs, used, axis=1).sum(axis=1)])
            sequences = [[None if s is None else used.index(s) for s in sequence] for sequence in fixture.sequences]
            yield fixture.changed(model=_with_tables(fixture, {"probs": merged}), sequences=sequences)


def _fewer_features(fixture: Fixture) -> Iterator[Fixture]:
    if fixture.family == "multinomial":
        return
    kind = fixture.model["emission"].get("covariance_type")
    for kept in _without_parts(fixture.shape.features):
        unaffected = (*CHAIN, "weights", "covariances" if kind == "spherical" else "")
        tables = {name: table[..., kept] for name, table in _arrays(fixture).items() if name not in unaffected}
        if kind in ("full", "tied"):
            tables["covariances"] = tables["covariances"][..., kept, :]
        sequences = [[step and [step[d] for d in kept] for step in sequence] for sequence in fixture.sequences]
        yield fixture.changed(model=_with_tables(fixture, tables), sequences=sequences)


def _in_fractions(row: Any, denominator: int) -> Any:
    """Zeros and tiny entries stay, since they may be what matters."""
    ordinary = row > TINY
    if is_plain(row[ordinary]) or ordinary.sum() > denominator:
        return row
    parts = np.where(ordinary, np.maximum(np.round(row * denominator), 1), 0)
    parts[parts.argmax()] += denominator - parts.sum()
    new = np.where(ordinary, parts / denominator, row)
    new[parts.argmax()] -= row[~ordinary].sum()
    return new if (new[ordinary] > 0).all() else row


def is_plain(numbers: Any) -> bool:
    return all(abs(float(Fraction(x).limit_denominator(12)) - x) < TINY**2 for x in np.ravel(numbers))


def _rounder_numbers(fixture: Fixture) -> Iterator[Fixture]:
    tables = _arrays(fixture)
    if fixture.shape.states > 6:
        return
    distributions = ["start", "transition", "weights", *(["probs"] if fixture.family != "bernoulli" else [])]
    for name, table in tables.items():
        if name == "transition" and "end" in tables:
            for denominator in (4, 10):
                rows = np.apply_along_axis(_in_fractions, -1, np.column_stack([table, tables["end"]]), denominator)
                yield fixture.changed(model=_with_tables(fixture, {name: rows[:, :-1], "end": rows[:, -1]}))
        elif name in distributions:
            for denominator in (2, 3, 4, 6, 10):
                rows = np.apply_along_axis(_in_fractions, -1, table, denominator)
                yield fixture.changed(model=_with_tables(fixture, {name: rows}))
        elif name == "means" or (name not in ("end", "probs") and table.ndim <= 2 and table.min() >= 0.25):
            is_matrix = name == "covariances" and fixture.model["emission"]["covariance_type"] in ("full", "tied")
            if not is_matrix:
                yield fixture.changed(model=_with_tables(fixture, {name: np.ceil(table * 2) / 2}))
    if fixture.family != "categorical" and not fixture.shape.has_missing:
        yield fixture.changed(sequences=[np.ceil(sequence).astype(int).tolist() for sequence in fixture.sequences])
