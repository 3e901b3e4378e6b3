"""Forward filtering, backward smoothing and decoding in log space, over the non-zero transitions only.

Each log is two floats, high + low. A state that falls 1e9 nats behind therefore keeps its digits, and has them
if it recovers. These kernels take every input that the faster ones hand over.

`first`, `source` and `log_weight` are a chain's `Arcs`. `logs` is (rows, K, 2), and `at` is where a row begins.
"""

import math

import numpy as np

from ownimpl.arrays import Floats, Ints
from ownimpl.kernels.compensated import add
from ownimpl.kernels.compiler import inlined, kernel, loop_kernel
from ownimpl.kernels.rows import sequence_at
from ownimpl.kernels.simd import item, set_item

_NEGLIGIBLE = -45.0  # exp(-45) = 3e-20 cannot change a sum that is at least 1.
_UNDERFLOW = -746.0


@inlined
def _carried(logs: Floats, at: int, source: Ints, log_weight: Floats, arc: int) -> tuple[float, float]:
    at += 2 * source[np.uint64(arc)]
    return item(logs, at), item(logs, at + 1) + item(log_weight, arc)


@inlined
def _leader(logs: Floats, at: int, source: Ints, log_weight: Floats, first: int, stop: int) -> tuple[int, float, float]:
    """The first of the arcs that carry the most mass, or -1 if none carries any; and the log of that mass."""
    leader, best_high, best_low = -1, -np.inf, 0.0
    for arc in range(first, stop):
        high, low = _carried(logs, at, source, log_weight, arc)
        if (high - best_high) + (low - best_low) > 0:  # Never true of -inf, which gives -inf or NaN here.
            leader, best_high, best_low = arc, high, low
    return leader, best_high, best_low


@inlined
def _inflow(
    logs: Floats, at: int, source: Ints, log_weight: Floats, first: int, stop: int, best_only: bool
) -> tuple[float, float]:
    """The log of the mass that a run of arcs carries."""
    leader, best_high, best_low = _leader(logs, at, source, log_weight, first, stop)
    if leader < 0 or best_only:
        return best_high, best_low
    mass = 1.0
    for arc in range(first, stop):
        high, low = _carried(logs, at, source, log_weight, arc)
        gap = (high - best_high) + (low - best_low)
        if arc != leader and gap > _NEGLIGIBLE:
            mass += math.exp(gap)
    return best_high, best_low + (math.log(mass) if mass > 1 else 0.0)


@loop_kernel
def forward(
    log_start: Floats,
    first: Ints,
    source: Ints,
    log_weight: Floats,
    table: Floats,
    begin: int,
    offsets: Ints,
    logs: Floats,
    totals: Floats,
    lived: Ints,
    peaks: Floats,
    best_only: bool,
) -> None:
    """Advance through the steps `begin`, `begin` + 1, ... whose log densities are the rows of `table`.

    `logs[t % len(logs)]` receives log alpha less the sum of `peaks` so far; two rows of each are enough for a
    likelihood. `totals[n]` gathers sequence n's log-likelihood, and `lived[n]` counts its possible steps.
    With `best_only`, maxima replace the sums, which makes this Viterbi's recursion.
    """
    size, n = len(log_start), sequence_at(offsets, begin)
    now = (begin + len(logs) - 1) % len(logs)
    for row in range(len(table)):
        t, before = begin + row, 2 * size * now
        now = now + 1 if now + 1 < len(logs) else 0
        at, peak, starting = 2 * size * now, -np.inf, t == offsets[n]
        for j in range(size):
            if starting:
                high, low = log_start[j], 0.0
            else:
                high, low = _inflow(logs, before, source, log_weight, first[j], first[j + 1], best_only)
            high, low = add(high, low, item(table, row * size + j))
            set_item(logs, at + 2 * j, high)
            set_item(logs, at + 2 * j + 1, low)
            peak = max(peak, high + low)
        if peak > -np.inf:
            lived[n] += 1
            for cell in range(at, at + 2 * size, 2):
                high, low = add(item(logs, cell), item(logs, cell + 1), -peak)
                high, low = add(high, 0.0, low)
                set_item(logs, cell, high)
                set_item(logs, cell + 1, low)
        peaks[now] = peak
        totals[n, 0], totals[n, 1] = add(totals[n, 0], totals[n, 1], peak)
        if t + 1 == offsets[n + 1]:
            high, low = _inflow(logs, at, source, log_weight, first[size], first[size + 1], best_only)
            totals[n, 0], totals[n, 1] = add(totals[n, 0], totals[n, 1] + low, high)
            n += 1


@kernel
def predict(first: Ints, source: Ints, log_weight: Floats, logs: Floats) -> Floats:
    """Each row of `logs` moved on by one transition."""
    length, size, _ = logs.shape
    moved = np.empty((length, size))
    for t in range(length):
        for j in range(size):
            high, low = _inflow(logs, 2 * size * t, source, log_weight, first[j], first[j + 1], False)
            moved[t, j] = high + low
    return moved


@loop_kernel
def trace_back(first: Ints, source: Ints, log_weight: Floats, logs: Floats, offsets: Ints, path: Ints) -> None:
    size = logs.shape[1]
    for n in range(len(offsets) - 1):
        state: int = size
        for t in range(offsets[n + 1] - 1, offsets[n] - 1, -1):
            arc, _, _ = _leader(logs, 2 * size * t, source, log_weight, first[state], first[state + 1])
            state = int(source[arc])
            path[t] = state


@inlined
def _hand_back(
    logs: Floats,
    t: int,
    source: Ints,
    log_weight: Floats,
    first: int,
    stop: int,
    mass: float,
    sent: Floats,
    posteriors: Floats,
    uses: Floats,
) -> None:
    """Divide a state's posterior among its predecessors at step t, in proportion to what they sent it."""
    size = logs.shape[1]
    leader, best_high, best_low = _leader(logs, 2 * size * t, source, log_weight, first, stop)
    total = 0.0
    for arc in range(first, stop):
        high, low = _carried(logs, 2 * size * t, source, log_weight, arc)
        gap = (high - best_high) + (low - best_low)
        share = 1.0 if arc == leader else math.exp(gap) if gap > _UNDERFLOW else 0.0
        set_item(sent, arc - first, share)
        total += share
    mass /= total
    for arc in range(first, stop):
        cell, share = t * size + source[np.uint64(arc)], mass * item(sent, arc - first)
        set_item(posteriors, cell, item(posteriors, cell) + share)
        set_item(uses, arc, item(uses, arc) + share)


@kernel
def smooth(
    first: Ints,
    source: Ints,
    log_weight: Floats,
    logs: Floats,
    offsets: Ints,
    weights: Floats,
    posteriors: Floats,
    uses: Floats,
) -> None:
    """Fill `posteriors` and add each arc's expected count to `uses`, each sequence times its weight."""
    size = logs.shape[1]
    sent, recent = np.empty(size), np.zeros(len(source))
    for n in range(len(offsets) - 1):
        last = offsets[n + 1] - 1
        for t in range(last, offsets[n] - 1, -1):
            for i in range(size):
                posteriors[t, i] = 0.0
            if weights[n] == 0:
                continue
            for j in range(size if t == last else 0, size + 1 if t == last else size):
                mass = weights[n] if t == last else item(posteriors, (t + 1) * size + j)
                if mass > 0:
                    _hand_back(logs, t, source, log_weight, first[j], first[j + 1], mass, sent, posteriors, recent)
            # Rounding would otherwise let the total drift over a long sequence.
            total = 0.0
            for i in range(size):
                total += posteriors[t, i]
            for i in range(size if total > 0 else 0):
                posteriors[t, i] *= weights[n] / total
            if t % 1024 == 0 or t == offsets[n]:  # Summing in two stages keeps the digits of long sequences.
                for arc in range(len(source)):
                    uses[arc], recent[arc] = uses[arc] + recent[arc], 0.0
