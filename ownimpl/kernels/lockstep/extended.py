"""Forward and backward with an exponent beside each number, over the non-zero transitions only.

A state keeps all its digits however far it falls behind, as states do in a left-to-right model. The exponent of 0 is
-inf. `filtered` holds the mantissas, and the exponents replace the `densities`.
"""

from typing import NamedTuple

import numpy as np

from ownimpl.arrays import Floats, Ints
from ownimpl.kernels.compiler import builder, inlined, stage
from ownimpl.kernels.exponents import LIFT, LIFTED, LN2, split, split_exp, two_to
from ownimpl.kernels.lockstep.lanes import WIDTH, everywhere, get, put
from ownimpl.kernels.lockstep.memory import FACTOR, NOTES, PEAK, SHRINK, TWOS, Block, Memory
from ownimpl.kernels.lockstep.stretches import Bundle, own
from ownimpl.kernels.lockstep.strips import Strips
from ownimpl.kernels.simd import Lanes, item, lane, maximum, multiply_add, total, where_greater


class Arcs(NamedTuple):
    """The arcs into state j are `bounds[j]` up to `bounds[j + 1]`. `uses` has a vector for each."""

    bounds: Ints
    sources: Ints
    mantissas: Floats
    exponents: Floats
    uses: Floats


@builder
def arcs_of(columns: Strips) -> Arcs:
    """From strips of one column, which are used up."""
    count = columns.bounds[-1]
    exponents = np.empty(count)
    for arc in range(count):
        mantissa, exponent = split(everywhere(columns.entries[arc] * LIFTED))
        columns.entries[arc], exponents[arc] = lane(mantissa, 0), lane(exponent, 0) - LIFT
    return Arcs(columns.bounds, columns.sources, columns.entries, exponents, np.empty(count * WIDTH))


@inlined
def _inflow(arcs: Arcs, j: int, at: int, memory: Memory) -> tuple[Lanes, Lanes]:
    """What the step at `at` sends to state j. Each arc's part is left in `scratch`."""
    cells, first, stop = memory.cells, item(arcs.bounds, j), item(arcs.bounds, j + 1)
    top, mass = everywhere(-np.inf), everywhere(0.0)
    for arc in range(first, stop):
        top = maximum(get(cells, memory.densities + at + item(arcs.sources, arc)) + item(arcs.exponents, arc), top)
    for arc in range(first, stop):
        source = at + item(arcs.sources, arc)
        behind = get(cells, memory.densities + source) + item(arcs.exponents, arc) - top
        part = get(cells, memory.filtered + source) * item(arcs.mantissas, arc) * two_to(behind)
        put(cells, memory.scratch + arc - first, part)
        mass = mass + part
    return mass, top


@stage
def forward(arcs: Arcs, in_logs: bool, limit: float, block: Block, memory: Memory) -> None:
    """A step fails if it costs more than `limit`: a path may then lead whose densities had been rounded."""
    cells, exponents, factor = memory.cells, memory.state + memory.stride, memory.state + 3 * memory.stride
    shrink = get(cells, factor)
    if block.base == 0:
        for j in range(memory.size):
            put(cells, memory.state + j, get(cells, memory.state + j) * LIFTED)
            put(cells, exponents + j, everywhere(-LIFT))
    for s in range(block.steps):
        at, notes = s * memory.stride, memory.notes + s * NOTES
        peak, top, mass = get(cells, notes + PEAK), everywhere(-np.inf), everywhere(0.0)
        for j in range(memory.size):
            density = get(cells, memory.densities + at + j)
            scale, twos = split_exp(density - peak) if in_logs else split(density)
            joint, more = split(get(cells, memory.state + j) * shrink * scale)
            twos = twos + more + get(cells, exponents + j)
            put(cells, memory.filtered + at + j, joint)
            put(cells, memory.densities + at + j, twos)
            top = maximum(twos, top)
        for j in range(memory.size):
            twos = get(cells, memory.densities + at + j) - top
            put(cells, memory.densities + at + j, twos)
            mass = multiply_add(get(cells, memory.filtered + at + j), two_to(twos), mass)
        for j in range(memory.size):
            predicted, twos = _inflow(arcs, j, at, memory)
            put(cells, memory.state + j, predicted)
            put(cells, exponents + j, twos)
        shrink, top = 1.0 / mass, top if in_logs else top - LIFT
        put(cells, notes + PEAK, where_greater(top, -limit / LN2, peak, np.nan))
        put(cells, notes + FACTOR, mass)
        put(cells, notes + TWOS, top)
        put(cells, notes + SHRINK, shrink)
    put(cells, factor, shrink)


@stage
def backward(arcs: Arcs, bundle: Bundle, block: Block, memory: Memory, counts: Floats) -> None:
    """Fill `posteriors`, by dividing each among the arcs into its state; and add those parts to any `counts`."""
    cells, size = memory.cells, memory.size
    for arc in range(len(arcs.exponents)):
        put(arcs.uses, arc, everywhere(0.0))
    for s in range(block.steps - 1, max(bundle.since - block.base, 0) - 1, -1):
        at, following = s * memory.stride, block.base + s + 1
        now, weight, mass = memory.posteriors + at, own(bundle, following, bundle.weight, 0.0), everywhere(0.0)
        for i in range(size):
            put(cells, now + i, everywhere(0.0))
        for j in range(size):
            inflow, first = _inflow(arcs, j, at, memory)[0], item(arcs.bounds, j)
            posterior = get(cells, now + memory.stride + j)
            share, mass = where_greater(inflow, 0.0, posterior / inflow, 0.0), mass + posterior
            for arc in range(first, item(arcs.bounds, j + 1)):
                part, source = get(cells, memory.scratch + arc - first) * share, now + item(arcs.sources, arc)
                put(cells, source, get(cells, source) + part)
                put(arcs.uses, arc, get(arcs.uses, arc) + where_greater(weight, 0.0, part * weight, 0.0))
        shrink, correction = get(cells, memory.notes + s * NOTES + SHRINK), 2.0 - mass
        for i in range(size):
            last = get(cells, memory.filtered + at + i) * two_to(get(cells, memory.densities + at + i)) * shrink
            posterior = where_greater(bundle.end, following, get(cells, now + i) * correction, last)
            put(cells, now + i, where_greater(posterior, 1.0, 1.0, posterior))
    for j in range(size if len(counts) else 0):
        for arc in range(arcs.bounds[j], arcs.bounds[j + 1]):
            counts[1 + arcs.sources[arc], j] += total(get(arcs.uses, arc))
