"""What is taken from a block: scores, rows for the caller, and statistics. Margins count for nothing."""

import math

import numpy as np

from ownimpl.arrays import Floats, Ints, Values
from ownimpl.kernels.compiler import inlined, stage
from ownimpl.kernels.exponents import LN2, split
from ownimpl.kernels.lockstep.lanes import TILE, WIDTH, add_by_integer, everywhere, get, places_at, put, put_all, row_of
from ownimpl.kernels.lockstep.memory import FACTOR, NOTES, PEAK, TWOS, Block, Memory, cell
from ownimpl.kernels.lockstep.stretches import BEGIN, CLOSES, FIRST, OPENS, SEQUENCE, STOP, Bundle, field, own
from ownimpl.kernels.normals import CENTRE, FIRST_MOMENT, MASS, SECOND_MOMENTS
from ownimpl.kernels.simd import Lanes, item, lane, largest, multiply_add, set_item, smallest, total, where_greater

Tally = tuple[Lanes, Lanes, Lanes, Lanes]
"""(high, low, product, twos): each stretch's score is high + low + log(product * 2^twos), or NaN if a step failed."""

_RUN = 128  # Short runs of steps stay in cache, and summing in two stages keeps digits.


@inlined
def nothing_yet() -> Tally:
    return everywhere(0.0), everywhere(0.0), everywhere(1.0), everywhere(0.0)


@stage
def tallied(tally: Tally, bundle: Bundle, block: Block, memory: Memory) -> Tally:
    high, low, product, twos = tally
    for s in range(block.steps):
        step, notes = block.base + s, memory.notes + s * NOTES
        peak = get(memory.cells, notes + PEAK)
        term = own(bundle, step, peak, 0.0) + where_greater(bundle.end, step, peak * 0.0, 0.0)
        summed = high + term
        taken = summed - high
        high, low = summed, low + ((high - (summed - taken)) + (term - taken))
        product, more = split(product * own(bundle, step, get(memory.cells, notes + FACTOR), 1.0))
        twos = twos + (more + own(bundle, step, get(memory.cells, notes + TWOS), 0.0))
    return high, low, product, twos


@inlined
def has_failed(tally: Tally) -> bool:
    return bool(total(tally[1] * 0.0) != 0)


@stage
def add_scores(tally: Tally, stretches: Ints, bundle: Bundle, scores: Floats) -> None:
    high, low, product, twos = tally
    for n in range(bundle.used):
        rest = lane(low, n) + math.log(lane(product, n))
        scores[field(stretches, SEQUENCE, bundle.at + n)] += lane(high, n) + lane(twos, n) * LN2 + rest


@stage
def weigh(table: int, ahead: int, is_weighted: bool, since: int, bundle: Bundle, block: Block, memory: Memory) -> None:
    """Clear a table's rows in the lanes that do not answer for the step `ahead` of them; and weigh the others."""
    first, stop = largest(bundle.first), smallest(bundle.stop)
    is_even = not is_weighted or largest(bundle.weight) == smallest(bundle.weight) == 1
    for s in range(since, block.steps):
        if is_even and first <= block.base + s + ahead < stop:
            continue
        weight = own(bundle, block.base + s + ahead, bundle.weight if is_weighted else everywhere(1.0), 0.0)
        for at in range(table + s * memory.stride, table + s * memory.stride + memory.size):
            put(memory.cells, at, where_greater(weight, 0.0, get(memory.cells, at) * weight, 0.0))


@stage
def copy_out(
    table: int, width: int, stretches: Ints, bundle: Bundle, block: Block, memory: Memory, origin: int, out: Values
) -> None:
    """`out` is flat, and begins at row `origin`."""
    run, gap = 256 // width + 8, (memory.stride - width + 1) * WIDTH
    for base in range(0, block.steps, run):
        for n in range(bundle.used):
            row = field(stretches, BEGIN, bundle.at + n) + block.base
            first, stop = field(stretches, FIRST, bundle.at + n) - row, field(stretches, STOP, bundle.at + n) - row
            first, stop = max(first, base), min(stop, base + run, block.steps)
            at, column = cell(memory, table, first, 0, n), 0
            for place in range((row + first - origin) * width, (row + stop - origin) * width):
                out[np.uint64(place)], column = item(memory.cells, at), column + 1
                at, column = (at + gap, 0) if column == width else (at + WIDTH, column)


@stage
def count_ends(stretches: Ints, bundle: Bundle, block: Block, memory: Memory, counts: Floats) -> None:
    """Add each sequence's first and last posteriors to the first and last rows of `counts`."""
    for turn in range(2 * bundle.used):
        index, is_last = bundle.at + turn // 2, turn % 2
        row = field(stretches, CLOSES, index) - 1 if is_last else field(stretches, OPENS, index)
        s = row - field(stretches, BEGIN, index) - block.base
        if field(stretches, FIRST, index) <= row < field(stretches, STOP, index) and 0 <= s < block.steps:
            for k in range(memory.size):
                counts[-is_last, k] += item(memory.cells, cell(memory, memory.posteriors, s, k, turn // 2))


@stage
def count_symbols(since: int, block: Block, memory: Memory, counts: Floats) -> None:
    """`counts` is (K, M)."""
    if counts.shape[1] <= TILE:  # Then a state's counts fit in registers.
        for k in range(memory.size):
            sums = row_of(everywhere(0.0))
            for s in range(since, block.steps):
                posterior = get(memory.cells, memory.posteriors + s * memory.stride + k)
                sums = add_by_integer(sums, get(memory.cells, memory.values + s), posterior)
            put_all(memory.cells, memory.scratch, sums)
            for symbol in range(counts.shape[1]):
                counts[k, symbol] += total(get(memory.cells, memory.scratch + symbol))
        return
    for s in range(since, block.steps):
        symbols = places_at(memory.cells, (memory.values + s) * WIDTH)
        for k in range(memory.size):
            at = cell(memory, memory.posteriors, s, k, 0)
            for n in range(WIDTH):
                place = k * counts.shape[1] + symbols[n]
                set_item(counts, place, item(counts, place) + item(memory.cells, at + n))


@inlined
def _with_step(sums: tuple[Lanes, Lanes, Lanes], weight: Lanes, one: Lanes, other: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    return sums[0] + weight, multiply_add(weight, one, sums[1]), multiply_add(weight * one, other, sums[2])


@stage
def sum_moments(centres: Floats, since: int, block: Block, memory: Memory, sums: Floats) -> None:
    """Add the weighted moments about the `centres` of a layout to `sums`. `kernels.normals` describes both."""
    cells, features, is_full = memory.cells, sums.shape[1], sums.shape[2] > SECOND_MOMENTS + 1
    for base in range(since, block.steps, _RUN):
        for d in range(features):
            for e in range(0 if is_full else d, d + 1):
                for k in range(0, memory.size, 2):  # Two states at a time, to halve the wait for each sum.
                    j = min(k + 1, memory.size - 1)
                    k_d, k_e, j_d, j_e = (
                        centres[k, d, CENTRE],
                        centres[k, e, CENTRE],
                        centres[j, d, CENTRE],
                        centres[j, e, CENTRE],
                    )
                    of_k = of_j = everywhere(0.0), everywhere(0.0), everywhere(0.0)
                    for s in range(base, min(base + _RUN, block.steps)):
                        at, row = memory.posteriors + s * memory.stride, memory.values + s * features
                        one, other = get(cells, row + d), get(cells, row + e)
                        of_k = _with_step(of_k, get(cells, at + k), one - k_d, other - k_e)
                        of_j = _with_step(of_j, get(cells, at + j), one - j_d, other - j_e)
                    for state in range(k, j + 1):
                        mass, first, second = of_k if state == k else of_j
                        sums[state, d, SECOND_MOMENTS + e * is_full] += total(second)
                        if e == d:
                            sums[state, d, MASS] += total(mass)
                            sums[state, d, FIRST_MOMENT] += total(first)
