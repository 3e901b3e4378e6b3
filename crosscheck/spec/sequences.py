"""Sequences of observations."""

import sys
from collections.abc import Iterator, Sequence, Sized
from dataclasses import dataclass
from itertools import chain, repeat
from typing import NamedTuple, overload

import numpy as np

from crosscheck.spec.emission import Emission
from crosscheck.spec.model import Model
from crosscheck.spec.tables import Bools, Floats, GivenTable, checked_table

# A symbol's index, or one value for each feature. None is missing.
Step = int | list[float | None] | list[float] | None
Steps = Sequence[Step]
# The state at a step, the states that are allowed there, or None for any.
KnownState = int | list[int] | None


class PackedSteps(Sequence[Step]):
    """Steps that stay in an array, as a list of millions would fill the memory.

    It holds symbols, with -1 for a missing one, or a row for each step, with NaN for a missing value.
    """

    def __init__(self, values: np.ndarray) -> None:
        self.values = values

    @property
    def is_missing(self) -> Bools:
        return self.values < 0 if self.values.ndim == 1 else np.isnan(self.values)

    def __len__(self) -> int:
        return len(self.values)

    @overload
    def __getitem__(self, index: int) -> Step: ...
    @overload
    def __getitem__(self, index: slice) -> list[Step]: ...
    def __getitem__(self, index: int | slice) -> Step | list[Step]:
        part = PackedSteps(self.values[index if isinstance(index, slice) else [index]])
        steps, is_missing = part.values.tolist(), part.is_missing.reshape(len(part), -1)
        for t in np.flatnonzero(is_missing.any(axis=1)):
            steps[t] = None if is_missing[t].all() else [None if x != x else x for x in steps[t]]
        return steps if isinstance(index, slice) else steps[0]

    def __iter__(self) -> Iterator[Step]:
        return chain.from_iterable(pieces(self))


def pieces(steps: Steps, size: int = 2**16) -> Iterator[Steps]:
    return (steps[first : first + size] for first in range(0, len(steps), size))


def joined(model: Model, sequences: Sequence[Steps]) -> np.ndarray:
    """The sequences end to end, in an array like that of `PackedSteps`."""
    gap = -1 if model.family.is_categorical else [None] * model.emission.width

    def array(steps: Steps) -> np.ndarray:
        if isinstance(steps, PackedSteps):
            return steps.values
        return np.array([gap if step is None else step for step in steps], dtype=int if gap == -1 else float)

    return array(sequences[0]) if len(sequences) == 1 else np.concatenate(list(map(array, sequences)))


@dataclass(frozen=True)
class ObservedSequence:
    """The steps that have a state, each in its context, with all else that is known of them."""

    steps: Steps
    known_states: Sequence[KnownState] | None = None
    weight: float = 1.0
    inputs: Floats | None = None  # of those steps

    @classmethod
    def of(
        cls,
        model: Model,
        steps: Steps,
        known_states: Sequence[KnownState] | None = None,
        weight: float = 1.0,
        inputs: GivenTable | None = None,
    ) -> "ObservedSequence":
        table = None if inputs is None else np.asarray(inputs, dtype=float)
        if model.lags or model.emission.input_count:
            steps = PackedSteps(in_context(model.emission, joined(model, [steps]), table))
        return cls(steps, known_states, weight, None if table is None else table[model.lags :])


def in_context(emission: Emission, values: Floats, inputs: Floats | None) -> Floats:
    """The steps after the given ones, as `Emission` lays them out."""
    lags, steps = emission.lags, len(values)
    own = [inputs[lags:steps]] if inputs is not None and emission.input_count else []
    return np.hstack(
        [values[lags:], *own, *(values[lags - lag : steps - lag] for lag in range(1, lags + 1))], dtype=float
    )


class Shape(NamedTuple):
    states: int
    symbols: int
    features: int
    sequences: int
    steps: int
    shortest: int
    longest: int
    has_missing: bool
    lags: int = 0
    inputs: int = 0

    @classmethod
    def of(cls, model: Model, sequences: Sequence[Steps] = ()) -> "Shape":
        symbols, features = (model.emission.width, 1) if model.family.is_categorical else (0, model.emission.width)
        lengths = [len(sequence) for sequence in sequences] or [0]
        missing = any(map(_has_missing, sequences))
        sizes = len(sequences), sum(lengths), min(lengths), max(lengths)
        return cls(model.states, symbols, features, *sizes, missing, model.lags, model.input_count)

    @property
    def work(self) -> int:
        return max(self.steps, 1) * self.states**2


def _has_missing(steps: Steps) -> bool:
    if isinstance(steps, PackedSteps):
        return bool(steps.is_missing.any())
    return None in steps or None in chain.from_iterable([step for step in steps if type(step) is list])


def values_in(step: Step) -> list[float]:
    """Those that are not missing."""
    return [value for value in (step if isinstance(step, list) else [step]) if value is not None]


class Labels:
    """The states or the symbols of a model. Labels are strings, and integers are always indices."""

    def __init__(self, kind: str, count: int, labels: Sequence[str]) -> None:
        self._kind, self._count = kind, count
        self._indices = {label: index for index, label in enumerate(labels)}

    def index(self, given: object) -> int:
        """Raises ValueError."""
        if isinstance(given, str) and given in self._indices:
            return self._indices[given]
        if isinstance(given, int | float) and 0 <= given < self._count and given % 1 == 0:
            return int(given)
        labels = [*map(repr, self._indices)]
        named = f" or one of {', '.join(labels[:8])}{', ...' if labels[8:] else ''}" if labels else ""
        raise ValueError(
            f"is {given!r:.60}, but a {self._kind} must be an integer from 0 to {self._count - 1}"
            f"{named or f' (the model has no {self._kind} labels)'}."
        )


class BadStep(ValueError):
    def __init__(self, sequence: int, step: int, fault: object) -> None:
        super().__init__(f"sequence {sequence}, step {step} {fault}")
        self.sequence, self.step, self.fault = sequence, step, fault


def checked_sequences(model: Model, sequences: Sequence[Sequence[object] | np.ndarray]) -> list[Steps]:
    """Labels become indices, and each step of a family with features a list. An array of numbers stays one.

    Raises ValueError.
    """
    if not sequences:
        raise ValueError("it has no sequences.")
    reader, checked = _StepReader(model), list[Steps]()
    for n, sequence in enumerate(sequences):
        if not len(sequence):
            raise ValueError(f"sequence {n} is empty, but must have at least one observation.")
        if len(sequence) <= model.lags:
            raise ValueError(
                f"sequence {n} has {len(sequence)} step(s), but needs more than {model.lags}: "
                f"with {model.lags} lag(s), the first {model.lags} are given."
            )
        if isinstance(sequence, np.ndarray):
            checked.append(reader.packed(n, sequence))
            continue
        steps: list[Step] = []
        try:
            steps.extend(map(reader.read, sequence))
        except ValueError as fault:
            raise BadStep(n, len(steps), fault) from None
        checked.append(steps)
    for n, own in enumerate(checked if model.lags else ()):
        _require_lags(n, model.emission, joined(model, [own]))
    return checked


def _require_lags(number: int, emission: Emission, values: Floats) -> None:
    for part in {id(leaf): leaf for leaf in emission.leaves if leaf.lags}.values():
        is_missing = np.isnan(values[:, [leaf is part for leaf in emission.leaves]])
        for lag in range(1, part.lags + 1):
            is_read = ~is_missing[emission.lags :].all(axis=1)
            for t in np.flatnonzero(is_read & is_missing[emission.lags - lag : -lag].any(axis=1)):
                fault = (
                    "is missing, but a later step depends on it. With lags, split the sequence at a gap or fill it in."
                )
                raise BadStep(number, int(t) + emission.lags - lag, fault)


def checked_inputs(model: Model, given: Sequence[GivenTable] | None, sequences: Sequence[Sized]) -> list[Floats] | None:
    """One (T, C) table for each sequence. Raises ValueError."""
    if (given is None) == bool(model.input_count):
        raise ValueError(
            f"the model reads {model.input_count} input(s) a step, but none were given."
            if given is None
            else "inputs were given, but only logistic transitions and a regression's weights read them."
        )
    if given is None:
        return None
    if len(given) != len(sequences):
        raise ValueError(f"inputs has {len(given)} tables, but there are {len(sequences)} sequences.")
    tables = [checked_table(f"inputs[{n}]", table) for n, table in enumerate(given)]
    return [
        checked_table(f"inputs[{n}]", table[:, None] if table.ndim == 1 else table, (len(steps), model.input_count))
        for n, (table, steps) in enumerate(zip(tables, sequences, strict=True))
    ]


class _StepReader:
    def __init__(self, model: Model) -> None:
        emission = model.emission
        self._is_symbol, self._leaves, self._supports = model.family.is_categorical, emission.leaves, emission.supports
        self._labels = {
            d: Labels("symbol", leaf.width, leaf.symbols)
            for d, leaf in enumerate(self._leaves)
            if leaf.family.is_categorical
        }
        counted = {id(leaf): leaf for leaf in self._leaves if leaf.family.has_axis("symbols")}
        self._wholes = [[d for d, leaf in enumerate(self._leaves) if leaf is part] for part in counted.values()]

    def read(self, step: object) -> Step:
        values = step if isinstance(step, list) else [step]
        if step is None or (self._is_symbol and values == [None]):
            return None
        if self._is_symbol:
            if len(values) != 1:
                raise ValueError(f"has {len(values)} values, but a categorical step is one symbol.")
            return self._labels[0].index(values[0])
        row = list(map(self._value, values, chain(range(len(self._leaves)), repeat(len(self._leaves) - 1))))
        if len(row) != len(self._leaves):
            raise ValueError(f"has {len(row)} feature(s), but the model has {len(self._leaves)}.")
        if any(0 < [row[d] for d in columns].count(None) < len(columns) for columns in self._wholes):
            raise ValueError("is partly missing, but a row of multinomial counts is whole or missing.")
        return row if None in row else np.array(row).tolist()

    def packed(self, number: int, array: np.ndarray) -> PackedSteps:
        """NaN is missing. The first row that could break a rule is read like any other step, for its message."""
        rows = array.reshape(len(array), -1)
        is_missing, is_suspect = np.isnan(rows), np.full(len(rows), rows.shape[1] != len(self._leaves))
        if not is_suspect[0]:
            for d, support in enumerate(self._supports):
                is_suspect |= ~(support.holds(rows[:, d]) | is_missing[:, d])
            for columns in self._wholes:
                is_suspect |= is_missing[:, columns].any(axis=1) & ~is_missing[:, columns].all(axis=1)
        for t in np.flatnonzero(is_suspect):
            try:
                self.read([None if x != x else x for x in rows[t].tolist()])
            except ValueError as fault:
                raise BadStep(number, int(t), fault) from None
        if self._is_symbol:
            return PackedSteps(np.nan_to_num(rows[:, 0].astype(float), nan=-1).astype(np.int32))
        return PackedSteps(rows.astype(float if rows.dtype.kind == "f" else np.int64))

    def _value(self, value: object, column: int) -> float | None:
        support = self._supports[column]
        if value is None:
            return None
        if column in self._labels:
            return self._labels[column].index(value)
        if isinstance(value, str):
            raise ValueError(f"is the label {value!r:.60}, but this emission takes numbers.")
        if not isinstance(value, int | float):
            raise ValueError(f"has {value!r:.60}, but must hold real numbers.")
        if not abs(value) <= sys.float_info.max:
            raise ValueError(f"has the value {value!s:.60}, but observations must be finite. A missing one is null.")
        if not support.lowest <= value <= support.highest or (support.is_whole and value % 1):
            family = self._leaves[column].family
            raise ValueError(f"has the value {value}, but a {family} observation must be {support.rule}.")
        return value
