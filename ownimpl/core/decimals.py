"""Log densities with every digit down to 1e-20, however large they are: arrays of `Decimal`.

At 1e9 standard deviations a log density is -5e17, and rounding it to a float costs 64 nats. That erases the odds
between any two paths that pay about the same for the outlier.
"""

import decimal
from collections.abc import Callable
from contextlib import AbstractContextManager
from decimal import Decimal
from functools import lru_cache

import numpy as np

from ownimpl.arrays import Decimals, Floats, Logs

_SPARE_DIGITS = 55  # 20 after the point, 28 that a nearly singular covariance can cost, and some for long sums.
_CHUNK_CELLS = 1 << 16


def precision(digits: int = decimal.MAX_PREC) -> AbstractContextManager[decimal.Context]:
    """Arithmetic that is silent at infinities, whatever the caller's context. By default sums are exact."""
    context = decimal.Context(digits, decimal.ROUND_HALF_EVEN, decimal.MIN_EMIN, decimal.MAX_EMAX, clamp=0, traps=[])
    return decimal.localcontext(context)


def decimals(values: Logs) -> Decimals:
    return values if values.dtype == object else np.asarray(np.frompyfunc(Decimal.from_float, 1, 1)(values), object)


def floats(values: Logs) -> Floats:
    if values.dtype != object:
        return values
    with np.errstate(over="ignore"):
        return values.astype(np.float64, order="C")


def like(table: Logs, values: Floats) -> Logs:
    """`values` as the kind of number that `table` holds."""
    return decimals(values) if table.dtype == object else values


@lru_cache(maxsize=1 << 14)
def _ln(value: Decimal, digits: int) -> Decimal:
    with precision(digits):
        return value.ln()


def ln(values: Decimals) -> Decimals:
    return np.asarray(np.frompyfunc(_ln, 2, 1)(values, decimal.getcontext().prec), object)


def x_ln_y(x: Decimals, y: Decimals) -> Decimals:
    """x log y, which is 0 where x is."""
    return np.where(x == 0, x, x * ln(y))


def _versine(angle: Decimal) -> Decimal:
    halvings = max(int(3.33 * (angle.adjusted() + 4)), 0)
    square = (angle / 2**halvings) ** 2
    total, term, power = Decimal(0), square / 2, 2
    while total + term != total:
        total, term, power = total + term, -term * square / ((power + 1) * (power + 2)), power + 2
    for _ in range(halvings):
        total = 2 * total * (2 - total)
    return total


def versine(angles: Decimals) -> Decimals:
    """1 - cos. Each angle is halved until the series is short, which needs no value of pi."""
    return np.asarray(np.frompyfunc(_versine, 1, 1)(angles), object)


def evaluate(formula: Callable[[Floats], Decimals], values: Floats, size: int, *parameters: Floats) -> Decimals:
    """(T, size): a formula of the rows of `values`, each with the digits that it needs.

    No term of the formula may exceed the square of a value or parameter, divided by a parameter.
    """
    sizes = np.abs(np.concatenate([[1.0], *map(np.ravel, parameters)]))
    largest = np.fmax.reduce(np.abs(values), axis=1, initial=sizes.max())
    needed = _SPARE_DIGITS + 2 * np.log10(largest) - np.log10(sizes[sizes > 0].min())
    digits = np.ceil(needed / 19).astype(np.int64) * 19  # A machine word holds 19.
    table, chunk = np.empty((len(values), size), dtype=object), max(_CHUNK_CELLS // (size * values.shape[1]), 1)
    for count in set(digits.tolist()):
        rows = np.flatnonzero(digits == count)
        with precision(count):
            for first in range(0, len(rows), chunk):
                table[rows[first : first + chunk]] = formula(values[rows[first : first + chunk]])
    return table
