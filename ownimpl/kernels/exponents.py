"""The exponential of a vector, and numbers that are held as a mantissa and a power of two."""

import math

import numpy as np

from ownimpl.kernels.compiler import inlined
from ownimpl.kernels.simd import Lanes, as_exponent, exponent_field, mantissa, maximum, multiply_add, where_greater

FURTHEST_BEHIND = -1000.0
LIFT = 700
LIFTED, UNLIFT = 2.0**LIFT, 2.0**-LIFT
LN2 = math.log(2)
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10  # The first times a small integer is exact.
_ROUNDER = 1.5 * 2.0**52 + 1023  # Adding this leaves a whole number in the lowest bits, biased as an exponent is.
_TAYLOR = tuple((1 / math.factorial(n), 1 / math.factorial(n + 1)) for n in range(10, 0, -2))
_LAST_EVEN, _LAST_ODD = 1 / math.factorial(12), 1 / math.factorial(13)


@inlined
def _reduced_exp(x: Lanes, halvings: Lanes) -> Lanes:
    """exp(x) * 2^halvings, to the last digit or so, where that is near 1."""
    rest = multiply_add(halvings, _LN2_LOW, multiply_add(halvings, _LN2_HIGH, x))
    square, series = rest * rest, multiply_add(rest, _LAST_ODD, _LAST_EVEN)
    for even, odd in _TAYLOR:  # Two terms a round, to halve the wait for each result.
        series = multiply_add(series, square, multiply_add(rest, odd, even))
    return multiply_add(series, square, rest) + 1.0


@inlined
def lifted_exp(x: Lanes) -> Lanes:
    """exp(x) * 2^700 for x <= 0. A finite x below -1000 counts as -1000."""
    raised = maximum(x, FURTHEST_BEHIND)
    rounded = multiply_add(raised, 1 / LN2, _ROUNDER + LIFT)
    return where_greater(x, -np.inf, _reduced_exp(raised, (_ROUNDER + LIFT) - rounded) * as_exponent(rounded), 0.0)


@inlined
def split_exp(x: Lanes) -> tuple[Lanes, Lanes]:
    """exp(x) as a mantissa and an exponent, which is -inf for 0. A finite x below -1e15 counts as that."""
    raised = maximum(x, -1e15)
    halvings = _ROUNDER - multiply_add(raised, 1 / LN2, _ROUNDER)
    return _reduced_exp(raised, halvings), where_greater(x, -np.inf, 0.0 - halvings, -np.inf)


@inlined
def split(x: Lanes) -> tuple[Lanes, Lanes]:
    """A normal float, or 0, as a mantissa and an exponent."""
    return mantissa(x), where_greater(x, 0.0, exponent_field(x) - (2.0**52 + 1023), -np.inf)


@inlined
def two_to(exponent: Lanes) -> Lanes:
    """0 below the normal floats, and for NaN."""
    return as_exponent(maximum(exponent, -1023.0) + _ROUNDER)
