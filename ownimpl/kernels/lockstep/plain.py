"""Forward and backward in plain probabilities, under the checks that `kernels.scaled` explains."""

import numpy as np

from ownimpl.arrays import Floats
from ownimpl.kernels.compiler import stage
from ownimpl.kernels.exponents import UNLIFT, lifted_exp
from ownimpl.kernels.lockstep.lanes import (
    SIDE,
    add_products,
    everywhere,
    get,
    local_row,
    put,
    put_all,
    row_in,
    square_of,
)
from ownimpl.kernels.lockstep.memory import FACTOR, NOTES, PEAK, SHRINK, TWOS, Block, Memory, copy_row
from ownimpl.kernels.lockstep.stretches import Bundle
from ownimpl.kernels.lockstep.strips import Strips, multiply
from ownimpl.kernels.lockstep.unrolling import unrolled
from ownimpl.kernels.scaled import HEADROOM, SAFE
from ownimpl.kernels.simd import item, minimum, multiply_add, total, where_greater

_BAND = 16


@unrolled
def forward(size: int, is_few: bool, given: tuple[Strips, float, bool], block: Block, memory: Memory) -> None:
    """`filtered` times a step's SHRINK is the filter. `zero` is what a predicted 0 counts as: see `Chain.edges`."""
    (onward, zero, in_logs), cells, factor = given, memory.cells, memory.state + 3 * memory.stride
    state, joints, shrink = row_in(cells, memory.state), local_row(0), get(cells, factor)
    moved = local_row(0) if is_few else state
    copy_row(state, moved, size * is_few)
    for s in range(block.steps):
        at, notes = s * memory.stride, memory.notes + s * NOTES
        filtered = row_in(cells, memory.filtered + at)
        peak, mass, least = get(cells, notes + PEAK), everywhere(0.0), everywhere(np.inf)
        for j in range(size):
            predicted = get(moved, j) * shrink
            least = minimum(where_greater(get(moved, j), 0.0, predicted, zero), least)
            density = get(cells, memory.densities + at + j)
            if in_logs:  # This work fills the wait for the step before.
                density = lifted_exp(density - peak)
                put(cells, memory.densities + at + j, density)
            put(joints if is_few else filtered, j, predicted * density)
            mass = multiply_add(predicted, density, mass)
        shrink = 1.0 / mass
        copy_row(joints, filtered, size * is_few)
        multiply(size, is_few, onward, joints if is_few else filtered, moved)
        least = minimum(least, mass * UNLIFT) if block.base + s else mass * UNLIFT
        put(cells, notes + PEAK, where_greater(least, SAFE, peak, np.nan))
        put(cells, notes + FACTOR, mass * UNLIFT)
        put(cells, notes + TWOS, everywhere(0.0))
        put(cells, notes + SHRINK, shrink)
    copy_row(moved, state, size * is_few)
    put(cells, factor, shrink)


@unrolled
def backward(size: int, is_few: bool, given: tuple[Strips, Bundle], block: Block, memory: Memory) -> None:
    """Fill `posteriors`. `densities` become posterior / predicted, and `filtered` the filter times HEADROOM."""
    (back, bundle), cells, correction = given, memory.cells, everywhere(1.0)
    gains, betas = local_row(0), local_row(0) if is_few else row_in(cells, memory.scratch)
    copy_row(row_in(cells, memory.densities + block.steps * memory.stride), gains, size * is_few)
    for s in range(block.steps - 1, max(bundle.since - block.base, 0) - 1, -1):
        at, shrink = s * memory.stride, get(cells, memory.notes + s * NOTES + SHRINK)
        densities = row_in(cells, memory.densities + at)
        multiply(size, is_few, back, gains if is_few else row_in(densities, memory.stride), betas)
        mass, following = everywhere(0.0), block.base + s + 1
        for j in range(size):
            beta = where_greater(bundle.end, following, get(betas, j) * correction, 1.0)
            joint = get(cells, memory.filtered + at + j)
            posterior, density = joint * beta * shrink, where_greater(joint, 0.0, get(densities, j), 0.0)
            put(cells, memory.posteriors + at + j, minimum(posterior, 1.0))
            put(gains if is_few else densities, j, density * beta * shrink)
            put(cells, memory.filtered + at + j, joint * (shrink * HEADROOM))
            mass = mass + posterior
        copy_row(gains, densities, size * is_few)
        correction = 2.0 - mass  # That is 1 / mass, which is 1 but for the rounding that would otherwise add up.


@stage
def count_moves(chain: Floats, since: int, block: Block, memory: Memory, counts: Floats) -> None:
    """Add the expected moves out of the block's steps to `counts`, which is laid out as `Chain.table` is."""
    cells, size, stride = memory.cells, memory.size, memory.stride
    tiles = -(-size // SIDE)
    for turn in range(-(-size // _BAND) * tiles):  # A band of columns stays in cache while the rows pass.
        first, band = turn % tiles * SIDE, turn // tiles * _BAND
        for second in range(band, min(band + _BAND, size), SIDE):
            weight = 0.0
            for i in range(first, min(first + SIDE, size)):
                for j in range(second, min(second + SIDE, size)):
                    weight += item(chain, (1 + i) * size + j)
            if weight == 0:
                continue
            sums = square_of(everywhere(0.0))
            for at in range(since * stride, block.steps * stride, stride):
                sums = add_products(sums, cells, memory.filtered + at + first, memory.densities + at + stride + second)
            put_all(cells, memory.scratch, sums)
            for i in range(first, min(first + SIDE, size)):
                for j in range(second, min(second + SIDE, size)):
                    uses = total(get(cells, memory.scratch + (i - first) * SIDE + j - second))
                    counts[1 + i, j] += uses * chain[1 + i, j] * (1 / HEADROOM)
