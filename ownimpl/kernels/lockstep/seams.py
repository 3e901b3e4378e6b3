"""Checking that two neighbouring pieces of a sequence agree on the last step of the earlier one.

If each state's probability agrees there to so many digits, then so does all that follows from it, forwards and
backwards: a step only adds and multiplies positive numbers, which cannot widen a relative difference. Best paths must
agree to the bit.
"""

import numpy as np

from ownimpl.arrays import Floats, Ints
from ownimpl.kernels.compiler import loop_kernel, stage
from ownimpl.kernels.exponents import split
from ownimpl.kernels.lockstep.lanes import WIDTH, everywhere, get
from ownimpl.kernels.lockstep.memory import NOTES, SHRINK, Block, Memory
from ownimpl.kernels.lockstep.stretches import BEGIN, CLOSES, FIRST, OPENS, PLACE, STOP, Bundle, field
from ownimpl.kernels.simd import item, lane, set_item

TOLERANCE = 1e-13

# What each side notes of each state. The plain pass shows that an EXPONENT below its FLOOR changes nothing.
MANTISSA, EXPONENT, FLOOR, OUTCOME = range(4)
FACTS = 4
_PLAIN_FLOOR = -1100.0

# What a block's tables hold.
PLAIN, EXTENDED, SCORES, POSTERIORS, STATES = range(5)


@stage
def note(kind: int, stretches: Ints, bundle: Bundle, block: Block, memory: Memory, seams: Floats) -> None:
    """`seams` is (stretches + 1, 2, FACTS, K): seam n is between the stretches in places n - 1 and n."""
    cells = memory.cells
    for turn in range(2 * bundle.used):
        own, side = turn // 2, turn % 2
        index = bundle.at + own
        row = field(stretches, FIRST if side else STOP, index)
        s = row - 1 - field(stretches, BEGIN, index) - block.base
        if row == field(stretches, OPENS if side else CLOSES, index) or not 0 <= s < block.steps:
            continue
        facts = seams[field(stretches, PLACE, index) + 1 - side, side]
        for k in range(memory.size):
            at = s * memory.stride + k
            if kind >= POSTERIORS:
                at = memory.posteriors + at if kind == POSTERIORS else memory.densities + at - k
                facts[OUTCOME, k] = cells[at * WIDTH + own]
                continue
            mantissa, exponent = everywhere(1.0), get(cells, memory.filtered + at)
            if kind != SCORES:
                mantissa, exponent = split(exponent)
                mantissa, more = split(mantissa * get(cells, memory.notes + s * NOTES + SHRINK))
                exponent = (
                    exponent + more + (get(cells, memory.densities + at) if kind == EXTENDED else everywhere(0.0))
                )
            facts[MANTISSA, k], facts[EXPONENT, k] = lane(mantissa, own), lane(exponent, own)
            facts[FLOOR, k], facts[OUTCOME, k] = _PLAIN_FLOOR if kind == PLAIN else -np.inf, 0.0


@loop_kernel
def gap(one: Floats, other: Floats) -> float:
    """The largest relative difference between the two sides of a seam, up to 1."""
    widest = 0.0
    for k in range(one.shape[1]):
        apart = abs(one[OUTCOME, k] - other[OUTCOME, k]) / (one[OUTCOME, k] + 1e-290)
        low, high = min(one[EXPONENT, k], other[EXPONENT, k]), max(one[EXPONENT, k], other[EXPONENT, k])
        if high > -np.inf and not (low > -np.inf and high < max(one[FLOOR, k], other[FLOOR, k])):
            twos = one[EXPONENT, k] - other[EXPONENT, k]
            scale = 1.0 if twos == 0 else 2.0 if twos == 1 else 0.5 if twos == -1 else 0.0
            apart += abs(scale * one[MANTISSA, k] / other[MANTISSA, k] - 1)
        widest = max(widest, apart) if apart < 1 else 1.0
    return widest


@stage
def widest_gap(stretches: Ints, bundle: Bundle, sides: Ints, seams: Floats) -> float:
    """Of the seams whose second side this bundle has noted. `sides` counts them."""
    widest = 0.0
    for turn in range(2 * bundle.used):
        index, side = bundle.at + turn // 2, turn % 2
        if field(stretches, FIRST if side else STOP, index) != field(stretches, OPENS if side else CLOSES, index):
            seam = field(stretches, PLACE, index) + 1 - side
            sides[seam] += 1
            if sides[seam] == 2:
                widest = max(widest, gap(seams[seam, 0], seams[seam, 1]))
    return widest


@stage
def copy_outermost(seams: Floats, sides: Floats) -> None:
    """The later side of the first seam, and the earlier side of the last."""
    count = sides.size // 2
    for n in range(count):
        set_item(sides, n, item(seams, count + n))
        set_item(sides, count + n, item(seams, (len(seams) - 1) * 2 * count + n))
