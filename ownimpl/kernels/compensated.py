"""Sums held as two floats, high + low, where low keeps what rounding took from high."""

import numpy as np

from ownimpl.arrays import Floats
from ownimpl.kernels.compiler import inlined, kernel


@inlined
def add(high: float, low: float, term: float) -> tuple[float, float]:
    """(high + low) + term, by Knuth's two-sum. A sum of -inf stays -inf."""
    total = high + term
    if total == -np.inf:
        return total, 0.0
    taken = total - high
    return total, low + ((high - (total - taken)) + (term - taken))


@kernel
def running_sums(terms: Floats) -> Floats:
    sums = np.empty(len(terms))
    high = low = 0.0
    for t in range(len(terms)):
        high, low = add(high, low, terms[t])
        sums[t] = high + low
    return sums
