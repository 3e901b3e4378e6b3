"""Smaller and plainer versions of a fixture, to try when shrinking."""

import itertools
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from crosscheck.spec.emission import Emission
from crosscheck.spec.families import CATEGORICAL
from crosscheck.spec.family import Role
from crosscheck.spec.fixture import Fixture
from crosscheck.spec.model import Model
from crosscheck.spec.sequences import Steps
from crosscheck.spec.tables import Constraint, Floats, Tables
from crosscheck.spec.transitions import MATRICES, TRANSITION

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
        emission = Emission.of(CATEGORICAL, probs=[row(symbols) for _ in range(states)])
        model = Model.of(row(states), [row(states) for _ in range(states)], emission)
        yield like.changed(
            model=model, sequences=[rng.integers(symbols, size=length).tolist() for length in lengths], inputs=None
        )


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
        yield fixture.keeping((n, range(len(fixture.sequences[n]))) for n in kept)


def _fewer_steps(fixture: Fixture) -> Iterator[Fixture]:
    whole = [range(len(steps)) for steps in fixture.sequences]
    for n, steps in enumerate(whole[:3]):
        for kept in _without_parts(len(steps)):
            yield fixture.keeping(enumerate([*whole[:n], kept, *whole[n + 1 :]]))


def _with_tables(fixture: Fixture, tables: Tables) -> Model:
    return fixture.model.like(fixture.model.tables | tables)


def _renormalised(rows: Floats, total: Floats | float = 1.0) -> Floats:
    rows = np.where(rows.sum(axis=-1, keepdims=True) > 0, rows, 1.0)
    return rows / rows.sum(axis=-1, keepdims=True) * total


def _fewer_states(fixture: Fixture) -> Iterator[Fixture]:
    model = fixture.model
    for kept in _without_parts(model.states):
        tables = {name: each.taking(model.tables[name], "states", kept) for name, each in model.parameters.items()}
        tables["start"] = _renormalised(tables["start"])
        for rows in tables.keys() & {TRANSITION.name, MATRICES.name}:
            tables[rows] = _renormalised(tables[rows], 1 - np.reshape(tables.get("end", 0), (-1, 1)))
        yield fixture.changed(model=model.like(tables))


def _fewer_symbols(fixture: Fixture) -> Iterator[Fixture]:
    """The symbols that never occur become one."""
    if fixture.family.is_categorical:
        used = sorted({symbol for sequence in fixture.sequences for symbol in sequence if isinstance(symbol, int)})
        probs = fixture.model.tables["probs"]
        if len(used) + 1 < probs.shape[1]:
            merged = np.column_stack([probs[:, used], np.delete(probs, used, axis=1).sum(axis=1)])
            sequences: list[Steps] = [
                [used.index(s) if isinstance(s, int) else s for s in each] for each in fixture.sequences
            ]
            yield fixture.changed(model=_with_tables(fixture, {"probs": merged}), sequences=sequences)


def _fewer_features(fixture: Fixture) -> Iterator[Fixture]:
    for kept in _without_parts(fixture.shape.features) if fixture.family.has_axis("features") else ():
        yield fixture.with_features(kept)


def _in_fractions(row: Floats, denominator: int) -> Floats:
    """Zeros and tiny entries stay, since they may be what matters."""
    ordinary = row > TINY
    if is_plain(row[ordinary]) or ordinary.sum() > denominator:
        return row
    parts = np.where(ordinary, np.maximum(np.round(row * denominator), 1), 0)
    parts[parts.argmax()] += denominator - parts.sum()
    new = np.where(ordinary, parts / denominator, row)
    new[parts.argmax()] -= row[~ordinary].sum()
    return new if (new[ordinary] > 0).all() else row


def is_plain(numbers: Floats) -> bool:
    return all(abs(float(Fraction(x).limit_denominator(12)) - x) < TINY**2 for x in np.ravel(numbers))


def _rounder_numbers(fixture: Fixture) -> Iterator[Fixture]:
    model = fixture.model
    if model.states > 6:
        return
    for name, parameter in model.parameters.items():
        table = model.tables[name]
        if parameter is TRANSITION and model.has_end:
            for denominator in (4, 10):
                rows = np.apply_along_axis(_in_fractions, -1, model.exits, denominator)
                yield fixture.changed(model=_with_tables(fixture, {name: rows[:, :-1], "end": rows[:, -1]}))
        elif parameter is MATRICES and model.has_end:
            continue
        elif parameter.constraint is Constraint.DISTRIBUTION:
            for denominator in (2, 3, 4, 6, 10):
                rows = np.apply_along_axis(_in_fractions, -1, table, denominator)
                yield fixture.changed(model=_with_tables(fixture, {name: rows}))
        elif parameter.role is Role.PROBABILITY or parameter.is_matrix:
            continue
        elif parameter.constraint is Constraint.REAL or (table.ndim <= 2 and table.min() >= 0.25):
            yield fixture.changed(model=_with_tables(fixture, {name: np.ceil(table * 2) / 2 + 0.0}))
    if fixture.inputs:
        yield fixture.changed(inputs=[np.ceil(table).astype(int).tolist() for table in map(np.asarray, fixture.inputs)])
    if not (model.family.is_categorical or fixture.shape.has_missing):
        yield fixture.changed(sequences=[np.ceil(np.array(steps)).astype(int).tolist() for steps in fixture.sequences])
