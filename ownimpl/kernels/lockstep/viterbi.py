"""The best paths. `filtered` holds the scores, and `posteriors` the state from which each is best left for the next."""

import numpy as np

from ownimpl.kernels.compiler import inlined, stage
from ownimpl.kernels.lockstep.lanes import everywhere, get, put
from ownimpl.kernels.lockstep.memory import FACTOR, NOTES, PEAK, TWOS, Block, Memory
from ownimpl.kernels.lockstep.stretches import Bundle
from ownimpl.kernels.lockstep.strips import Strips
from ownimpl.kernels.simd import Lanes, item, maximum, where_greater

STRIP = 4


@inlined
def _better(score: Lanes, source: Lanes, leader: tuple[Lanes, Lanes]) -> tuple[Lanes, Lanes]:
    return maximum(score, leader[0]), where_greater(score, leader[0], source, leader[1])


@inlined
def _keep(leader: tuple[Lanes, Lanes], j: int, at: int, memory: Memory) -> None:
    put(memory.cells, memory.state + j, leader[0])
    put(memory.cells, memory.posteriors + at + j, leader[1])


@stage
def forward(onward: Strips, limit: float, block: Block, memory: Memory) -> None:
    """A step fails if the best score falls by more than `limit`: a state whose score was rounded may then lead."""
    cells, entries = memory.cells, onward.entries
    for s in range(block.steps):
        at, notes = s * memory.stride, memory.notes + s * NOTES
        peak, top = get(cells, notes + PEAK), everywhere(-np.inf)
        for j in range(memory.size):
            score = get(cells, memory.state + j) + (get(cells, memory.densities + at + j) - peak)
            put(cells, memory.filtered + at + j, score)
            top = maximum(score, top)
        for j in range(memory.filtered + at, memory.filtered + at + memory.size):
            put(cells, j, get(cells, j) - top)
        for strip in range(len(onward.bounds) - 1):
            a = b = c = d = everywhere(-np.inf), everywhere(0.0)
            for k in range(item(onward.bounds, strip), item(onward.bounds, strip + 1)):
                i = item(onward.sources, k)
                score, source = get(cells, memory.filtered + at + i), everywhere(i)
                a = _better(score + item(entries, k * STRIP), source, a)
                b = _better(score + item(entries, k * STRIP + 1), source, b)
                c = _better(score + item(entries, k * STRIP + 2), source, c)
                d = _better(score + item(entries, k * STRIP + 3), source, d)
            _keep(a, strip * STRIP, at, memory)
            _keep(b, strip * STRIP + 1, at, memory)
            _keep(c, strip * STRIP + 2, at, memory)
            _keep(d, strip * STRIP + 3, at, memory)
        put(cells, notes + PEAK, where_greater(top, -limit, peak + top, np.nan))
        put(cells, notes + FACTOR, everywhere(1.0))
        put(cells, notes + TWOS, everywhere(0.0))


@stage
def trace_back(bundle: Bundle, block: Block, memory: Memory) -> None:
    """Each step's state goes first in its row of `densities`."""
    cells = memory.cells
    later = get(cells, memory.densities + block.steps * memory.stride)
    for s in range(block.steps - 1, max(bundle.since - block.base, 0) - 1, -1):
        at, state = s * memory.stride, everywhere(0.0)
        for j in range(memory.size):
            state = where_greater(j, later, state, get(cells, memory.posteriors + at + j))
        if block.base + s + 1 >= bundle.shortest:
            leader = everywhere(-np.inf), everywhere(0.0)
            for j in range(memory.size):
                leader = _better(get(cells, memory.filtered + at + j), everywhere(j), leader)
            state = where_greater(bundle.end, block.base + s + 1, state, leader[1])
        put(cells, memory.densities + at, state)
        later = state
