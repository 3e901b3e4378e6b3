"""Softmax rows that depend on inputs, and the sums that fit them."""

import math

import numpy as np

from ownimpl.arrays import Floats
from ownimpl.kernels.compiler import kernel, loop_kernel
from ownimpl.kernels.exponents import FURTHEST_BEHIND, UNLIFT, lifted_exp
from ownimpl.kernels.simd import LANES, item, largest, load, maximum, multiply_add, splat, store, total, where_greater

_RUN = 1024  # Entries. Each stage is a tight loop over a run that stays in cache.


@loop_kernel
def softmax_rows(
    intercepts: Floats, weights: Floats, inputs: Floats, totals: Floats, in_logs: bool, rows: Floats
) -> bool:
    """Fill `rows` (T, K, padded K), so that row i sums to `totals[i]`; all in logs if `in_logs`. False on an overflow.

    `intercepts` is (K, padded K), padded with -inf, and `weights` (K, C, padded K).
    """
    size, width, count = rows.shape[1], rows.shape[2], inputs.shape[1]
    span, strays = max(_RUN // (size * width), 1), splat(0.0)
    for first in range(0, len(rows), span):
        stop = min(first + span, len(rows))
        for t in range(first, stop):
            for i in range(size):
                at, best = (t * size + i) * width, splat(-np.inf)
                for j in range(0, width, LANES):
                    pull = splat(0.0)
                    for c in range(count):
                        weight = load(weights, (i * count + c) * width + j)
                        pull = multiply_add(splat(item(inputs, t * count + c)), weight, pull)
                    strays = strays + pull * splat(0.0)
                    logits = load(intercepts, i * width + j) + pull
                    store(rows, at + j, logits)
                    best = maximum(logits, best)
                peak = splat(largest(best))
                for j in range(0, width, LANES):
                    store(rows, at + j, load(rows, at + j) - peak)
        if not in_logs:
            for at in range(first * size * width, stop * size * width, LANES):
                behind = load(rows, at)
                lifted = lifted_exp(behind)
                store(rows, at, where_greater(behind, splat(FURTHEST_BEHIND), lifted, splat(0.0)))
        for t in range(first, stop):
            for i in range(size):
                at, sums = (t * size + i) * width, splat(0.0)
                for j in range(0, width, LANES):
                    entries = load(rows, at + j)
                    sums = sums + (lifted_exp(entries) if in_logs else entries)
                if in_logs:
                    shift = splat(totals[i] - math.log(total(sums) * UNLIFT))
                    for j in range(0, width, LANES):
                        store(rows, at + j, load(rows, at + j) + shift)
                else:
                    factor = splat(totals[i] / total(sums))
                    for j in range(0, width, LANES):
                        store(rows, at + j, load(rows, at + j) * factor)
    return bool(total(strays) == 0)


@kernel
def row_sums(coefficients: Floats, design: Floats, counts: Floats, gradient: Floats, hessian: Floats) -> float:
    """sum(counts * log softmax(design @ coefficients.T)). Fills its gradient (K, C) and its Hessian (K, K, C, C)."""
    size, columns = coefficients.shape
    logits, chances, squares = np.empty(size), np.empty(size), np.empty(columns * columns)
    blocks = hessian.reshape(size, size, columns * columns)
    value = recent = 0.0
    for t in range(len(design)):
        mass, leader = 0.0, 0
        for j in range(size):
            mass += counts[t, j]
            logit = 0.0
            for c in range(columns):
                logit += coefficients[j, c] * design[t, c]
            logits[j], leader = logit, j if j and logit > logits[leader] else leader
        if t % 256 == 0:  # Summing in two stages keeps the digits by which two steps are compared.
            value, recent = value + recent, 0.0
        if mass == 0:
            continue
        others = 0.0
        for j in range(size):
            chances[j] = 1.0 if j == leader else math.exp(logits[j] - logits[leader])
            others += 0.0 if j == leader else chances[j]
            recent += counts[t, j] * (logits[j] - logits[leader])
        recent -= mass * math.log(1 + others)
        for j in range(size):
            chances[j] /= 1 + others
        for c in range(columns):
            for e in range(columns):
                squares[c * columns + e] = design[t, c] * design[t, e]
        for j in range(size):
            for c in range(columns):
                gradient[j, c] += (counts[t, j] - mass * chances[j]) * design[t, c]
            for k in range(j):
                pair = mass * chances[j] * chances[k]
                for n in range(columns * columns):
                    blocks[j, k, n] += pair * squares[n]
    # Each row of the Hessian sums to 0, which gives the diagonal without forming 1 - p.
    for j in range(size):
        for k in range(j):
            for n in range(columns * columns):
                blocks[k, j, n] = blocks[j, k, n]
                blocks[j, j, n] -= blocks[j, k, n]
                blocks[k, k, n] -= blocks[j, k, n]
    return value + recent
