"""The Viterbi recursion, four target states at a time."""

import numpy as np

from ownimpl.arrays import Floats, Ints, Values
from ownimpl.kernels.compensated import add
from ownimpl.kernels.compiler import inlined, loop_kernel
from ownimpl.kernels.panels import WIDE, Panels, wide_strip
from ownimpl.kernels.rows import Block, Progress, load_some, row_of, sequence_at
from ownimpl.kernels.simd import LANES, Lanes, item, largest, load, maximum, splat, store, store_uint16, where_greater

MOST_STATES = 1 << 16  # A back pointer has 16 bits.


@inlined
def _better(score: Lanes, best: Lanes, source: Lanes, origin: Lanes) -> tuple[Lanes, Lanes]:
    return maximum(score, best), where_greater(score, best, source, origin)


@inlined
def _advance(
    bounds: Ints, sources: Ints, entries: Floats, scores: Floats, moved: Floats, came_from: Values, t: int, width: int
) -> None:
    """`panels.multiply`, with the maximum for the sum and a note of where each maximum came from."""
    wide = width // WIDE
    for turn in range(wide):
        strip = wide_strip(turn, width, t)
        j, at = strip * WIDE, bounds[strip] * WIDE
        a = b = c = d = splat(-np.inf)
        from_a = from_b = from_c = from_d = splat(0.0)
        for k in range(bounds[strip], bounds[strip + 1]):
            i = sources[np.uint64(k)]
            score, source = splat(item(scores, i)), splat(i)
            a, from_a = _better(score + load(entries, at), a, source, from_a)
            b, from_b = _better(score + load(entries, at + LANES), b, source, from_b)
            c, from_c = _better(score + load(entries, at + 2 * LANES), c, source, from_c)
            d, from_d = _better(score + load(entries, at + 3 * LANES), d, source, from_d)
            at += WIDE
        _keep(moved, came_from, t, j, a, from_a)
        _keep(moved, came_from, t, j + LANES, b, from_b)
        _keep(moved, came_from, t, j + 2 * LANES, c, from_c)
        _keep(moved, came_from, t, j + 3 * LANES, d, from_d)
    at = 0 if wide == 0 else bounds[wide] * WIDE
    for j in range(wide * WIDE, width, LANES):
        strip = wide + j % WIDE // LANES
        a, from_a = splat(-np.inf), splat(0.0)
        first, stop = (0, LANES) if width == LANES else (bounds[strip], bounds[strip + 1])
        for k in range(first, stop):
            i = k if width == LANES else sources[np.uint64(k)]
            a, from_a = _better(splat(item(scores, i)) + load(entries, at), a, splat(i), from_a)
            at += LANES
        _keep(moved, came_from, t, j, a, from_a)


@inlined
def _advance_whole(
    stack: Floats, matrix: int, scores: Floats, moved: Floats, came_from: Values, t: int, width: int
) -> None:
    size = stack.shape[1]
    for j in range(0, width, LANES):
        best, origin = splat(-np.inf), splat(0.0)
        for i in range(size):
            score = splat(item(scores, i)) + load(stack, (matrix * size + i) * width + j)
            best, origin = _better(score, best, splat(i), origin)
        _keep(moved, came_from, t, j, best, origin)


@inlined
def _keep(moved: Floats, came_from: Values, t: int, j: int, best: Lanes, origin: Lanes) -> None:
    store(moved, j, best)
    store_uint16(came_from, t * len(moved) + j, origin)


@loop_kernel
def decode(
    panels: Panels,
    stack: Floats | None,
    which: Ints,
    log_start: Floats,
    log_end: Floats,
    block: Block,
    progress: Progress,
    came_from: Values,
    path: Ints,
    limit: float,
    padded_width: int | None,
) -> None:
    """Advance through a block, and trace back each sequence that finishes.

    Where the best score falls by more than `limit` against a step's best density, a state that was far behind may
    have taken the lead. Its score has been rounded, so the sequence is marked for `log_space` to decode.
    """
    (bounds, sources, entries), (table, rows, begin, stop) = panels, block
    offsets, totals, needs_logs, scores, moved = progress
    size, width = table.shape[1], LANES if padded_width is None else padded_width
    for n in range(sequence_at(offsets, begin), sequence_at(offsets, stop - 1) + 1):
        high, low = totals[n, 0], totals[n, 1]
        for t in range(max(offsets[n], begin), min(offsets[n + 1], stop)):
            if t == offsets[n]:
                for j in range(0, width, LANES):
                    store(moved, j, load_some(log_start, j, size - j, -np.inf))
            elif stack is None:
                _advance(bounds, sources, entries, scores, moved, came_from, t, width)
            else:
                _advance_whole(stack, which[t - begin], scores, moved, came_from, t, width)
            at = row_of(rows, t - begin, len(table)) * size
            best = _best_density(table, at, size, width)
            peaks = splat(-np.inf)
            for j in range(0, width, LANES):
                score = load(moved, j) + (load_some(table, at + j, size - j, -np.inf) - splat(best))
                store(moved, j, score)
                peaks = maximum(score, peaks)
            peak = largest(peaks)
            for j in range(0, width, LANES):
                store(scores, j, load(moved, j) - splat(peak))
            high, low = add(high, low, peak + best)
            if not peak >= -limit:
                needs_logs[n] = True
        if offsets[n + 1] <= stop:
            state = 0
            for j in range(size):
                if scores[j] + log_end[j] > scores[state] + log_end[state]:
                    state = j
            high, low = add(high, low, scores[state] + log_end[state])
            if not scores[state] >= -limit - log_end[state]:
                needs_logs[n] = True
            for t in range(offsets[n + 1] - 1, offsets[n] - 1, -1):
                path[t], state = state, came_from[t, state]
        totals[n, 0], totals[n, 1] = high, low


@inlined
def _best_density(table: Floats, at: int, size: int, width: int) -> float:
    best = splat(-np.inf)
    for j in range(0, width, LANES):
        best = maximum(load_some(table, at + j, size - j, -np.inf), best)
    peak: float = largest(best)
    return peak
