"""Rows whose length is not a multiple of the lanes, and the bounds of sequences within a block."""

from ownimpl.arrays import Bools, Floats, Ints
from ownimpl.kernels.compiler import inlined
from ownimpl.kernels.simd import LANES, Lanes, item, lane, load, pack, set_item, store

# The arguments that the passes share. They are plain tuples, which numba takes far more quickly than named ones.

Block = tuple[Floats, Ints, int, int]
"""(table, rows, begin, stop): step t, from `begin` to `stop`, has the densities `table[row_of(rows, t - begin)]`."""
Progress = tuple[Ints, Floats, Bools, Floats, Floats]
"""(offsets, totals, needs_logs, row, next_row): what a pass over some sequences carries from block to block.

`totals` holds each one's score so far, and `needs_logs` marks those that `log_space` must do again. The two rows are
working space.
"""


@inlined
def load_some(array: Floats, at: int, available: int, filler: float) -> Lanes:
    if available >= LANES:
        return load(array, at)
    second = item(array, at + 1) if available > 1 else filler
    third = item(array, at + 2) if available > 2 else filler
    return pack(item(array, at), second, third, filler)


@inlined
def store_some(array: Floats, at: int, available: int, lanes: Lanes) -> None:
    if available >= LANES:
        store(array, at, lanes)
        return
    set_item(array, at, lane(lanes, 0))
    if available > 1:
        set_item(array, at + 1, lane(lanes, 1))
    if available > 2:
        set_item(array, at + 2, lane(lanes, 2))


@inlined
def row_of(rows: Ints, step: int, table_length: int) -> int:
    """Which row of a table of densities serves a step: see `Densities`."""
    if len(rows) == 0:
        return step
    row: int = rows[step]
    return row if row >= 0 else table_length - 1


@inlined
def sequence_at(offsets: Ints, step: int) -> int:
    n = 0
    while offsets[n + 1] <= step:
        n += 1
    return n
