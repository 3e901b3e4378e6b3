"""Forward filtering and backward smoothing in log space, over the non-zero transitions only.

Each log is two floats, high + low. A state that falls 1e9 nats behind therefore keeps its digits, and has them
if it recovers. These kernels take every input that the scaled ones hand over.
"""

import math

import numpy as np

from ownimpl.arrays import Floats, Ints
from ownimpl.kernels.compensated import add
from ownimpl.kernels.compiler import inlined, kernel

NEGLIGIBLE = -50.0  # exp(-50) = 2e-22 cannot change a sum that is at least 1.
UNDERFLOW = -746.0


@inlined
def _leader(logs: Floats, t: int, source: Ints, log_weight: Floats, first: int, stop: int) -> int:
    """The arc that carries the most mass, or -1 if none carries any."""
    leader, high, low = -1, -np.inf, 0.0
    for arc in range(first, stop):
        i = source[arc]
        if logs[t, i, 0] > -np.inf and (logs[t, i, 0] - high) + (logs[t, i, 1] + log_weight[arc] - low) > 0:
            leader, high, low = arc, logs[t, i, 0], logs[t, i, 1] + log_weight[arc]
    return leader


@inlined
def _behind(logs: Floats, t: int, source: Ints, log_weight: Floats, arc: int, leader: int) -> float:
    i, best = source[arc], source[leader]
    gap: float = (logs[t, i, 0] - logs[t, best, 0]) + (logs[t, i, 1] - logs[t, best, 1])
    return gap + float(log_weight[arc] - log_weight[leader])


@inlined
def _inflow(logs: Floats, t: int, source: Ints, log_weight: Floats, first: int, stop: int) -> tuple[float, float]:
    """The log of the mass that a run of arcs carries out of step t."""
    leader = _leader(logs, t, source, log_weight, first, stop)
    if leader < 0:
        return -np.inf, 0.0
    rest = 0.0
    for arc in range(first, stop):
        if arc != leader:
            gap = _behind(logs, t, source, log_weight, arc, leader)
            if gap > NEGLIGIBLE:
                rest += math.exp(gap)
    gain = log_weight[leader] + (math.log1p(rest) if rest > 0 else 0.0)
    return add(logs[t, source[leader], 0], logs[t, source[leader], 1], gain)


@kernel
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
) -> None:
    """Advance through the steps `begin`, `begin` + 1, ... whose log densities are the rows of `table`.

    `logs[t % len(logs), j]` receives log alpha less the sum of `peaks` so far; two rows of each are enough for a
    likelihood. `totals[n]` gathers sequence n's log-likelihood, and `lived[n]` counts its possible steps.
    """
    size = len(log_start)
    n = 0
    while offsets[n + 1] <= begin:
        n += 1
    now = (begin + len(logs) - 1) % len(logs)
    for row in range(len(table)):
        t = begin + row
        before, now = now, (now + 1 if now + 1 < len(logs) else 0)
        peak = -np.inf
        for j in range(size):
            if t == offsets[n]:
                high, low = log_start[j], 0.0
            else:
                high, low = _inflow(logs, before, source, log_weight, first[j], first[j + 1])
            logs[now, j, 0], logs[now, j, 1] = add(high, low, table[row, j])
            peak = max(peak, logs[now, j, 0])
        if peak > -np.inf:
            lived[n] += 1
            for j in range(size):
                high, low = add(logs[now, j, 0], logs[now, j, 1], -peak)
                logs[now, j, 0], logs[now, j, 1] = add(high, 0.0, low)
        peaks[now] = peak
        totals[n, 0], totals[n, 1] = add(totals[n, 0], totals[n, 1], peak)
        if t + 1 == offsets[n + 1]:
            high, low = _inflow(logs, now, source, log_weight, first[size], first[size + 1])
            totals[n, 0], totals[n, 1] = add(totals[n, 0], totals[n, 1] + low, high)
            n += 1


@kernel
def predict(first: Ints, source: Ints, log_weight: Floats, logs: Floats) -> Floats:
    """Row t of `logs` moved on by one transition."""
    moved = np.empty((logs.shape[0], logs.shape[1]))
    for t in range(logs.shape[0]):
        for j in range(logs.shape[1]):
            high, low = _inflow(logs, t, source, log_weight, first[j], first[j + 1])
            moved[t, j] = high + low
    return moved


@kernel
def smooth(
    first: Ints,
    source: Ints,
    log_weight: Floats,
    logs: Floats,
    offsets: Ints,
    weights: Floats,
    posteriors: Floats,
    moves: Floats,
) -> None:
    """Fill `posteriors` and add to the transition counts `moves`, each sequence times its weight.

    Walking back, each state hands its posterior to its predecessors in proportion to what they sent it.
    """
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
                mass = weights[n] if t == last else posteriors[t + 1, j]
                if mass == 0:
                    continue
                leader = _leader(logs, t, source, log_weight, first[j], first[j + 1])
                total = 0.0
                for arc in range(first[j], first[j + 1]):
                    gap = _behind(logs, t, source, log_weight, arc, leader)
                    sent[source[arc]] = 1.0 if arc == leader else math.exp(gap) if gap > UNDERFLOW else 0.0
                    total += sent[source[arc]]
                mass /= total
                for arc in range(first[j], first[j + 1]):
                    i = source[arc]
                    posteriors[t, i] += mass * sent[i]
                    recent[arc] += mass * sent[i]
            # Rounding would otherwise let the total drift over a long sequence.
            total = 0.0
            for i in range(size):
                total += posteriors[t, i]
            for i in range(size):
                posteriors[t, i] = posteriors[t, i] / total * weights[n]
            if t % 1024 == 0 or t == offsets[n]:  # Summing in two stages keeps the digits of long sequences.
                for j in range(size):
                    for arc in range(first[j], first[j + 1]):
                        moves[source[arc], j] += recent[arc]
                        recent[arc] = 0.0
