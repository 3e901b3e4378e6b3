"""Sequences as the user gives them, read into one array."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, pairwise
from numbers import Real
from typing import Any, Self, TypeAlias, cast

import numpy as np

from ownimpl.arrays import Bools, Floats, Ints, Values, read_only
from ownimpl.core.immutable import Immutable, lazy
from ownimpl.core.timeline import Inputs, Timeline, read_inputs
from ownimpl.core.validation import is_ordered
from ownimpl.kernels.tables import is_within

Steps: TypeAlias = Any
"""One sequence: a list or array of symbols, numbers or rows of numbers."""

_SCAN_STEPS = 1 << 16  # Checks walk the data in pieces, so that their memory does not grow with it.


class Batch(Immutable):
    """Several sequences of any lengths, checked once and stored end to end.

    Sequence n is `values[offsets[n]:offsets[n + 1]]`. A missing value is held as NaN, which cannot be
    mistaken for data because NaN in the input is refused. `inputs` has a (T, C) table for each sequence.
    """

    values: Values
    inputs: Floats
    offsets: Ints
    is_borrowed = False
    """Whether the values may be the caller's own array."""

    lags = 0
    """How many given steps were taken off the front of each sequence."""
    _whole: Values
    _kept: Ints | None

    def __init__(self, sequences: Iterable[Steps], inputs: Inputs = None) -> None:
        if not is_ordered(sequences):
            raise ValueError(f"expected a list of sequences, not {sequences!r:.80}.")
        if isinstance(sequences, np.ndarray) and sequences.shape[1:] == (1,) and len(sequences) > 1:
            raise ValueError(
                f"expected a list of sequences, but an array of shape {sequences.shape} looks like one sequence. "
                "Wrap it: [sequence]. For many sequences of one step each, pass a list."
            )
        if isinstance(sequences, Batch):
            self.__dict__.update(sequences.__dict__)
            if inputs is not None and self.inputs.size:
                raise ValueError("inputs were given twice: this Batch has its own.")
            if inputs is not None:
                tables = read_inputs(inputs, np.diff(self.offsets).tolist())
                vars(self).update(inputs=tables, timeline=self.timeline._replace(inputs=tables))
            return
        if not isinstance(sequences, list):
            sequences = list(sequences)
        if (values := _joined_arrays(sequences)) is not None:
            lengths = list(map(len, sequences))
            self._hold(values, lengths, read_inputs(inputs, lengths))
            vars(self).update(has_missing=False)
            return
        parts = [_read(sequence, index, listed=True) for index, sequence in enumerate(sequences)]
        if not parts:
            raise ValueError("there are no sequences, but at least one is needed.")
        lengths = [len(part) for part in parts]
        self._hold(_join(parts), lengths, read_inputs(inputs, lengths))

    @classmethod
    def of_one(cls, sequence: Steps, inputs: Inputs = None, ahead: int = 0) -> Self:
        """A batch for the duration of one call. It shares the caller's array instead of copying it.

        The inputs may go on for `ahead` steps after the sequence.
        """
        batch, is_plain = cls.__new__(cls), type(sequence) is np.ndarray and _is_clean(values := sequence.view())
        if not is_plain:
            values = _read(sequence, 0, listed=False).view()
        batch._hold(values, [len(values)], read_inputs(None if inputs is None else [inputs], [len(values) + ahead]))
        vars(batch)["is_borrowed"] = not isinstance(sequence, list)
        if is_plain:
            vars(batch)["has_missing"] = False
        return batch

    def _hold(self, values: Values, lengths: list[int], inputs: Floats) -> None:
        offsets = np.array([0, *accumulate(lengths)], np.int64)
        read_only(values)
        read_only(offsets)
        vars(self).update(values=values, inputs=inputs, offsets=offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[Steps]:
        for part in self.split(self.values):
            if part.dtype == object:
                yield np.where(part != part, np.array(None), part).tolist()
            else:
                yield np.ma.masked_invalid(part) if self.has_missing else part

    def __repr__(self) -> str:
        return f"<Batch of {len(self)} sequences, {len(self.values)} steps>"

    def split(self, rows: Values) -> list[Values]:
        """An array with one row a step, cut into one view a sequence."""
        return [rows[first:stop] for first, stop in pairwise(self.offsets.tolist())]

    @lazy
    def has_missing(self) -> bool:
        if self.values.dtype == object:
            return bool((self.values != self.values).any())
        return self.values.dtype.kind == "f" and bool(np.isnan(self.values.min()))

    @lazy
    def extremes(self) -> tuple[float, float]:
        return self.values.min(), self.values.max()

    @property
    def width(self) -> int:
        return int(self.values.shape[1]) if self.values.ndim == 2 else 1

    @lazy
    def timeline(self) -> Timeline:
        return Timeline(self.offsets, self.lags, self.inputs)

    def after(self, lags: int) -> "Batch":
        """Without the first steps of each sequence, which are given. `earlier` still reaches them."""
        if lags == self.lags:
            return self
        lengths = np.diff(self.offsets)
        for index in np.flatnonzero(lengths <= lags):
            raise ValueError(
                f"sequence {index} has {lengths[index]} step(s), but needs more than {lags}: "
                f"with {lags} lag(s), the first {lags} are given."
            )
        batch = Batch.__new__(Batch)
        kept = np.flatnonzero(self.timeline.steps(0, len(self.values)) >= lags) if len(self) > 1 else None
        batch.lags, batch._whole, batch._kept = lags, self.values, kept
        inputs = self.inputs[lags:] if kept is None else self.inputs.take(kept, axis=0)
        batch._hold(batch._shifted(0), (lengths - lags).tolist(), inputs)
        batch.is_borrowed = self.is_borrowed
        return batch

    def _shifted(self, lag: int) -> Values:
        if self._kept is None:  # One sequence needs no copy.
            return self._whole[self.lags - lag : len(self._whole) - lag]
        return self._whole.take(self._kept - lag, axis=0)

    def earlier(self, lag: int) -> "Batch":
        """The values of so many steps before each."""
        batch = self.holding(self._shifted(lag))
        vars(batch).update(lags=self.lags - lag)
        return batch

    def holding(self, values: Values) -> "Batch":
        """The same steps with other values."""
        batch, values = Batch.__new__(Batch), values.view()
        read_only(values)
        kept = {name: value for name, value in vars(self).items() if name not in ("has_missing", "extremes")}
        vars(batch).update(kept, values=values)
        return batch

    def columns(self, first: int, stop: int) -> "Batch":
        """Some of the features. Those without labels are numbers again."""

        def cut(values: Values) -> Values:
            if values.ndim == 1 and first:  # A wholly missing sequence has no width of its own.
                return values
            part = values.reshape(len(values), -1)[:, first:stop]
            has_labels = part.dtype == object and any(isinstance(cell, str) for cell in part.flat)
            part = part.astype(np.float64) if part.dtype == object and not has_labels else part
            return part[:, 0] if part.shape[1] == 1 else part

        batch = self.holding(cut(self.values))
        if self.lags:
            vars(batch).update(_whole=cut(self._whole))
        return batch

    def place(self, row: int) -> str:
        sequence = int(np.searchsorted(self.offsets, row, side="right")) - 1
        return f"sequence {sequence}, step {row - self.offsets[sequence] + self.lags}"

    def require(self, holds: Callable[[Values], Bools], rule: str) -> None:
        """Raise for the first observed value that breaks a rule."""
        for first in range(0, len(self.values), _SCAN_STEPS):
            piece = self.values[first : first + _SCAN_STEPS]
            broken = ~holds(piece) & (piece == piece)
            if broken.any():
                index = tuple(np.argwhere(broken)[0])
                raise ValueError(f"{self.place(first + index[0])} has the value {piece[index]}, but {rule}.")

    def numeric(self) -> Values:
        if self.values.dtype == object:
            for index, value in np.ndenumerate(self.values):
                if isinstance(value, str):
                    raise ValueError(f"{self.place(index[0])} is the label {value!r}, but this emission takes numbers.")
            return self.values.astype(np.float64)
        return self.values

    def rows(self, width: int) -> Values:
        """The values as (steps, width) numbers."""
        values = self.numeric()
        self.require_width(width)
        if values.ndim == 2:
            return values
        return values[:, None] if width == 1 else np.broadcast_to(values[:, None], (len(values), width))

    def require_width(self, width: int) -> None:
        is_flat = self.values.ndim == 1
        if self.width != width and not (is_flat and self.has_missing and (self.values != self.values).all()):
            hint = " Where a list of sequences belongs, wrap a single one: [sequence]." if is_flat else ""
            raise ValueError(f"{self.place(0)} has {self.width} feature(s), but the model has {width}.{hint}")


Sequences: TypeAlias = Batch | Iterable[Steps]


def _is_clean(values: Values) -> bool:
    """Whether an array is one or more steps of finite numbers. It is left read-only."""
    read_only(values)
    if values.dtype.kind not in "biuf" or not values.size or not 0 < values.ndim < 3:
        return False
    if values.dtype.kind != "f":
        return True
    if values.dtype == np.float64 and values.flags.c_contiguous:
        return is_within(values.ravel(), -math.inf)
    return math.isfinite(values.min()) and math.isfinite(values.max())


def _joined_arrays(sequences: list[Steps]) -> Values | None:
    """The quick way, for plain arrays with nothing to report."""
    if {*map(type, sequences)} != {np.ndarray}:
        return None
    try:
        values = np.concatenate(sequences)
    except (TypeError, ValueError):
        return None
    return values if _is_clean(values) and all(map(len, sequences)) else None


def _read(sequence: Steps, index: int, listed: bool) -> Values:
    """One sequence as a (T,) or (T, D) array: numeric, or of objects if it has labels."""
    if isinstance(sequence, Batch):
        raise ValueError("this call takes one sequence where it was given a Batch.")
    if not is_ordered(sequence):
        hint = " This looks like a flat list where a list of sequences belongs: wrap it, [sequence]." if listed else ""
        hint += " For one symbol a character, pass list(text)." if isinstance(sequence, str) else ""
        raise ValueError(f"sequence {index} is {sequence!r:.60}, but must be a list or array of observations.{hint}")
    if not hasattr(sequence, "__array__"):
        sequence = list(sequence)
    values, missing = _values_and_gaps(sequence, index)
    if values.size == 0:
        raise ValueError(f"sequence {index} is empty, but must have at least one observation.")
    if values.ndim > 2:
        raise ValueError(
            f"sequence {index} has shape {values.shape}, but must have shape (steps,) or (steps, features). "
            "Several sequences go in a Batch."
        )
    if values.dtype.kind == "f" and not (math.isfinite(values.min()) and math.isfinite(values.max())):
        broken = np.argwhere(~np.isfinite(values) & ~missing)
        if len(broken):
            raise _not_finite(values[tuple(broken[0])], index, broken[0][0])
    return values if missing is np.False_ else np.where(missing, np.nan, values)


def _values_and_gaps(sequence: Steps, index: int) -> tuple[Values, Any]:
    if isinstance(sequence, np.ma.MaskedArray):
        if sequence.dtype.kind in "biuf":
            return np.asarray(sequence.data), np.ma.getmaskarray(sequence) if sequence.mask.any() else np.False_
        sequence = sequence.tolist()
    # numpy drops the masks of masked rows inside a list, so such a list is read step by step.
    if not (isinstance(sequence, list) and any(issubclass(kind, np.ma.MaskedArray) for kind in {*map(type, sequence)})):
        try:
            values = np.asarray(sequence)
        except ValueError:
            pass
        else:
            if values.dtype.kind in "biuf":
                return values, np.False_
            if not isinstance(sequence, list):
                sequence = values.tolist()
    values = _read_steps(sequence, index)
    return values, np.False_ if values.dtype == object else np.isnan(values)


def _read_steps(sequence: list[object], index: int) -> Values:
    """The slow way, for sequences with labels or gaps."""
    steps = [_read_cell(step, index, t) for t, step in enumerate(sequence)]
    width = next((len(step) for step in steps if isinstance(step, list)), None)
    if width is None:
        return np.array(steps, dtype=object if any(isinstance(step, str) for step in steps) else np.float64)
    rows = [[step] * width if step != step else step for step in steps]
    for t, row in enumerate(rows):
        if not isinstance(row, list) or len(row) != width or any(isinstance(cell, list) for cell in row):
            raise ValueError(
                f"sequence {index}, step {t} is {sequence[t]!r:.60}, but every step must be one symbol, or every "
                "step a row of equally many numbers. Several sequences go in a Batch."
            )
    return np.array(rows, dtype=object if any(isinstance(cell, str) for row in rows for cell in row) else np.float64)


def _read_cell(cell: object, index: int, step: int) -> Any:
    if isinstance(cell, np.ndarray | np.generic):
        cell = cell.tolist()
    if cell is None:
        return np.nan
    if isinstance(cell, str):
        return cell
    if isinstance(cell, list | tuple):
        return [_read_cell(part, index, step) for part in cell]
    if not isinstance(cell, Real):
        raise ValueError(f"sequence {index}, step {step} has {cell!r:.60}, but must hold real numbers or a label.")
    if not -sys.float_info.max <= cast(float, cell) <= sys.float_info.max:
        raise _not_finite(cell, index, step)
    return cell


def _not_finite(value: object, index: int, step: int) -> ValueError:
    return ValueError(
        f"sequence {index}, step {step} has the value {value}, but observations must be finite. "
        "Mark a missing value with None, or with a mask: numpy.ma.masked_invalid(sequence)."
    )


def _join(parts: list[Values]) -> Values:
    shape = max(part.shape[1:] for part in parts)
    for index, part in enumerate(parts):
        if part.shape[1:] == shape:
            continue
        # A wholly missing sequence has no width of its own, and T values are the same as (T, 1).
        if part.ndim == 2 or part.dtype == object or not (shape == (1,) or np.isnan(part).all()):
            raise ValueError(f"sequence {index} has shape {part.shape}, but another has {shape[0]} feature(s) a step.")
        parts[index] = np.broadcast_to(part[:, None], (len(part), *shape))
    return np.concatenate(parts)


def as_batch(sequences: Sequences, inputs: Inputs = None, any_width: bool = False) -> Batch:
    """`any_width` says that no model fixes the number of features, which would show what a table's rows are."""
    if isinstance(sequences, Batch) and inputs is None:
        return sequences
    only = sequences[0] if type(sequences) is list and len(sequences) == 1 else None
    if inputs is None and type(only) is np.ndarray and only.ndim and only.dtype.kind in "biuf":
        return Batch.of_one(only)  # One long sequence is not copied.
    shape: tuple[int, ...] = getattr(sequences, "shape", ())
    if any_width and len(shape) == 2 and shape[0] > 1:
        raise ValueError(
            f"expected a list of sequences, but an array of shape {shape} could be one sequence or many. "
            f"For one sequence of {shape[0]} steps, wrap it: [data]. "
            f"For {shape[0]} sequences of {shape[1]} step(s), pass list(data)."
        )
    return Batch(sequences, inputs)
