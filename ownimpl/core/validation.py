"""Checks on parameters and options. Each error names the value, the place and the rule."""

import math
from collections.abc import Collection, Iterable, Mapping, Set
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from ownimpl.arrays import Bools, Floats, read_only
from ownimpl.kernels.tables import BELOW_ZERO, are_distributions, is_within

# Loose enough for probabilities that were stored as float32. They are used as given, never renormalised.
SUM_TOLERANCE = 1e-6


def _copied(name: str, value: ArrayLike, shape: tuple[int | str, ...] | None) -> Floats:
    try:
        given = np.asarray(value)
        if given.dtype.kind not in "biufO" or (hasattr(value, "_mask") and np.ma.is_masked(value)):
            raise TypeError
        array = given.astype(np.float64, "C")
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"{name} must be a rectangular array of real numbers, not {value!r:.80}.") from None
    if shape is not None and not _fits(array.shape, shape):
        raise ValueError(f"{name} has shape {array.shape}, but must have shape ({', '.join(map(str, shape))}).")
    return read_only(array)


def numbers(name: str, value: ArrayLike, shape: tuple[int | str, ...] | None = None) -> Floats:
    """A finite, read-only copy. A string in `shape` names an axis of any positive size."""
    array = _copied(name, value, shape)
    if not is_within(array.ravel(), -math.inf):
        require(name, array, np.isfinite(array), "finite")
    return array


def _fits(actual: tuple[int, ...], wanted: tuple[int | str, ...]) -> bool:
    if len(actual) != len(wanted):
        return False
    for size, want in zip(actual, wanted):  # noqa: B905, SIM110 - these would double the time of a tiny call's check
        if size != want and not (size and isinstance(want, str)):
            return False
    return True


def require(name: str, array: Floats, holds: Bools, rule: str) -> None:
    if not holds.all():
        index = tuple(np.argwhere(~holds)[0])
        raise ValueError(f"{name}{_subscript(index)} is {array[index]}, but must be {rule}.")


def _subscript(index: Iterable[int]) -> str:
    return "".join(f"[{position}]" for position in index)


def _above(bound: float, rule: str, name: str, value: ArrayLike, shape: tuple[int | str, ...] | None) -> Floats:
    array = _copied(name, value, shape)
    if not is_within(array.ravel(), bound):
        require(name, numbers(name, array), array > bound, rule)
    return array


def non_negative(name: str, value: ArrayLike, shape: tuple[int | str, ...] | None = None) -> Floats:
    return _above(BELOW_ZERO, "0 or more; it cannot be negative", name, value, shape)


def positive(name: str, value: ArrayLike, shape: tuple[int | str, ...] | None = None) -> Floats:
    return _above(0.0, "positive", name, value, shape)


def distributions(name: str, value: ArrayLike, shape: tuple[int | str, ...]) -> Floats:
    """Probabilities that sum to 1 along the last axis."""
    array = _copied(name, value, shape)
    if not are_distributions(array.ravel(), array.shape[-1], SUM_TOLERANCE):
        require_unit_sums(name, non_negative(name, array))
    return array


def require_unit_sums(name: str, array: Floats) -> None:
    if array.size and are_distributions(array.ravel(), array.shape[-1], SUM_TOLERANCE):
        return
    sums = array.sum(axis=-1)
    wrong = np.abs(sums - 1) > SUM_TOLERANCE
    if not wrong.any():
        return
    index = tuple(np.argwhere(wrong)[0])
    row = f" row {', '.join(map(str, index))}" if index else ""
    message = f"{name}{row} sums to {sums[index]:.10g}, not 1."
    if array.ndim == 2 and (np.abs(array.sum(axis=0) - 1) <= SUM_TOLERANCE).all():
        message += "\nThe columns do sum to 1: is the matrix transposed? Each row belongs to one current state."
    raise ValueError(message)


def whole_number(name: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} is {value!r}, but must be an integer of at least {least}.")
    return int(value)


def amount(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise ValueError(f"{name} is {value!r}, but must be a finite number, 0 or more.")
    return float(value)


def is_ordered(value: object) -> bool:
    """Whether this can be read as a list. A set has no order, and a string is one label."""
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, list) or (
        isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping | Set)
    )


def labels(name: str, value: Iterable[str] | None, count: int) -> tuple[str, ...] | None:
    if value is None:
        return None
    if not is_ordered(value):
        raise ValueError(f"{name} is {value!r:.60}, but must be a list of strings, in order.")
    given = tuple(value)
    if len(given) != count:
        raise ValueError(f"{name} has {len(given)} labels, but the model has {count} {name}.")
    seen = set()
    for index, label in enumerate(given):
        if not isinstance(label, str):
            raise ValueError(f"{name}[{index}] is {label!r}, but a label must be a string: integers are indices.")
        if label in seen:
            raise ValueError(f"{name}[{index}] is {label!r} again, but labels must be distinct.")
        seen.add(label)
    return tuple(map(str, given))


def require_keys(name: str, fields: object, required: Collection[str], optional: Collection[str] = ()) -> None:
    if not isinstance(fields, Mapping):
        raise ValueError(f"{name} must be an object with the keys {', '.join(required)}, not {fields!r:.80}.")
    for key in fields:
        if key not in required and key not in optional:
            raise ValueError(f"{name} has the unknown key {key!r}. Its keys are {', '.join([*required, *optional])}.")
    for key in required:
        if key not in fields:
            raise ValueError(f"{name} lacks the key {key!r}.")
