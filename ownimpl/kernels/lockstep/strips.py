"""A matrix in strips of columns, without each strip's empty rows, so that a sparse chain costs little."""

from typing import NamedTuple

import numpy as np

from ownimpl.arrays import Floats, Ints
from ownimpl.kernels.compiler import builder, inlined
from ownimpl.kernels.lockstep.lanes import FEW, TILE, Row, add_multiples, everywhere, get, put, put_all, row_of
from ownimpl.kernels.simd import item, multiply_add


class Strips(NamedTuple):
    """Strip s holds the rows `sources[bounds[s]:bounds[s + 1]]`, whose entries follow one another.

    With FEW states, no row is left out.
    """

    bounds: Ints
    sources: Ints
    entries: Floats


@builder
def strips_of(chain: Floats, width: int, transposed: bool, nothing: float) -> Strips:
    """Of the moves in `Chain.table`. `nothing` is the entry that can be skipped: 0, or -inf for logs."""
    size = chain.shape[1]
    count = -(-size // width)
    bounds, sources, entries = (
        np.empty(count + 1, np.int64),
        np.empty(count * size, np.int64),
        np.empty(count * size * width),
    )
    down, across = (1, size) if transposed else (size, 1)
    kept = bounds[0] = 0
    for strip in range(count):
        for i in range(size):
            is_present = False
            for column in range(width):
                j = strip * width + column
                entry = item(chain, size + i * down + j * across) if j < size else nothing
                entries[kept * width + column], is_present = entry, is_present | (entry != nothing)
            sources[kept] = i
            kept += is_present | (size <= FEW)
        bounds[strip + 1] = kept
    return Strips(bounds, sources, entries)


@inlined
def multiply(size: int, is_few: bool, strips: Strips, row: Row, out: Row) -> None:
    """out = row @ a matrix in strips of TILE. Unless the states are few, it fills whole tiles."""
    if is_few:
        for j in range(size):
            mass = get(row, 0) * item(strips.entries, j)
            for i in range(1, size):
                mass = multiply_add(get(row, i), item(strips.entries, i * TILE + j), mass)
            put(out, j, mass)
        return
    for strip in range(len(strips.bounds) - 1):
        sums = row_of(everywhere(0.0))
        for k in range(item(strips.bounds, strip), item(strips.bounds, strip + 1)):
            sums = add_multiples(sums, get(row, item(strips.sources, k)), strips.entries, k * TILE)
        put_all(out, strip * TILE, sums)
