"""The three recursions, over one block of steps in which sequences may start and end.

A number is a pair along the last axis: a mantissa, and a power of 2 that is held in a float. Zero has the power -inf.
"""

import math
from collections.abc import Callable
from typing import TypeVar, cast

import numpy as np
from numba import njit
from numpy.typing import NDArray

from crosscheck.spec.tables import Bools, Floats, Ints

Function = TypeVar("Function", bound=Callable[..., object])
HALVES = 2.0 ** -np.arange(1075.0)
LOG_2 = math.log(2)
inlined = njit(inline="always", error_model="numpy")


def compiled(function: Function) -> Function:
    try:
        return cast(Function, njit(cache=True, nogil=True, error_model="numpy")(function))
    except RuntimeError:  # there is nowhere to write the cache
        return cast(Function, njit(nogil=True, error_model="numpy")(function))


def wide(values: Floats) -> Floats:
    mantissas, powers = np.frexp(values)
    return np.stack([mantissas, np.where(values == 0, -np.inf, powers)], axis=-1)


def wide_exp(logs: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        powers = np.floor(logs / LOG_2)
        return np.stack([np.exp(np.nan_to_num(logs - powers * LOG_2).clip(-1, 1)), powers], axis=-1)


@inlined
def _halved(times: float) -> float:
    return HALVES[int(times)] if times < len(HALVES) else 0.0


@inlined
def _multiply(first: Floats, second: Floats, out: Floats) -> None:
    """State by state."""
    for k in range(len(out)):
        mantissa, power = math.frexp(first[k, 0] * second[k, 0])
        out[k, 1] = first[k, 1] + second[k, 1] + power
        out[k, 0] = mantissa


@inlined
def _products(first: Floats, second: Floats, terms: Floats) -> float:
    """Fills `terms` with the products, which all share the power that is returned."""
    top = -np.inf
    for k in range(len(terms)):
        top = max(top, first[k, 1] + second[k, 1])
    for k in range(len(terms)):
        terms[k] = first[k, 0] * second[k, 0] * _halved(top - (first[k, 1] + second[k, 1]))
    return top


@inlined
def _sum(terms: Floats) -> float:
    total = 0.0
    for k in range(len(terms)):
        total += terms[k]
    return total


@compiled
def forward(start: Floats, into: Floats, which: Ints, densities: Floats, is_first: Bools, before: Floats) -> Floats:
    """`into[which[t], j]` holds the moves into state j at step t, and `before` is alpha just before the block."""
    alpha, arriving, terms = np.empty_like(densities), np.empty_like(start), np.empty(len(start))
    for t in range(len(densities)):
        previous = alpha[t - 1] if t else before
        for j in range(len(start)):
            arriving[j, 1] = _products(previous, into[which[t], j], terms)
            arriving[j, 0] = _sum(terms)
        _multiply(start if is_first[t] else arriving, densities[t], alpha[t])
    return alpha


@compiled
def backward(
    end: Floats,
    out_of: Floats,
    which: Ints,
    densities: Floats,
    is_last: Bools,
    alpha: Floats,
    weights: Floats,
    onward: Floats,
) -> tuple[Floats, Floats]:
    """The posteriors, and the weighted counts of the moves. `onward`, the next step's beta times its density, moves."""
    states = len(end)
    posteriors, counts = np.zeros((len(densities), states)), np.zeros((len(out_of), states, states))
    beta, joint, terms = np.empty_like(end), np.empty(states), np.empty((states, states))
    for t in range(len(densities) - 1, -1, -1):
        for i in range(states):
            beta[i, 1] = end[i, 1] if is_last[t] else _products(onward, out_of[which[t + 1], i], terms[i])
            beta[i, 0] = end[i, 0] if is_last[t] else _sum(terms[i])
        _products(alpha[t], beta, joint)
        whole = _sum(joint)
        for i in range(states):
            if joint[i] > 0:
                posteriors[t, i] = joint[i] / whole
                for j in range(0 if is_last[t] else states):
                    counts[which[t + 1], i, j] += weights[t] * posteriors[t, i] * (terms[i, j] / beta[i, 0])
        _multiply(beta, densities[t], onward)
    return posteriors, counts


@inlined
def _best(terms: Floats, leads: Floats) -> tuple[int, float]:
    """The largest term, the lowest of equals, and how close any other way comes to it, as a ratio of at most 1."""
    best, rival = 0, 0.0
    for k in range(1, len(terms)):
        rival = max(rival, min(terms[k], terms[best]))
        if terms[k] > terms[best]:
            best = k
    return best, max(leads[best], rival / terms[best]) if rival > 0 else leads[best]


@compiled
def viterbi(
    start: Floats,
    into: Floats,
    which: Ints,
    end: Floats,
    densities: Floats,
    ends: Bools,
    scores: Floats,
    rivals: Floats,
) -> tuple[NDArray[np.int16], Ints, Floats]:
    """The pointers; and at each step that ends a sequence, its best last state and its runner-up's ratio to the best.

    `ends` also covers the step before the block. `scores` and `rivals` carry over from block to block.
    """
    steps, states = len(densities), len(start)
    pointers, last_states, ratios = np.zeros((steps, states), np.int16), np.zeros(steps, np.int64), np.zeros(steps)
    arriving, terms, closest = np.empty_like(start), np.empty(states), np.empty(states)
    for t in range(steps):
        for j in range(states):
            arriving[j, 1] = _products(scores, into[which[t], j], terms)
            pointers[t, j], closest[j] = _best(terms, rivals)
            arriving[j, 0] = terms[pointers[t, j]]
        for j in range(states):
            rivals[j] = 0.0 if ends[t] else closest[j]
        _multiply(start if ends[t] else arriving, densities[t], scores)
        if ends[t + 1]:
            _products(scores, end, terms)
            last_states[t], ratios[t] = _best(terms, rivals)
    return pointers, last_states, ratios


@compiled
def trace_back(pointers: NDArray[np.int16], is_last: Bools, path: Ints) -> None:
    """`path` already holds each sequence's last state."""
    for t in range(len(path) - 2, -1, -1):
        if not is_last[t]:
            path[t] = pointers[t + 1, path[t + 1]]
