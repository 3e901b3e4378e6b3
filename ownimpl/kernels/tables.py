"""Small jobs on whole tables, each of which would take numpy several calls."""

import math

import numpy as np

from ownimpl.arrays import Floats, Ints
from ownimpl.kernels.compiler import loop_kernel
from ownimpl.kernels.simd import LANES, item, load, set_item, splat, total

BELOW_ZERO = -math.ulp(0.0)
_SMALLEST_NORMAL = float(np.finfo(np.float64).tiny)


@loop_kernel
def is_within(values: Floats, above: float) -> bool:
    """Whether all of a flat array is finite, and greater than `above`."""
    is_sound = True
    for n in range(len(values)):
        is_sound &= (above < item(values, n)) & (item(values, n) < np.inf)
    return is_sound


@loop_kernel
def are_distributions(values: Floats, length: int, tolerance: float) -> bool:
    """Whether each run of `length` entries is of probabilities that sum to 1."""
    is_sound = is_within(values, BELOW_ZERO)
    for first in range(0, len(values), length):
        sums, whole = splat(0.0), first + length // LANES * LANES
        for n in range(first, whole, LANES):
            sums = sums + load(values, n)
        mass = total(sums)
        for n in range(whole, first + length):
            mass += item(values, n)
        is_sound &= abs(mass - 1) <= tolerance
    return is_sound


@loop_kernel
def are_indices(values: Ints, least: int, stop: int) -> bool:
    """Whether all are from `least` up to `stop`."""
    signs = 0
    for n in range(len(values)):
        signs |= (item(values, n) - least) | (stop - 1 - item(values, n))
    return signs >= 0


@loop_kernel
def take_logs(table: Floats) -> None:
    for n in range(table.size):
        set_item(table, n, math.log(item(table, n)))


@loop_kernel
def normalise_rows(counts: Floats, old: Floats) -> None:
    """In place. A row with no count takes its old values."""
    width = counts.shape[1]
    for first in range(0, counts.size, width):
        mass = 0.0
        for n in range(first, first + width):
            mass += item(counts, n)
        for n in range(first, first + width):
            set_item(counts, n, item(counts, n) / mass if mass >= _SMALLEST_NORMAL else item(old, n))


@loop_kernel
def normalise_chain(counts: Floats, old: Floats, has_end: bool) -> None:
    """The same for a `Chain.table`, where each state's end shares the mass of its row."""
    size = counts.shape[1]
    for row in range(size + 1):
        mass = counts[-1, row - 1] if row and has_end else 0.0
        for j in range(size):
            mass += counts[row, j]
        is_counted = mass >= _SMALLEST_NORMAL
        for j in range(size):
            counts[row, j] = counts[row, j] / mass if is_counted else old[row, j]
        if row:
            counts[-1, row - 1] = counts[-1, row - 1] / mass if is_counted and has_end else old[-1, row - 1]
