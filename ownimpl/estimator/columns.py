"""From one table, as scikit-learn passes it, to a batch of sequences."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ownimpl.arrays import Ints, Values
from ownimpl.core.batch import Batch
from ownimpl.emissions.base import Emission
from ownimpl.emissions.product import Product

Table: TypeAlias = Any
"""An array or a data frame, with one row a step."""


class Columns(NamedTuple):
    """Which columns of the table are observed, which are inputs, and which one names each row's sequence."""

    observed: list[int]
    inputs: list[int]
    sequence: list[int]

    @classmethod
    def chosen(
        cls, names: Sequence[Hashable], inputs: Sequence[str | int] | None, sequence: str | int | None
    ) -> "Columns":
        def position(option: str, column: str | int) -> int:
            if column in names:
                return names.index(column)
            if isinstance(column, int) and -len(names) <= column < len(names):
                return column % len(names)
            raise ValueError(f"{option} has {column!r}, but the columns are {', '.join(map(repr, names))}.")

        listed = [] if inputs is None else [inputs] if isinstance(inputs, str | int) else inputs
        own = [position("input_columns", column) for column in listed]
        ids = [] if sequence is None else [position("sequence_column", sequence)]
        return cls([index for index in range(len(names)) if index not in (*own, *ids)], own, ids)

    def batch(self, table: Values, lengths: ArrayLike | None) -> Batch:
        cuts = np.cumsum(self._lengths(table, lengths))[:-1]
        values = table[:, self.observed]
        if values.dtype == object and not any(isinstance(cell, str) for cell in values.flat):
            values = values.astype(np.float64)
        sequences = np.split(np.ma.masked_array(values, values != values), cuts)
        inputs = np.split(table[:, self.inputs], cuts) if self.inputs else None
        return Batch(sequences, inputs)

    def _lengths(self, table: Values, lengths: ArrayLike | None) -> Ints:
        if self.sequence and lengths is not None:
            raise ValueError("lengths was given, but sequence_column already says where each sequence begins.")
        if self.sequence:
            ids = table[:, self.sequence[0]]
            firsts = np.append(0, np.flatnonzero(ids[1:] != ids[:-1]) + 1)
            if (ids != ids).any() or len(set(ids[firsts].tolist())) < len(firsts):
                raise ValueError("each row needs its sequence_column, and the rows of a sequence must stand together.")
            return np.diff(firsts, append=len(table))
        given = np.array([len(table)] if lengths is None else lengths)
        is_numbers = given.ndim == 1 and given.dtype.kind in "iuf"
        if not (is_numbers and ((given > 0) & (given % 1 == 0)).all() and given.sum() == len(table)):
            raise ValueError(
                f"lengths is {given.tolist()!s:.60}, but must be positive integers that sum to the {len(table)} rows. "
                "Cross-validation does not split it: name a sequence_column there, and use GroupKFold."
            )
        return given.astype(np.int64)


def labelled(emission: Emission, rows: Values) -> Values:
    """Drawn rows, with each symbol that has a label as that label."""
    if isinstance(emission, Product):
        parts = [labelled(part, rows[:, span]) for part, span in zip(emission.parts, emission.columns, strict=True)]
        return np.hstack(parts)
    if emission.alphabet is None or emission.alphabet.labels is None:
        return rows
    return np.array(emission.alphabet.labels, dtype=object)[rows.astype(np.int64)]


def in_order(table: Table, names: Values | None) -> Table:
    """A frame that has the fitted columns in another order gets them in theirs."""
    if names is None or not hasattr(table, "columns") or len(table.columns) != len(names):
        return table
    return table[list(names)] if set(table.columns) == set(names) else table


def with_labels(table: Table) -> Table:
    """A frame's categories are labels even if they are numbers, unless those are 0, 1, 2 and so on."""
    for name, column in table.items() if hasattr(table, "columns") else ():
        if column.dtype.name == "category" and list(column.cat.categories) != list(range(len(column.cat.categories))):
            table = table.copy()
            table[name] = column.cat.rename_categories(str)
    return table


def with_nan_for_missing(table: Table) -> Table:
    """pandas has several marks for a missing value, and numpy has masks."""
    if isinstance(table, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(table), np.nan, table.data)
    if hasattr(table, "notna") and not all(
        isinstance(kind, np.dtype) and kind.kind in "iuf" for kind in np.atleast_1d(table.dtypes)
    ):
        return table.astype(object).where(table.notna(), np.nan)
    return table
