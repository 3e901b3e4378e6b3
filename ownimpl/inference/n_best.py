"""The n most probable paths: Viterbi, keeping n paths into each state instead of one."""

from itertools import accumulate, pairwise

import numpy as np

from ownimpl.arrays import Ints, Logs
from ownimpl.core.decimals import decimals, like, precision
from ownimpl.core.probability import peak
from ownimpl.emissions.evidence import Evidence
from ownimpl.fast.lattice import Lattice
from ownimpl.inference.enumeration import path_log_probability
from ownimpl.transitions.chain import Chain


def n_best(chain: Chain, evidence: Evidence, n: int) -> list[tuple[Ints, float]]:
    """The paths of positive probability among the best n, best first, each with its log probability."""
    table = evidence.table()
    outliers = evidence.outliers(0, table)
    with np.errstate(over="ignore"):
        paths = _ranked(chain, table, n + 1 if len(outliers) else n)
    scores = [path_log_probability(chain, table, path) for path in paths]
    if len(outliers) and not (len(paths) > n and all(a - b > 1e-9 * abs(b) for a, b in pairwise(scores))):
        # Rounding may have decided the order, or an overflow may have hidden a path.
        exact = decimals(table)
        exact[outliers] = evidence.exact(outliers, table[outliers])
        with precision():
            paths = _ranked(chain, exact, n)
        scores = [path_log_probability(chain, table, path) for path in paths]
    if not paths:
        Lattice.of(chain, evidence).possible(evidence.batch.lags)
    # Rounding must not make a later path's score the higher.
    return list(zip(paths, accumulate(scores, min), strict=True))[:n]


def _ranked(chain: Chain, log_densities: Logs, n: int) -> list[Ints]:
    relative = log_densities - peak(log_densities)
    start, matrices, end = (like(relative, logs) for logs in (chain.log_start, chain.log_matrices, chain.log_end))
    # The surviving partial paths: the last state and score of each, and for each step where each came from.
    states, scores = np.arange(chain.size), start + relative[0]
    history = [(states, states)]
    for t, density in enumerate(relative[1:], 1):
        candidates = (scores - peak(scores)) + matrices[chain.matrix_at(t)][states].T
        ranked = np.argsort(-candidates, axis=1, kind="stable")[:, :n]
        extended = np.take_along_axis(candidates, ranked, axis=1) + density[:, None]
        states, rank = np.nonzero(extended > -np.inf)
        if not len(states):
            return []
        scores = extended[states, rank]
        history.append((states, ranked[states, rank]))
    final = scores - peak(scores) + end[states]
    survivors = np.argsort(-final, kind="stable")[:n]
    survivors = survivors[final[survivors] > -np.inf]
    paths = np.empty((len(survivors), len(history)), dtype=np.int64)
    for t, (states, parents) in reversed(list(enumerate(history))):
        paths[:, t], survivors = states[survivors], parents[survivors]
    return list(paths)
