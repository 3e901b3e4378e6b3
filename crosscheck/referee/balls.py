"""Into ball arithmetic, and back out to floats."""

from collections.abc import Callable
from typing import Any

import numpy as np
from flint import arb
from numpy.typing import NDArray

Row = list[arb]
Table = list[Row]
Balls = NDArray[np.object_]
Number = Callable[[Any], arb]

ZERO, ONE = arb(0), arb(1)
PROVEN_BITS = 64
BELOW_EVERY_FLOAT = arb(2) ** -1080


class Imprecise(ArithmeticError):
    """A ball is too wide to stand for one float."""


def balls(values: Any, number: Number = arb) -> Balls:
    return np.asarray(np.frompyfunc(number, 1, 1)(np.array(values, dtype=object)), dtype=object)


def total(terms: Any) -> arb:
    return sum(terms, ZERO)


def log(x: arb) -> arb:
    return arb("-inf") if x.is_zero() else x.log()


def power(base: arb, exponent: arb) -> arb:
    """With 0 ** 0 = 1, as densities need it."""
    if base.is_zero():
        return ONE if exponent.is_zero() else ZERO
    return base**exponent


def normalised(row: Row) -> Row:
    whole = total(row)
    return [entry / whole for entry in row]


def to_float(ball: Any) -> float:
    if not isinstance(ball, arb):
        return float(ball)
    if ball.rel_accuracy_bits() < PROVEN_BITS and not (ball.is_exact() or abs(ball) < BELOW_EVERY_FLOAT):
        raise Imprecise
    if ball.is_nan():
        raise Imprecise
    return float(ball)


def to_floats(answer: Any) -> Any:
    """A ball becomes a float and a table an array, inside any dicts and tuples."""
    if isinstance(answer, dict):
        return {name: to_floats(value) for name, value in answer.items()}
    if isinstance(answer, tuple):
        return tuple(map(to_floats, answer))
    if isinstance(answer, list | np.ndarray):
        table = np.array(answer, dtype=object)
        return np.array([to_float(ball) for ball in table.flat]).reshape(table.shape)
    return to_float(answer) if isinstance(answer, arb) else answer
