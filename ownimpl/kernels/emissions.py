"""Densities and statistics of the most used emission families, four states at a time."""

import math

import numpy as np

from ownimpl.arrays import Bools, Floats, Ints
from ownimpl.kernels.compiler import kernel, loop_kernel
from ownimpl.kernels.rows import load_some, row_of, store_some
from ownimpl.kernels.simd import LANES, item, largest, load, maximum, multiply_add, splat, store, where_greater

ROUNDING = 1e-6
"""More than the relative error of any log density, even with a nearly singular covariance."""


@kernel
def contested(table: Floats, limit: float) -> Bools:
    """The rows whose largest entry is an outlier's, and may be within `limit` of the next but for rounding."""
    found = np.zeros(len(table), dtype=np.bool_)
    for t in range(len(table)):
        best = second = -1e307  # Anything lower may have overflowed.
        for j in range(table.shape[1]):
            best, second = max(best, table[t, j]), max(second, min(best, table[t, j]))
        found[t] = abs(best) > limit and best - second < limit + ROUNDING * abs(best)
    return found


@loop_kernel
def count_symbols(symbols: Ints, weights: Floats, counts: Floats) -> None:
    """Add each row of `weights` to the row of `counts`, which is padded, for its symbol."""
    size, width = weights.shape[1], counts.shape[1]
    for t in range(len(symbols)):
        at = row_of(symbols, t, len(counts)) * width
        for j in range(0, size, LANES):
            store(counts, at + j, load(counts, at + j) + load_some(weights, t * size + j, size - j, 0.0))


@loop_kernel
def normal_log_densities(
    values: Floats,
    centres: Floats,
    slopes: Floats | None,
    inverse_scales: Floats,
    log_volumes: Floats,
    factors: Floats | None,
    scores: Floats,
    table: Floats,
) -> float:
    """Fill `table` (T, C), skipping missing features, and return the lowest of the rows' largest entries.

    The parameters are (D, padded C). `factors` is None, or (D, D, padded C): the Cholesky factors, negated.
    `slopes` is None, or (D, P, padded C): the weights, negated, of the P regressors that end each row of `values`.
    """
    features, width, count = centres.shape[0], centres.shape[1], table.shape[1]
    lowest, stride = np.inf, values.shape[1]
    for t in range(len(values)):
        best = splat(-np.inf)
        for j in range(0, count, LANES):
            squares = splat(0.0)
            for d in range(features):
                value = item(values, t * stride + d)
                if value != value:
                    continue
                # Centre first: raw moments lose every digit near 1e8.
                score = splat(value) - load(centres, d * width + j)
                if slopes is not None:
                    for p in range(stride - features):
                        slope = load(slopes, (d * (stride - features) + p) * width + j)
                        score = multiply_add(slope, splat(item(values, t * stride + features + p)), score)
                if factors is not None:
                    for e in range(d):
                        score = multiply_add(
                            load(factors, (d * features + e) * width + j), load(scores, e * LANES), score
                        )
                score = score * load(inverse_scales, d * width + j)
                if factors is not None:
                    store(scores, d * LANES, score)
                squares = squares + multiply_add(score, score, load(log_volumes, d * width + j))
            logs = maximum(squares * splat(-0.5), splat(-np.inf))  # An overflow may have left inf - inf.
            store_some(table, t * count + j, count - j, logs)
            best = maximum(logs, best)
        lowest = min(lowest, largest(best))
    return lowest


@loop_kernel
def normal_sums(values: Floats, weights: Floats, centres: Floats, sums: Floats) -> None:
    """Add weighted moments about `centres` (D, padded C) to `sums[d]`: the mass, the first, and the second.

    If `sums[d]` has further rows, row 3 + e is for the product of features d and e, for each e below d.
    """
    features, width, count = centres.shape[0], centres.shape[1], weights.shape[1]
    for first in range(0, len(values), 128):  # Short runs stay in cache, and summing in two stages keeps digits.
        stop = min(first + 128, len(values))
        for j in range(0, count, LANES):
            for d in range(features):
                centre, at = load(centres, d * width + j), d * sums.shape[1] * width + j
                mass = linear = square = splat(0.0)
                for t in range(first, stop):
                    value = item(values, t * features + d)
                    if value == value:
                        weight, apart = load_some(weights, t * count + j, count - j, 0.0), splat(value) - centre
                        mass, linear = mass + weight, linear + weight * apart
                        square = multiply_add(weight * apart, apart, square)
                store(sums, at, load(sums, at) + mass)
                store(sums, at + width, load(sums, at + width) + linear)
                store(sums, at + 2 * width, load(sums, at + 2 * width) + square)
                for e in range(min(d, sums.shape[1] - 3)):
                    other_centre, cross = load(centres, e * width + j), splat(0.0)
                    for t in range(first, stop):
                        value, other = item(values, t * features + d), item(values, t * features + e)
                        if value == value:
                            weighted = load_some(weights, t * count + j, count - j, 0.0) * (splat(value) - centre)
                            cross = multiply_add(weighted, splat(other) - other_centre, cross)
                    store(sums, at + (3 + e) * width, load(sums, at + (3 + e) * width) + cross)


@kernel
def regression_sums(values: Floats, weights: Floats, centres: Floats, slopes: Floats, sums: Floats) -> None:
    """Add the weighted products of a row's terms to the lower triangle of `sums` (D + P + 1, D + P + 1, padded C).

    The terms are the D residuals, the P regressors less their centres, and 1. `centres` is (D + P, padded C), and
    `slopes` as in `normal_log_densities`. A row with no weight may hold NaN.
    """
    features, columns, width, count = slopes.shape[0], values.shape[1], centres.shape[1], weights.shape[1]
    run = 64
    terms, weighted = np.empty((columns + 1) * run * LANES), np.empty((columns + 1) * run * LANES)
    for first in range(0, len(values), run):
        steps = min(run, len(values) - first)
        for j in range(0, count, LANES):
            for s in range(steps):
                t = first + s
                weight = load_some(weights, t * count + j, count - j, 0.0)
                for a in range(columns, -1, -1):
                    term = splat(1.0)
                    if a < columns:
                        term = splat(item(values, t * columns + a)) - load(centres, a * width + j)
                    for p in range(columns - features if a < features else 0):
                        regressor = load(terms, ((features + p) * run + s) * LANES)
                        term = multiply_add(load(slopes, (a * (columns - features) + p) * width + j), regressor, term)
                    term = where_greater(weight, splat(0.0), term, splat(0.0))
                    store(terms, (a * run + s) * LANES, term)
                    store(weighted, (a * run + s) * LANES, term * weight)
            for a in range(columns + 1):
                for b in range(a + 1):
                    product = splat(0.0)
                    for s in range(steps):
                        left, right = load(weighted, (a * run + s) * LANES), load(terms, (b * run + s) * LANES)
                        product = multiply_add(left, right, product)
                    at = (a * (columns + 1) + b) * width + j
                    store(sums, at, load(sums, at) + product)


@loop_kernel
def add_lags(lag_weights: Floats, states: Ints, values: Floats) -> None:
    """To each row of `values` after the first L, in order, add what its state makes of the rows before it."""
    lags = lag_weights.shape[1]
    for t in range(lags, len(values)):
        for lag in range(lags):
            for d in range(values.shape[1]):
                for e in range(values.shape[1]):
                    values[t, d] += lag_weights[states[t - lags], lag, d, e] * values[t - 1 - lag, e]


@loop_kernel
def mix(components: Floats, weights: Floats, table: Floats) -> None:
    """Fill `table` (T, K) from the components' log densities (T, K, M), and turn those into responsibilities."""
    for t in range(components.shape[0]):
        for k in range(components.shape[1]):
            logs, peak, density = components[t, k], -np.inf, 0.0
            for m in range(len(logs)):
                if weights[k, m] > 0:
                    peak = max(peak, logs[m])
            for m in range(len(logs)):
                alive = weights[k, m] > 0 and peak > -np.inf
                logs[m] = weights[k, m] * (1.0 if logs[m] == peak else math.exp(logs[m] - peak)) if alive else 0.0
                density += logs[m]
            table[t, k] = peak + math.log(density)
            for m in range(len(logs) if density > 0 else 0):
                logs[m] /= density
