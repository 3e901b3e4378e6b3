"""The Viterbi recursion."""

import numpy as np

from ownimpl.arrays import Floats, Ints, Values
from ownimpl.kernels.compensated import add
from ownimpl.kernels.compiler import kernel


@kernel
def decode(
    log_start: Floats,
    log_transition: Floats,
    log_end: Floats,
    table: Floats,
    begin: int,
    offsets: Ints,
    scores: Floats,
    came_from: Values,
    totals: Floats,
    path: Ints,
) -> None:
    size = len(log_start)
    fresh = np.empty(size)
    n = 0
    while offsets[n + 1] <= begin:
        n += 1
    for row in range(len(table)):
        t = begin + row
        best = -np.inf
        for j in range(size):
            best = max(best, table[row, j])
        peak = -np.inf
        for j in range(size):
            score = log_start[j]
            if t > offsets[n]:
                score, came_from[t, j] = -np.inf, 0
                for i in range(size):
                    if scores[i] + log_transition[i, j] > score:
                        score, came_from[t, j] = scores[i] + log_transition[i, j], i
            fresh[j] = score + (table[row, j] - best) if best > -np.inf else best
            peak = max(peak, fresh[j])
        for j in range(size):
            scores[j] = fresh[j] - peak if peak > -np.inf else peak
        totals[n, 0], totals[n, 1] = add(totals[n, 0], totals[n, 1], peak + best)
        if t + 1 == offsets[n + 1]:
            state = 0
            for j in range(size):
                if scores[j] + log_end[j] > scores[state] + log_end[state]:
                    state = j
            totals[n, 0], totals[n, 1] = add(totals[n, 0], totals[n, 1], scores[state] + log_end[state])
            path[t] = state
            for s in range(t, offsets[n], -1):
                path[s - 1] = came_from[s, path[s]]
            n += 1
