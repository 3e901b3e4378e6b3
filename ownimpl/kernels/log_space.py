"""Forward filtering, backward smoothing and decoding in log space, over the non-zero transitions only.

Each log is two floats, high + low, so a state that falls far behind has its digits if it recovers. After an outlier
it also has a part in `wholes`; that is None otherwise, and the compiler removes it. These kernels take every input
that the faster ones hand over.

`first`, `source`, `log_weights` and `which` are a chain's `Arcs`. `logs` is (rows, K, 2).
"""

import math

import numpy as np

from ownimpl.arrays import Floats, Ints
from ownimpl.kernels.compensated import add
from ownimpl.kernels.compiler import inlined, kernel, loop_kernel
from ownimpl.kernels.rows import sequence_at
from ownimpl.kernels.simd import item, set_item
from ownimpl.kernels.wholes import difference, inherit

_NEGLIGIBLE = -45.0  # exp(-45) = 3e-20 cannot change a sum that is at least 1.
_UNDERFLOW = -746.0

Flow = tuple[int, float, float]
"""The state that an arc leaves, or -1 for no arc; and high and low of the log of the mass that it carries."""


@inlined
def _matrix(which: Ints, step: int) -> int:
    """The last step has no move out of it, and takes any matrix: they all hold the arcs into the end."""
    matrix: int = which[step] if step < len(which) else 0
    return matrix


@inlined
def _carried(logs: Floats, row: int, source: Ints, log_weight: Floats, arc: int) -> Flow:
    state = source[np.uint64(arc)]
    at = 2 * (row * logs.shape[1] + state)
    return state, item(logs, at), item(logs, at + 1) + item(log_weight, arc)


@inlined
def _gap(flow: Flow, other: Flow, wholes: Floats | None, row: int) -> float:
    """How far one flow is ahead of another. It is -inf or NaN if the first carries nothing."""
    high = flow[1] - other[1]
    if wholes is not None and other[0] >= 0:
        high += difference(wholes, row, flow[0], other[0])
    return high + (flow[2] - other[2])


@inlined
def _leader(
    logs: Floats, wholes: Floats | None, row: int, source: Ints, log_weight: Floats, first: int, stop: int
) -> Flow:
    """The first of a run of arcs that carry the most mass."""
    leader = (-1, -np.inf, 0.0)
    for arc in range(first, stop):
        flow = _carried(logs, row, source, log_weight, arc)
        if _gap(flow, leader, wholes, row) > 0:
            leader = flow
    return leader


@inlined
def _inflow(
    logs: Floats,
    wholes: Floats | None,
    row: int,
    source: Ints,
    log_weight: Floats,
    first: int,
    stop: int,
    best_only: bool,
) -> Flow:
    """The leader of a run of arcs, with the mass of them all."""
    leader = _leader(logs, wholes, row, source, log_weight, first, stop)
    if leader[0] < 0 or best_only:
        return leader
    mass = 1.0
    for arc in range(first, stop):
        flow = _carried(logs, row, source, log_weight, arc)
        gap = _gap(flow, leader, wholes, row)
        if flow[0] != leader[0] and gap > _NEGLIGIBLE:
            mass += math.exp(gap)
    return leader[0], leader[1], leader[2] + (math.log(mass) if mass > 1 else 0.0)


@loop_kernel
def forward(
    log_start: Floats,
    first: Ints,
    source: Ints,
    log_weights: Floats,
    which: Ints,
    table: Floats,
    table_wholes: Floats | None,
    begin: int,
    offsets: Ints,
    logs: Floats,
    wholes: Floats | None,
    peaks: Floats,
    totals: Floats,
    possible_steps: Ints,
    surprises: Floats,
    best_only: bool,
) -> None:
    """Advance through the steps `begin`, `begin` + 1, ... which the rows of `table` and of `which` belong to.

    `logs[t % len(logs)]` receives log alpha less its whole part and the sum of `peaks` so far; two rows of each are
    enough for a likelihood. For sequence n, `totals[n]` gathers the log-likelihood less its whole part,
    `surprises[n]` is the size of the largest term in that, and `possible_steps[n]` counts the possible steps.
    With `best_only`, maxima replace the sums, which makes this Viterbi's recursion.
    """
    size, n = len(log_start), sequence_at(offsets, begin)
    now = (begin + len(logs) - 1) % len(logs)
    for row in range(len(table)):
        t, before, log_weight = begin + row, now, log_weights[_matrix(which, row)]
        now = now + 1 if now + 1 < len(logs) else 0
        at, peak, starting = 2 * size * now, -np.inf, t == offsets[n]
        for j in range(size):
            if starting:
                i, high, low = -1, log_start[j], 0.0
            else:
                i, high, low = _inflow(logs, wholes, before, source, log_weight, first[j], first[j + 1], best_only)
            high, low = add(high, low, item(table, row * size + j))
            set_item(logs, at + 2 * j, high)
            set_item(logs, at + 2 * j + 1, low)
            if wholes is not None and table_wholes is not None:
                inherit(wholes, now, j, before, i, table_wholes, row)
            peak = max(peak, high + low)
        if peak > -np.inf:
            possible_steps[n] += 1
            for cell in range(at, at + 2 * size, 2):
                high, low = add(item(logs, cell), item(logs, cell + 1), -peak)
                high, low = add(high, 0.0, low)
                set_item(logs, cell, high)
                set_item(logs, cell + 1, low)
        peaks[now], surprises[n] = peak, max(surprises[n], abs(peak))
        totals[n, 0], totals[n, 1] = add(totals[n, 0], totals[n, 1], peak)
        if t + 1 == offsets[n + 1]:
            _, high, low = _inflow(logs, wholes, now, source, log_weight, first[size], first[size + 1], best_only)
            totals[n, 0], totals[n, 1] = add(totals[n, 0], totals[n, 1] + low, high)
            surprises[n] = max(surprises[n], abs(high))
            n += 1


@loop_kernel
def predict(
    first: Ints,
    source: Ints,
    log_weights: Floats,
    which: Ints,
    logs: Floats,
    wholes: Floats | None,
    moved: Floats,
    leaders: Ints,
) -> None:
    """Each row of `logs` moved along the arcs; and for each result, the state whose whole part it has."""
    for t in range(len(logs)):
        log_weight = log_weights[_matrix(which, t)]
        for j in range(len(first) - 1):
            leaders[t, j], high, low = _inflow(logs, wholes, t, source, log_weight, first[j], first[j + 1], False)
            moved[t, j] = high + low


@kernel
def gaps(first: Ints, source: Ints, log_weights: Floats, which: Ints, logs: Floats, wholes: Floats | None) -> Floats:
    """[t][i][j]: the log of the mass on the arc from i to j, over that on the leading arc into j."""
    behind = np.full((len(logs), logs.shape[1], len(first) - 1), -np.inf)
    for t in range(len(logs)):
        log_weight = log_weights[_matrix(which, t)]
        for j in range(len(first) - 1):
            leader = _leader(logs, wholes, t, source, log_weight, first[j], first[j + 1])
            for arc in range(first[j], first[j + 1]):
                flow = _carried(logs, t, source, log_weight, arc)
                if flow[1] + flow[2] > -np.inf:
                    behind[t, flow[0], j] = _gap(flow, leader, wholes, t)
    return behind


@loop_kernel
def trace_back(
    first: Ints,
    source: Ints,
    log_weights: Floats,
    which: Ints,
    logs: Floats,
    wholes: Floats | None,
    offsets: Ints,
    path: Ints,
) -> None:
    """The path of an impossible sequence means nothing."""
    for n in range(len(offsets) - 1):
        state: int = logs.shape[1]
        for t in range(offsets[n + 1] - 1, offsets[n] - 1, -1):
            log_weight = log_weights[_matrix(which, t + 1)]
            state = max(_leader(logs, wholes, t, source, log_weight, first[state], first[state + 1])[0], 0)
            path[t] = state


@inlined
def _carry_back(
    logs: Floats,
    wholes: Floats | None,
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
    leader = _leader(logs, wholes, t, source, log_weight, first, stop)
    total = 0.0
    for arc in range(first, stop):
        flow = _carried(logs, t, source, log_weight, arc)
        gap = _gap(flow, leader, wholes, t)
        share = 1.0 if flow[0] == leader[0] else math.exp(gap) if gap > _UNDERFLOW else 0.0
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
    log_weights: Floats,
    which: Ints,
    logs: Floats,
    wholes: Floats | None,
    offsets: Ints,
    weights: Floats,
    posteriors: Floats,
    uses: Floats,
) -> None:
    """Fill `posteriors` and add the arcs' expected counts to `uses`, by matrix; each sequence times its weight."""
    size = logs.shape[1]
    sent, recent = np.empty(size), np.zeros(len(source))
    for n in range(len(offsets) - 1):
        last = offsets[n + 1] - 1
        for t in range(last, offsets[n] - 1, -1):
            for i in range(size):
                posteriors[t, i] = 0.0
            if weights[n] == 0:
                continue
            matrix = _matrix(which, t + 1)
            log_weight = log_weights[matrix]
            for j in range(size if t == last else 0, size + 1 if t == last else size):
                mass = weights[n] if t == last else item(posteriors, (t + 1) * size + j)
                if mass > 0:
                    _carry_back(
                        logs, wholes, t, source, log_weight, first[j], first[j + 1], mass, sent, posteriors, recent
                    )
            # Rounding would otherwise let the total drift over a long sequence.
            total = 0.0
            for i in range(size):
                total += posteriors[t, i]
            for i in range(size if total > 0 else 0):
                posteriors[t, i] *= weights[n] / total
            # Summing in two stages keeps the digits of long sequences.
            if t % 1024 == 0 or t == offsets[n] or len(which):
                for arc in range(len(source)):
                    uses[matrix, arc], recent[arc] = uses[matrix, arc] + recent[arc], 0.0
