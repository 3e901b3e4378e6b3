"""Forward and backward in plain probabilities, under the checks that `kernels.scaled` explains."""

import numpy as np

from ownimpl.arrays import Floats
from ownimpl.kernels.compiler import stage
from ownimpl.kernels.exponents import UNLIFT, lifted_exp
from ownimpl.kernels.lockstep.lanes import SIDE, add_products, everywhere, get, put, put_all, square_of
from ownimpl.kernels.lockstep.memory import FACTOR, NOTES, PEAK, SHRINK, TWOS, Block, Memory
from ownimpl.kernels.lockstep.stretches import Bundle
from ownimpl.kernels.lockstep.strips import Strips, multiply
from ownimpl.kernels.scaled import HEADROOM, SAFE
from ownimpl.kernels.simd import item, minimum, total, where_greater


@stage
def forward(onward: Strips, zero: float, in_logs: bool, block: Block, memory: Memory) -> None:
    """`filtered` times a step's SHRINK is the filter. `zero` is what a predicted 0 counts as: see `Chain.edges`."""
    cells, factor = memory.cells, memory.state + 3 * memory.stride
    shrink = get(cells, factor)
    for s in range(block.steps):
        at, notes = s * memory.stride, memory.notes + s * NOTES
        peak, mass, least = get(cells, notes + PEAK), everywhere(0.0), everywhere(np.inf)
        for j in range(memory.size):
            moved = get(cells, memory.state + j)
            predicted = moved * shrink
            least = minimum(where_greater(moved, 0.0, predicted, zero), least)
            density = get(cells, memory.densities + at + j)
            if in_logs:  # This work fills the wait for the step before.
                density = lifted_exp(density - peak)
                put(cells, memory.densities + at + j, density)
            joint = predicted * density
            put(cells, memory.filtered + at + j, joint)
            mass = mass + joint
        shrink = 1.0 / mass
        multiply(onward, cells, memory.filtered + at, memory.state)
        least = minimum(least, mass * UNLIFT) if block.base + s else mass * UNLIFT
        put(cells, notes + PEAK, where_greater(least, SAFE, peak, np.nan))
        put(cells, notes + FACTOR, mass * UNLIFT)
        put(cells, notes + TWOS, everywhere(0.0))
        put(cells, notes + SHRINK, shrink)
    put(cells, factor, shrink)


@stage
def backward(back: Strips, bundle: Bundle, block: Block, memory: Memory) -> None:
    """Fill `posteriors`. `densities` become posterior / predicted, and `filtered` the filter times HEADROOM."""
    cells, correction = memory.cells, everywhere(1.0)
    for s in range(block.steps - 1, max(bundle.since - block.base, 0) - 1, -1):
        at, shrink = s * memory.stride, get(cells, memory.notes + s * NOTES + SHRINK)
        multiply(back, cells, memory.densities + at + memory.stride, memory.scratch)
        mass, following = everywhere(0.0), block.base + s + 1
        for j in range(memory.size):
            beta = where_greater(bundle.end, following, get(cells, memory.scratch + j) * correction, 1.0)
            joint = get(cells, memory.filtered + at + j)
            posterior, gain = joint * beta * shrink, get(cells, memory.densities + at + j) * beta * shrink
            put(cells, memory.posteriors + at + j, minimum(posterior, 1.0))
            put(cells, memory.densities + at + j, where_greater(joint, 0.0, gain, 0.0))
            put(cells, memory.filtered + at + j, joint * (shrink * HEADROOM))
            mass = mass + posterior
        correction = 2.0 - mass  # That is 1 / mass, which is 1 but for the rounding that would otherwise add up.


@stage
def count_moves(chain: Floats, since: int, block: Block, memory: Memory, counts: Floats) -> None:
    """Add the expected moves out of the block's steps to `counts`, which is laid out as `Chain.table` is."""
    cells, size, stride = memory.cells, memory.size, memory.stride
    for first in range(0, size, SIDE):
        for second in range(0, size, SIDE):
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
