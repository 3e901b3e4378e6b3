"""The best paths. `filtered` holds the scores. The way back finds the best move into each step's one state again."""

import numpy as np

from ownimpl.arrays import Floats
from ownimpl.kernels.compiler import inlined
from ownimpl.kernels.lockstep.lanes import (
    TILE,
    Row,
    as_places,
    best_of_sums,
    everywhere,
    gather,
    get,
    local_row,
    put,
    put_all,
    row_in,
    row_of,
)
from ownimpl.kernels.lockstep.memory import FACTOR, NOTES, PEAK, TWOS, Block, Memory, copy_row
from ownimpl.kernels.lockstep.stretches import Bundle
from ownimpl.kernels.lockstep.strips import Strips
from ownimpl.kernels.lockstep.unrolling import unrolled
from ownimpl.kernels.simd import item, maximum, where_greater


@inlined
def _advance(size: int, is_few: bool, strips: Strips, scores: Row, out: Row) -> None:
    """`strips.multiply`, with the maximum for the sum."""
    if is_few:
        for j in range(size):
            best = get(scores, 0) + item(strips.entries, j)
            for i in range(1, size):
                best = maximum(get(scores, i) + item(strips.entries, i * TILE + j), best)
            put(out, j, best)
        return
    for strip in range(len(strips.bounds) - 1):
        bests = row_of(everywhere(-np.inf))
        for k in range(item(strips.bounds, strip), item(strips.bounds, strip + 1)):
            bests = best_of_sums(bests, get(scores, item(strips.sources, k)), strips.entries, k * TILE)
        put_all(out, strip * TILE, bests)


@unrolled
def forward(size: int, is_few: bool, given: tuple[Strips, float], block: Block, memory: Memory) -> None:
    """A step fails if the best score falls by more than `limit`: a state whose score was rounded may then lead."""
    (onward, limit), cells, state = given, memory.cells, row_in(memory.cells, memory.state)
    moved, few_scores = local_row(0) if is_few else state, local_row(0)
    copy_row(state, moved, size * is_few)
    for s in range(block.steps):
        at, notes = s * memory.stride, memory.notes + s * NOTES
        filtered, peak, top = row_in(cells, memory.filtered + at), get(cells, notes + PEAK), everywhere(-np.inf)
        scores = few_scores if is_few else filtered
        for j in range(size):
            put(scores, j, get(moved, j) + (get(cells, memory.densities + at + j) - peak))
            top = maximum(get(scores, j), top)
        for j in range(size):
            put(scores, j, get(scores, j) - top)
        copy_row(scores, filtered, size * is_few)
        _advance(size, is_few, onward, scores, moved)
        put(cells, notes + PEAK, where_greater(top, -limit, peak + top, np.nan))
        put(cells, notes + FACTOR, everywhere(1.0))
        put(cells, notes + TWOS, everywhere(0.0))
    copy_row(moved, state, size * is_few)


@unrolled
def trace_back(size: int, is_few: bool, given: tuple[Floats, Bundle], block: Block, memory: Memory) -> None:
    """Each step's state goes first in its row of `densities`. Of equals, the lowest wins."""
    (chain, bundle), cells = given, memory.cells
    state = get(cells, memory.densities + block.steps * memory.stride)
    for s in range(block.steps - 1, max(bundle.since - block.base, 0) - 1, -1):
        at, following = s * memory.stride, block.base + s + 1
        later = where_greater(bundle.end, following, state, 0.0)
        best, state, columns = everywhere(-np.inf), everywhere(0.0), as_places(later)
        for i in range(size):
            move = everywhere(item(chain, (1 + i) * size)) if is_few else gather(chain, (1 + i) * size, columns)
            for j in range(1, size * is_few):
                move = where_greater(j, later, move, item(chain, (1 + i) * size + j))
            score = get(cells, memory.filtered + at + i) + where_greater(bundle.end, following, move, 0.0)
            best, state = maximum(score, best), where_greater(score, best, i, state)
        put(cells, memory.densities + at, state)
