"""A matrix laid out for multiplying a row by it: in strips of columns, without each strip's empty rows."""

import numpy as np

from ownimpl.arrays import Bools, Floats, Ints
from ownimpl.kernels.compiler import inlined
from ownimpl.kernels.simd import LANES, item, load, multiply_add, padded, set_item, splat, store, total

WIDE = 4 * LANES  # Four independent sums keep the multiplier busy.

Panels = tuple[Ints, Ints, Floats]
"""(bounds, sources, entries). Strips are WIDE columns while that many remain, then LANES.

Strip s holds the matrix rows `sources[bounds[s]:bounds[s + 1]]`, whose entries follow one another in `entries`.
"""


def aligned(*shape: int) -> Floats:
    """An uninitialised array that starts on a cache line, so that no group of lanes straddles two."""
    count = shape[0] * (shape[1] if len(shape) > 1 else 1)
    memory = np.empty(count + 7)
    skipped = -memory.ctypes.data % 64 // 8
    return memory[skipped : skipped + count].reshape(shape)


def pad(values: Floats, filler: float) -> Floats:
    """The last axis, extended to a multiple of the lanes."""
    result = np.full((*values.shape[:-1], padded(values.shape[-1])), filler)
    result[..., : values.shape[-1]] = values
    return result


def panels_of(matrix: Floats, nothing: float) -> Panels:
    """`nothing` is the entry that can be skipped: 0, or -inf for logs."""
    columns = pad(matrix, nothing)
    if len(matrix) <= LANES:  # The smallest matrices are stored whole, as LANES by LANES.
        return (np.array([0, LANES]), np.arange(LANES), pad(columns.T, nothing).T.flatten())
    present: Bools = columns != nothing
    sources, entries, first = [], [], 0
    while first < columns.shape[1]:
        stop = first + (WIDE if first + WIDE <= columns.shape[1] else LANES)
        sources.append(np.flatnonzero(present[:, first:stop].any(axis=1)))
        entries.append(columns[sources[-1], first:stop].ravel())
        first = stop
    packed = np.concatenate(entries, out=aligned(sum(map(len, entries))))
    return (np.cumsum([0, *map(len, sources)]), np.concatenate(sources), packed)


@inlined
def wide_strip(turn: int, width: int, step: int) -> int:
    """The order of the wide strips reverses each step, so that a large matrix's last strips are still in cache."""
    return width // WIDE - 1 - turn if step & 1 else turn


@inlined
def multiply(bounds: Ints, sources: Ints, entries: Floats, row: Floats, width: int, step: int, out: Floats) -> None:
    """out = row @ matrix"""
    if width == LANES:
        a = multiply_add(splat(item(row, 1)), load(entries, LANES), splat(item(row, 0)) * load(entries, 0))
        b = multiply_add(splat(item(row, 3)), load(entries, 3 * LANES), splat(item(row, 2)) * load(entries, 2 * LANES))
        store(out, 0, a + b)
        return
    wide = width // WIDE
    for turn in range(wide):
        strip = wide_strip(turn, width, step)
        a = b = c = d = splat(0.0)
        for k in range(bounds[strip], bounds[strip + 1]):
            factor = splat(item(row, sources[np.uint64(k)]))
            a = multiply_add(factor, load(entries, k * WIDE), a)
            b = multiply_add(factor, load(entries, k * WIDE + LANES), b)
            c = multiply_add(factor, load(entries, k * WIDE + 2 * LANES), c)
            d = multiply_add(factor, load(entries, k * WIDE + 3 * LANES), d)
        store(out, strip * WIDE, a)
        store(out, strip * WIDE + LANES, b)
        store(out, strip * WIDE + 2 * LANES, c)
        store(out, strip * WIDE + 3 * LANES, d)
    at = bounds[wide] * WIDE
    for strip in range(wide, len(bounds) - 1):
        a = splat(0.0)
        for k in range(bounds[strip], bounds[strip + 1]):
            a = multiply_add(splat(item(row, sources[np.uint64(k)])), load(entries, at), a)
            at += LANES
        store(out, wide * WIDE + (strip - wide) * LANES, a)


@inlined
def multiply_whole(stack: Floats, matrix: int, row: Floats, width: int, out: Floats) -> None:
    """out = row @ stack[matrix], where the stack is (matrices, K, width)."""
    size = stack.shape[1]
    for j in range(0, width, LANES):
        sums = splat(0.0)
        for i in range(size):
            sums = multiply_add(splat(item(row, i)), load(stack, (matrix * size + i) * width + j), sums)
        store(out, j, sums)


@inlined
def multiply_back(stack: Floats, matrix: int, column: Floats, width: int, out: Floats) -> None:
    """out = stack[matrix] @ column. The padding of `out` is left as it is."""
    size = stack.shape[1]
    for i in range(size):
        sums = splat(0.0)
        for j in range(0, width, LANES):
            sums = multiply_add(load(column, j), load(stack, (matrix * size + i) * width + j), sums)
        set_item(out, i, total(sums))
