"""Filling a block's densities: from symbols, from Gaussians, or from a table that any family has made."""

import math

import numpy as np

from ownimpl.arrays import Floats, Ints
from ownimpl.kernels.compiler import inlined, stage
from ownimpl.kernels.emissions import ROUNDING
from ownimpl.kernels.exponents import LIFTED
from ownimpl.kernels.lockstep.lanes import TILE, WIDTH, confine, everywhere, gather, get, look_up, places_at, put
from ownimpl.kernels.lockstep.memory import NOTES, PEAK, Block, Memory, cell
from ownimpl.kernels.lockstep.stretches import BEGIN, CLOSES, END, Bundle, field, row_at
from ownimpl.kernels.normals import CENTRE, FACTORS, INVERSE_SCALE, LOG_VOLUME
from ownimpl.kernels.simd import item, largest, maximum, minimum, multiply_add, where_greater

Symbols = tuple[Floats, Floats]
"""The data as a column of integers, viewed as floats so that they move as other rows do; and a (K, M) table of
probabilities or of their logs.
"""
Normals = tuple[Floats, Floats, Floats]
"""The data; the Gaussians as `normals.lay_out` leaves them; and a layout with the centres to take moments about."""


@stage
def read_rows(
    rows: Floats, origin: int, stretches: Ints, bundle: Bundle, block: Block, memory: Memory, out: int, stride: int
) -> None:
    """A stretch that has ended reads its last row again."""
    width, places = rows.shape[1], memory.places
    first = 0
    while first < block.steps:
        for lane in range(WIDTH):
            places[lane] = (row_at(stretches, bundle, lane, block.base + first) - origin) * width
        starts, steps = places_at(places, 0), max(min(bundle.shortest - block.base, block.steps) - first, 1)
        for s in range(steps):
            for column in range(width):
                put(memory.cells, out + (first + s) * stride + column, gather(rows, s * width + column, starts))
        first += steps


@stage
def score_symbols(table: Floats, in_logs: bool, block: Block, memory: Memory) -> None:
    """Probabilities are lifted, as `lifted_exp` would leave them. A step whose symbol is not in the table fails."""
    cells, alphabet, lift = memory.cells, table.shape[1], 1.0 if in_logs else LIFTED
    for s in range(block.steps):
        put(cells, memory.notes + s * NOTES + PEAK, confine(cells, memory.values + s, alphabet))
    if alphabet <= TILE:  # Then a state's whole row fits in a register.
        for k in range(memory.size):
            for symbol in range(alphabet):
                cells[memory.scratch * WIDTH + symbol] = table[k, symbol] * lift
            row = get(cells, memory.scratch)
            for s in range(block.steps):
                put(cells, memory.densities + s * memory.stride + k, look_up(row, get(cells, memory.values + s)))
        return
    for s in range(block.steps):
        symbols, at = places_at(cells, (memory.values + s) * WIDTH), memory.densities + s * memory.stride
        for k in range(memory.size):
            put(cells, at + k, gather(table, k * alphabet, symbols) * lift)


@inlined
def _score_normals(features: int, width: int, layout: Floats, block: Block, memory: Memory) -> None:
    cells = memory.cells
    for s in range(block.steps):
        for k in range(memory.size):
            squares = everywhere(item(layout, k * features * width + LOG_VOLUME))
            for d in range(features):
                at = (k * features + d) * width
                score = get(cells, memory.values + s * features + d) - item(layout, at + CENTRE)
                for e in range(d if width > FACTORS else 0):
                    score = multiply_add(item(layout, at + FACTORS + e), get(cells, memory.residuals + e), score)
                score = score * item(layout, at + INVERSE_SCALE)
                if width > FACTORS:
                    put(cells, memory.residuals + d, score)
                squares = multiply_add(score, score, squares)
            # An overflow may have left inf - inf.
            put(cells, memory.densities + s * memory.stride + k, maximum(squares * -0.5, -np.inf))


@stage
def score_normals(layout: Floats, block: Block, memory: Memory) -> None:
    """The log densities of the `values`. The usual shapes are spelt out, so that the compiler drops their loops."""
    if layout.shape[1] == 1:
        _score_normals(1, FACTORS, layout, block, memory)
    elif layout.shape[2] == FACTORS:
        _score_normals(layout.shape[1], FACTORS, layout, block, memory)
    else:
        _score_normals(layout.shape[1], layout.shape[2], layout, block, memory)


@stage
def weigh_ends(ends: Floats, stretches: Ints, bundle: Bundle, block: Block, memory: Memory, in_logs: bool) -> None:
    """The end is one more factor in a sequence's last densities."""
    for lane in range(WIDTH):
        end = field(stretches, END, bundle.at + lane)
        s = end - 1 - field(stretches, BEGIN, bundle.at + lane) - block.base
        if end == field(stretches, CLOSES, bundle.at + lane) and 0 <= s < block.steps:
            for k in range(memory.size):
                at, weight = cell(memory, memory.densities, s, k, lane), ends[k]
                if in_logs:
                    memory.cells[at] += weight
                    continue
                if memory.cells[at] > 0 and weight > 0 and memory.cells[at] * weight < 1e-220:
                    memory.cells[(memory.notes + s * NOTES + PEAK) * WIDTH + lane] = math.nan
                memory.cells[at] *= weight


@stage
def note_peaks(block: Block, memory: Memory, limit: float, is_strict: bool, may_have_failed: bool) -> None:
    """Each step's best log density. An outlier fails if another state is close to it or, if `is_strict`, always."""
    cells = memory.cells
    for s in range(block.steps):
        at, best = memory.densities + s * memory.stride, everywhere(-np.inf)
        for k in range(memory.size):
            best = maximum(get(cells, at + k), best)
        size = maximum(best, 0.0 - best)
        if largest(size) > limit:
            first = second = everywhere(-1e307)  # Anything lower may have overflowed.
            for k in range(memory.size):
                density = get(cells, at + k)
                first, second = maximum(density, first), maximum(minimum(density, first), second)
            lead = everywhere(0.0) if is_strict else first - second
            best = where_greater(
                size, limit, where_greater(lead, multiply_add(size, ROUNDING, limit), best, np.nan), best
            )
        peak = memory.notes + s * NOTES + PEAK
        put(cells, peak, best + get(cells, peak) if may_have_failed else best)
