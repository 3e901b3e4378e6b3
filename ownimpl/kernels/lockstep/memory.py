"""The working memory of a sweep: one array, in which each table has a row of vectors for each step of a block."""

from typing import NamedTuple

import numpy as np

from ownimpl.arrays import Floats, Ints
from ownimpl.kernels.compiler import builder, inlined
from ownimpl.kernels.lockstep.lanes import TILE, WIDTH, Row, get, put, row_in

# What is kept of each step. Its likelihood is exp(PEAK) * FACTOR * 2^TWOS, and PEAK is NaN if a check has failed.
PEAK, FACTOR, TWOS, SHRINK = range(4)
NOTES = 4


class Block(NamedTuple):
    """The steps from `base` on that the tables hold now."""

    base: int
    steps: int


class Memory(NamedTuple):
    """The fields after `stride` say where in `cells` each part begins."""

    cells: Floats
    places: Ints
    size: int
    stride: int
    densities: int
    filtered: int
    posteriors: int
    values: int
    residuals: int
    notes: int
    state: int
    """What the forward pass carries to the next step: a row, a row of exponents, and a factor."""
    scratch: int
    carried: int
    checkpoints: int


@builder
def allocated(size: int, features: int, steps: int, blocks: int) -> Memory:
    # An odd stride keeps a state's column from falling into a few lines of the cache.
    stride = -(-size // 4) * 4 + 1
    table, row = (steps + 2) * stride, stride + TILE
    values = 3 * table
    residuals = values + steps * features
    notes = residuals + features
    state = notes + steps * NOTES
    scratch = state + 4 * row
    carried = scratch + row + TILE * TILE
    checkpoints = carried + 2 * row
    memory = np.empty((checkpoints + blocks * (3 * stride + 1) + 1) * WIDTH)
    cells = memory[-np.int64(memory.ctypes.data) % 64 // 8 :]
    places = np.empty(WIDTH, np.int64)
    return Memory(
        cells, places, size, stride, 0, table, 2 * table, values, residuals, notes, state, scratch, carried, checkpoints
    )


@inlined
def copy(cells: Floats, source: int, target: int, count: int) -> None:
    copy_row(row_in(cells, source), row_in(cells, target), count)


@inlined
def copy_row(source: Row, target: Row, count: int) -> None:
    for n in range(count):
        put(target, n, get(source, n))


@inlined
def cell(memory: Memory, table: int, step: int, state: int, lane: int) -> int:
    """The flat position of one number."""
    return (table + step * memory.stride + state) * WIDTH + lane
