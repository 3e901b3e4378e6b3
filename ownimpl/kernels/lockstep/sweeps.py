"""The two kernels that Python calls. Each runs over a span of rows, with exactly one source of densities.

`chain` is `Chain.table`, and `offsets` bound the sequences that the span touches. The span's part of each one's score
is added to `scores`, and is NaN where a check failed. `outer_seams` gets the span's own side of its first and last
seams, unless it is empty. The result is the widest gap at a seam within the span. If that is too wide or a check
failed, the other answers mean nothing.

A stretch is taken a block at a time. The way back runs each block forward again from a checkpoint, so memory hardly
grows with the stretch.
"""

import math

import numpy as np

from ownimpl.arrays import Floats, Ints
from ownimpl.kernels.compiler import builder, inlined, kernel, stage
from ownimpl.kernels.lockstep import extended, harvest, plain, seams, sources, viterbi
from ownimpl.kernels.lockstep.lanes import TILE, WIDTH, everywhere, put
from ownimpl.kernels.lockstep.memory import Block, Memory, allocated, copy
from ownimpl.kernels.lockstep.sources import Normals, Symbols
from ownimpl.kernels.lockstep.stretches import BEGIN, END, OPENS, Bundle, Span, bundled, cut, field
from ownimpl.kernels.lockstep.strips import strips_of
from ownimpl.kernels.scaled import LEAST_EXACT_WEIGHT
from ownimpl.kernels.simd import item

Smoothing = tuple[Floats, Floats, Floats, Floats]
"""(weights, posteriors, counts, statistics), each empty if it is not wanted. Counts are laid out as the chain is."""

_CACHED_CELLS = 1 << 9


@builder
def _prepared(
    size: int, features: int, stretches: Ints, count: int, block_cells: int, goes_back: bool
) -> tuple[Memory, int, Floats, Ints]:
    """The memory, the steps of a block, and the seams."""
    longest = 0
    for index in range(count):
        longest = max(longest, field(stretches, END, index) - field(stretches, BEGIN, index))
    steps = max((block_cells if goes_back else _CACHED_CELLS) // (size + features + 4), 16)
    if longest > steps and goes_back:  # The blocks are run twice in any case, so they may as well be small.
        steps = min(steps, max(int(math.sqrt(longest)), 16))
    steps = min(steps, longest)
    sides = np.empty(count + 1, np.int64)
    for seam in range(count + 1):
        sides[seam] = 0
    notes = np.empty((count + 1) * 2 * seams.FACTS * size).reshape(count + 1, 2, seams.FACTS, size)
    return allocated(size, features, steps, -(-longest // steps) if goes_back else 0), steps, notes, sides


@builder
def zeros(count: int) -> Floats:
    """numpy's own takes far longer to compile."""
    array = np.empty(count)
    for n in range(count):
        array[n] = 0.0
    return array


@stage
def _begin(start: Floats, guess: float, stretches: Ints, bundle: Bundle, memory: Memory) -> None:
    for lane in range(WIDTH):
        is_first = field(stretches, BEGIN, bundle.at + lane) == field(stretches, OPENS, bundle.at + lane)
        for k in range(memory.size):
            memory.cells[(memory.state + k) * WIDTH + lane] = start[k] if is_first else guess
    put(memory.cells, memory.state + 3 * memory.stride, everywhere(1.0))


@stage
def _turn_to(turn: int, blocks: int, steps: int, bundle: Bundle, memory: Memory) -> Block:
    """The blocks are taken first to last, and then back again."""
    index = min(turn, 2 * blocks - 2 - turn)
    checkpoint, size = memory.checkpoints + index * (3 * memory.stride + 1), 3 * memory.stride + 1
    if turn < blocks - 1:
        copy(memory.cells, memory.state, checkpoint, size)
    elif turn >= blocks:
        copy(memory.cells, checkpoint, memory.state, size)
    return Block(index * steps, min(steps, bundle.longest - index * steps))


@inlined
def _recall_next_step(block: Block, memory: Memory) -> None:
    copy(memory.cells, memory.carried, memory.densities + block.steps * memory.stride, memory.size)
    copy(memory.cells, memory.carried + memory.stride, memory.posteriors + block.steps * memory.stride, memory.size)


@inlined
def _carry_first_step(memory: Memory) -> None:
    copy(memory.cells, memory.densities, memory.carried, memory.size)
    copy(memory.cells, memory.posteriors, memory.carried + memory.stride, memory.size)


@kernel
def sum_paths(
    chain: Floats,
    symbols: Symbols | None,
    normals: Normals | None,
    table: Floats | None,
    offsets: Ints,
    span: Span,
    limit: float,
    block_cells: int,
    scores: Floats,
    outer_seams: Floats,
    smoothing: Smoothing | None,
) -> float:
    size, features, in_logs, goes_back = chain.shape[1], 1, symbols is None, smoothing is not None
    if normals is not None:
        features = normals[0].shape[1]
    ends, has_end, has_tiny_weight = zeros(size), False, False
    for j in range(size):
        ends[j], has_end = math.log(chain[-1, j]) if in_logs else chain[-1, j], has_end or chain[-1, j] != 1
    for n in range((size + 1) * size):
        has_tiny_weight |= (item(chain, n) > 0) & (item(chain, n) < LEAST_EXACT_WEIGHT)
    first, _, origin, margin, _ = span
    stretches, count = cut(offsets, span, margin if goes_back else 1)
    memory, steps, notes, sides = _prepared(size, features, stretches, count, block_cells, goes_back)
    onward = back = strips_of(chain, TILE, False, 0.0)
    weights = ends[:0]
    arcs = extended.Arcs(sides, sides, ends, ends, ends)  # Only of the right type, until they are needed.
    if smoothing is not None:
        back, weights = strips_of(chain, TILE, True, 0.0), smoothing[0]
    at, is_extended, has_failed, gap = 0, False, False, 0.0
    while at < count and (gap <= seams.TOLERANCE or has_failed):
        bundle, tally = bundled(stretches, at, count, weights), harvest.nothing_yet()
        blocks = -(-bundle.longest // steps)
        _begin(chain[0], 1 / size, stretches, bundle, memory)
        for turn in range(2 * blocks - 1 if goes_back and not has_failed else blocks):
            block = Block(turn * steps, min(steps, bundle.longest - turn * steps))
            if smoothing is not None:
                block = _turn_to(turn, blocks, steps, bundle, memory)
            if symbols is not None:
                sources.read_rows(symbols[0], origin, stretches, bundle, block, memory, memory.values, 1)
                sources.score_symbols(symbols[1], False, block, memory)
            if normals is not None:
                sources.read_rows(normals[0], origin, stretches, bundle, block, memory, memory.values, features)
                sources.score_normals(normals[1], block, memory)
            if table is not None:
                sources.read_rows(table, origin, stretches, bundle, block, memory, memory.densities, memory.stride)
            if has_end:
                sources.weigh_ends(ends, stretches, bundle, block, memory, in_logs)
            if in_logs:
                sources.note_peaks(block, memory, limit, is_extended, False)
            if is_extended:
                extended.forward(arcs, in_logs, limit, block, memory)
            else:
                plain.forward((onward, 0.0 if has_tiny_weight else np.inf, in_logs), block, memory)
            if turn < blocks:
                tally = harvest.tallied(tally, bundle, block, memory)
                seams.note(seams.EXTENDED if is_extended else seams.PLAIN, stretches, bundle, block, memory, notes)
                if harvest.has_failed(tally) and (turn == blocks - 1 or not is_extended):
                    break
            if smoothing is not None and turn >= blocks - 1:
                posteriors, counts, statistics = smoothing[1:]
                since = max(bundle.since - block.base, 0)
                _recall_next_step(block, memory)
                if is_extended:
                    extended.backward(arcs, bundle, block, memory, counts)
                else:
                    plain.backward((back, bundle), block, memory)
                _carry_first_step(memory)
                seams.note(seams.POSTERIORS, stretches, bundle, block, memory, notes)
                harvest.weigh(memory.posteriors, 0, True, since, bundle, block, memory)
                if len(posteriors):
                    harvest.copy_out(memory.posteriors, size, stretches, bundle, block, memory, first, posteriors)
                if len(counts):
                    harvest.count_ends(stretches, bundle, block, memory, counts)
                if len(counts) and not is_extended:
                    harvest.weigh(memory.filtered, 1, False, since, bundle, block, memory)
                    harvest.weigh(memory.densities + memory.stride, 1, True, since, bundle, block, memory)
                    plain.count_moves(chain, since, block, memory, counts)
                if symbols is not None and len(statistics):
                    harvest.count_symbols(since, block, memory, statistics)
                if normals is not None and len(statistics):
                    harvest.sum_moments(normals[2], since, block, memory, statistics)
        if harvest.has_failed(tally) and not is_extended:
            arcs, is_extended = extended.arcs_of(strips_of(chain, 1, False, 0.0)), True
            continue
        harvest.add_scores(tally, stretches, bundle, scores)
        has_failed = has_failed or harvest.has_failed(tally)
        is_extended = is_extended and 2 * len(arcs.exponents) <= size * (size + 1)  # With few arcs it costs little.
        gap, at = max(gap, seams.widest_gap(stretches, bundle, sides, notes)), at + WIDTH
    seams.copy_outermost(notes, outer_seams)
    return gap


@kernel
def best_paths(
    chain: Floats,
    symbols: Symbols | None,
    normals: Normals | None,
    table: Floats | None,
    offsets: Ints,
    span: Span,
    limit: float,
    block_cells: int,
    scores: Floats,
    outer_seams: Floats,
    path: Ints,
) -> float:
    """`chain` and the symbols' table are in logs."""
    size, features, has_end = chain.shape[1], 1, False
    if normals is not None:
        features = normals[0].shape[1]
    for j in range(size):
        has_end = has_end or chain[-1, j] != 0
    first, _, origin, margin, _ = span
    stretches, count = cut(offsets, span, margin)
    memory, steps, notes, sides = _prepared(size, features, stretches, count, block_cells, True)
    onward = strips_of(chain, TILE, False, -np.inf)
    at, has_failed, gap = 0, False, 0.0
    while at < count and (gap <= seams.TOLERANCE or has_failed):
        bundle, tally = bundled(stretches, at, count, scores[:0]), harvest.nothing_yet()
        blocks = -(-bundle.longest // steps)
        _begin(chain[0], 0.0, stretches, bundle, memory)
        for turn in range(2 * blocks - 1):
            block = _turn_to(turn, blocks, steps, bundle, memory)
            if symbols is not None:
                sources.read_rows(symbols[0], origin, stretches, bundle, block, memory, memory.values, 1)
                sources.score_symbols(symbols[1], True, block, memory)
            if normals is not None:
                sources.read_rows(normals[0], origin, stretches, bundle, block, memory, memory.values, features)
                sources.score_normals(normals[1], block, memory)
            if table is not None:
                sources.read_rows(table, origin, stretches, bundle, block, memory, memory.densities, memory.stride)
            if has_end:
                sources.weigh_ends(chain[-1], stretches, bundle, block, memory, True)
            sources.note_peaks(block, memory, limit, False, symbols is not None)
            viterbi.forward((onward, limit), block, memory)
            if turn < blocks:
                tally = harvest.tallied(tally, bundle, block, memory)
                seams.note(seams.SCORES, stretches, bundle, block, memory, notes)
            if turn >= blocks - 1:
                _recall_next_step(block, memory)
                viterbi.trace_back((chain, bundle), block, memory)
                _carry_first_step(memory)
                seams.note(seams.STATES, stretches, bundle, block, memory, notes)
                harvest.copy_out(memory.densities, 1, stretches, bundle, block, memory, first, path)
        harvest.add_scores(tally, stretches, bundle, scores)
        has_failed = has_failed or harvest.has_failed(tally)
        gap, at = max(gap, seams.widest_gap(stretches, bundle, sides, notes)), at + WIDTH
    seams.copy_outermost(notes, outer_seams)
    return gap
