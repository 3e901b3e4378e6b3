"""When each row of a batch happens, and its inputs: all that a transition may depend on."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ownimpl.arrays import Floats, Ints
from ownimpl.core import validation

Inputs: TypeAlias = Any
"""A (T, C) table of numbers beside a sequence; and for several sequences, a list of those."""


class Timeline(NamedTuple):
    """The rows between two `offsets` are the steps `first_step`, `first_step` + 1, ... of one sequence."""

    offsets: Ints
    first_step: int
    inputs: Floats

    def steps(self, first: int, stop: int) -> Ints:
        """The step of each of these rows. Rows past the last go on from it."""
        rows = np.arange(first, stop)
        return rows - self.offsets[np.searchsorted(self.offsets[:-1], rows, side="right") - 1] + self.first_step


def read_inputs(tables: Inputs, lengths: Sequence[int]) -> Floats:
    """The tables end to end. With none there are no columns."""
    if tables is None:
        return np.empty((sum(lengths), 0))
    listed = list(tables) if validation.is_ordered(tables) and not hasattr(tables, "columns") else []
    if len(listed) != len(lengths):
        raise ValueError(
            f"inputs must be a list with one table for each of the {len(lengths)} sequence(s). "
            "Wrap a single table: [table]."
        )
    parts = [
        _read_table(table, index, length) for index, (table, length) in enumerate(zip(listed, lengths, strict=True))
    ]
    for index, part in enumerate(parts):
        if part.shape[1] != parts[0].shape[1]:
            raise ValueError(
                f"sequence {index} has {part.shape[1]} column(s) of inputs, but the first has {parts[0].shape[1]}."
            )
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _read_table(table: Inputs, index: int, length: int) -> Floats:
    name = f"sequence {index}: inputs"
    try:
        values = validation.numbers(name, table)
    except ValueError as error:
        raise ValueError(f"{error} An input cannot be missing: fill it in, or leave its step out.") from None
    if values.ndim not in (1, 2) or len(values) != length:
        raise ValueError(f"{name} has shape {values.shape}, but must have one row for each of {length} steps.")
    return values.reshape(length, -1)


def require_inputs(inputs: Floats, count: int) -> None:
    given = inputs.shape[1]
    if given and not count:
        raise ValueError("inputs were given, but only logistic transitions and a regression's weights read them.")
    if count and not given:
        raise ValueError(f"this model reads {count} input(s) a step: pass inputs=, with one row for each step.")
    if given != count:
        raise ValueError(f"inputs has {given} column(s), but the model reads {count}.")
