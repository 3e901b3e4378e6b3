"""Integers of any size, inside kernels: the whole parts of logs that are too large for a float to keep their fractions.

An array of them is (rows, K, digits), lowest digit first. Each digit is a float, and may be negative.
"""

import numpy as np

from ownimpl.arrays import Floats
from ownimpl.kernels.compiler import inlined

DIGIT_BYTES = 4
_BASE = 256.0**DIGIT_BYTES


@inlined
def difference(wholes: Floats, row: int, i: int, j: int) -> float:
    """wholes[row][i] - wholes[row][j]. It is exact below 2^53, and infinite beyond the largest float."""
    total = 0.0
    for place in range(wholes.shape[2] - 1, -1, -1):
        total = total * _BASE + (wholes[row, i, place] - wholes[row, j, place])
    return total


@inlined
def inherit(wholes: Floats, row: int, j: int, before: int, i: int, terms: Floats, step: int) -> None:
    """wholes[row][j] = wholes[before][i] + terms[step][j], where an i of -1 stands for 0."""
    carry = 0.0
    for place in range(wholes.shape[2]):
        digit = carry + (wholes[before, i, place] if i >= 0 else 0.0)
        digit += terms[step, j, place] if place < terms.shape[2] else 0.0
        carry = np.rint(digit / _BASE) if place + 1 < wholes.shape[2] else 0.0
        wholes[row, j, place] = digit - carry * _BASE
