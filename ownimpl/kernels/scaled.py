"""Forward filtering and backward smoothing in plain probabilities, for the sequences where that loses nothing.

Densities are stored relative to each step's largest, times 2^700, so that one 1,000 nats behind is still a normal
float; those further behind are raised to that level, which keeps a zero meaning "impossible". The forward pass
checks that every predicted probability, and every step's likelihood relative to its best density, is at least
SAFE or exactly zero. Then what was raised, or underflowed, is under exp(-1000) / SAFE^2 = 5e-315 of any result.
A sequence that fails the check is marked, and left to `log_space`.
"""

import math

import numpy as np

from ownimpl.arrays import Floats, Ints
from ownimpl.kernels.compensated import add
from ownimpl.kernels.compiler import inlined, loop_kernel
from ownimpl.kernels.exponents import UNLIFT, lifted_exp
from ownimpl.kernels.panels import Panels, multiply, multiply_back, multiply_whole
from ownimpl.kernels.rows import Block, Progress, load_some, row_of, sequence_at, store_some
from ownimpl.kernels.simd import (
    LANES,
    Lanes,
    item,
    largest,
    load,
    maximum,
    minimum,
    multiply_add,
    smallest,
    splat,
    store,
    total,
    where_greater,
)

SAFE = 1e-60
LEAST_EXACT_WEIGHT = 1e-30
"""With no smaller start or transition weight, no product in the forward pass can round to zero."""
HEADROOM = 2.0**300
"""Filtered probabilities are stored times this: one of 1e-350 can still become a posterior of 1e-290."""


@loop_kernel
def exponentiate(table: Floats, scaled: Floats, peaks: Floats) -> None:
    size, width = table.shape[1], scaled.shape[1]
    for row in range(len(table)):
        best = splat(-np.inf)
        for j in range(0, size, LANES):
            best = maximum(load_some(table, row * size + j, size - j, -np.inf), best)
        peaks[row] = peak = largest(best)
        for j in range(0, size, LANES):
            store(scaled, row * width + j, load_some(table, row * size + j, size - j, -np.inf) - splat(peak))
    for at in range(0, scaled.size, LANES):
        store(scaled, at, lifted_exp(load(scaled, at)))


@loop_kernel
def forward(
    panels: Panels,
    stack: Floats | None,
    which: Ints,
    edges: Floats,
    block: Block,
    peaks: Floats,
    progress: Progress,
    predicted: Floats,
    filtered: Floats,
    padded_width: int | None,
) -> None:
    """Advance through a block, adding to each sequence's log-likelihood.

    The moves are `panels` or, if there is a stack, `stack[which[t - begin]]` into step t.
    `edges` is `Chain.edges`. `predicted` and `filtered` get a row a step; if `filtered` has no rows, one row of
    `predicted` carries the state from block to block.
    `padded_width` is the padded number of states, or None if that is LANES: the compiler then removes short loops.
    """
    (bounds, sources, entries), (densities, rows, begin, stop) = panels, block
    offsets, totals, needs_logs, alpha, moved = progress
    width = LANES if padded_width is None else padded_width
    stride = width if len(filtered) else 0
    for n in range(sequence_at(offsets, begin), sequence_at(offsets, stop - 1) + 1):
        if needs_logs[n]:
            continue
        first, last = max(offsets[n], begin), offsets[n + 1] - 1
        if first == offsets[n]:
            for j in range(0, width, LANES):
                store(predicted, first * stride + j, load(edges, j))
        high, low, product = totals[n, 0], totals[n, 1], 1.0
        for t in range(first, min(last + 1, stop)):
            row = row_of(rows, t - begin, len(peaks))
            masses = splat(0.0)
            for j in range(0, width, LANES):
                joint = load(predicted, t * stride + j) * load(densities, row * width + j)
                store(alpha, j, joint)
                masses = masses + joint
            mass = total(masses)
            shrink = splat(1 / mass)
            if stride:
                for j in range(0, width, LANES):
                    store(filtered, t * stride + j, load(alpha, j) * (shrink * splat(HEADROOM)))
            if t < last:
                if stack is None:
                    multiply(bounds, sources, entries, alpha, width, t, moved)
                else:
                    multiply_whole(stack, which[t + 1 - begin], alpha, width, moved)
                weakest = splat(np.inf)
                for j in range(0, width, LANES):
                    following = load(moved, j) * shrink
                    store(predicted, (t + 1) * stride + j, following)
                    checked = where_greater(load(moved, j), splat(0.0), following, load(edges, 2 * width + j))
                    weakest = minimum(checked, weakest)
                least = smallest(weakest)
            else:
                ending = splat(0.0)
                for j in range(0, width, LANES):
                    ending = ending + load(alpha, j) * load(edges, width + j)
                least = total(ending) / mass
                product *= least
            if not (mass * UNLIFT >= SAFE and least >= SAFE):
                needs_logs[n] = True
                break
            high, low = add(high, low, item(peaks, row))
            product *= mass * UNLIFT
            if product < 1e-150:  # One log serves many steps.
                high, low = add(high, low, math.log(product))
                product = 1.0
        totals[n, 0], totals[n, 1] = add(high, low, math.log(product))


@loop_kernel
def smooth(
    panels: Panels,
    stack: Floats | None,
    which: Ints,
    edges: Floats,
    progress: Progress,
    weights: Floats,
    predicted: Floats,
    filtered: Floats,
    posteriors: Floats,
    padded_width: int | None,
) -> None:
    """Fill `posteriors`, each sequence times its weight. The panels are of the transposed transition matrix.

    `predicted` is overwritten with posterior / predicted, which `count_moves` needs. It is 0 where no move leads:
    at the first step of a sequence, and throughout one that needs log space.
    """
    (bounds, sources, entries), (offsets, _, needs_logs, gains, beta) = panels, progress
    size, width = posteriors.shape[1], LANES if padded_width is None else padded_width
    for n in range(len(offsets) - 1):
        first, last = offsets[n], offsets[n + 1] - 1
        if needs_logs[n]:
            for at in range(first * width, (last + 1) * width, LANES):
                store(predicted, at, splat(0.0))
                store(filtered, at, splat(0.0))
            continue
        for j in range(0, width, LANES):
            store(beta, j, load(edges, width + j))
        weight = splat(weights[n])
        for t in range(last, first - 1, -1):
            masses = splat(0.0)
            for j in range(0, width, LANES):
                masses = multiply_add(load(filtered, t * width + j), load(beta, j), masses)
            shrink = splat(1 / total(masses))
            for j in range(0, width, LANES):
                posterior = load(filtered, t * width + j) * load(beta, j) * shrink
                store_some(posteriors, t * size + j, size - j, posterior * weight)
                gain = posterior * (splat(1.0) / maximum(load(predicted, t * width + j), splat(SAFE)))
                store(gains, j, gain)
                store(predicted, t * width + j, gain * weight if t > first else splat(0.0))
            if t == first:
                break
            if stack is None:
                multiply(bounds, sources, entries, gains, width, t, beta)
            else:
                multiply_back(stack, which[t], gains, width, beta)


@loop_kernel
def count_moves(filtered: Floats, gains: Floats, sums: Floats) -> None:
    """sums[i][j] += the sum over t of filtered[t][i] * gains[t + 1][j], in tiles that stay in registers."""
    width, moves = filtered.shape[1], len(filtered) - 1
    span = 64 if width > 16 else 256
    for first in range(0, moves, span):
        for j in range(0, width, 2 * LANES):
            k = min(j + LANES, width - LANES)  # Equal to j in a last, single strip.
            for i in range(0, width, 4):
                a = b = c = d = e = f = g = h = splat(0.0)
                for at in range(first * width, min(first + span, moves) * width, width):
                    left, right = load(gains, at + width + j), load(gains, at + width + k)
                    factor = splat(item(filtered, at + i))
                    a, e = multiply_add(factor, left, a), multiply_add(factor, right, e)
                    factor = splat(item(filtered, at + i + 1))
                    b, f = multiply_add(factor, left, b), multiply_add(factor, right, f)
                    factor = splat(item(filtered, at + i + 2))
                    c, g = multiply_add(factor, left, c), multiply_add(factor, right, g)
                    factor = splat(item(filtered, at + i + 3))
                    d, h = multiply_add(factor, left, d), multiply_add(factor, right, h)
                _add_tile(sums, i * width + j, width, a, b, c, d)
                if k > j:
                    _add_tile(sums, i * width + k, width, e, f, g, h)


@loop_kernel
def count_moves_by_matrix(filtered: Floats, gains: Floats, stack: Floats, which: Ints, counts: Floats) -> None:
    """Add the expected moves into each step t to `counts[which[t]]`."""
    size = counts.shape[1]
    for t in range(1, len(filtered)):
        for i in range(size):
            for j in range(size):
                counts[which[t], i, j] += filtered[t - 1, i] * gains[t, j] * stack[which[t], i, j] * (1 / HEADROOM)


@inlined
def _add_tile(sums: Floats, at: int, width: int, a: Lanes, b: Lanes, c: Lanes, d: Lanes) -> None:
    store(sums, at, load(sums, at) + a)
    store(sums, at + width, load(sums, at + width) + b)
    store(sums, at + 2 * width, load(sums, at + 2 * width) + c)
    store(sums, at + 3 * width, load(sums, at + 3 * width) + d)
