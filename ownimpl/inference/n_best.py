"""The n most probable paths: Viterbi, keeping n paths into each state instead of one."""

import numpy as np

from ownimpl.arrays import Floats, Ints
from ownimpl.chain import Chain
from ownimpl.probability import peak


def n_best(chain: Chain, log_densities: Floats, n: int) -> list[Ints]:
    """The paths of positive probability among the best n, best first."""
    relative = log_densities - peak(log_densities)
    # The surviving partial paths: the last state and score of each, and for each step where each came from.
    states, scores = np.arange(chain.size), chain.log_start + relative[0]
    history = [(states, states)]
    for density in relative[1:]:
        candidates = (scores - peak(scores)) + chain.log_transition[states].T
        ranked = np.argsort(-candidates, axis=1, kind="stable")[:, :n]
        extended = np.take_along_axis(candidates, ranked, axis=1) + density[:, None]
        states, rank = np.nonzero(extended > -np.inf)
        scores = extended[states, rank]
        history.append((states, ranked[states, rank]))
    final = scores - peak(scores) + chain.log_end[states]
    survivors = np.argsort(-final, kind="stable")[:n]
    survivors = survivors[final[survivors] > -np.inf]
    paths = np.empty((len(survivors), len(history)), dtype=np.int64)
    for t, (states, parents) in reversed(list(enumerate(history))):
        paths[:, t], survivors = states[survivors], parents[survivors]
    return list(paths)
