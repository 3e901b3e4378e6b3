"""The stationary distribution, by the elimination of Grassmann, Taksar and Heyman."""

import numpy as np
from numpy.typing import ArrayLike

from ownimpl.arrays import Bools, Floats, Ints
from ownimpl.core.errors import UnsupportedError
from ownimpl.core.probability import log_sum, shares
from ownimpl.core.timeline import Timeline, read_inputs, require_inputs
from ownimpl.transitions.process import Process


def stationary(process: Process, inputs: ArrayLike | None) -> Floats:
    count = process.transitions.input_count
    if not (process.constant or (count and inputs is not None)):
        remedy = " Pass one row as inputs=, for the distribution if those inputs held for ever." if count else ""
        raise UnsupportedError(f"transitions that change from step to step have no stationary distribution.{remedy}")
    row = read_inputs(None if inputs is None else [np.reshape(inputs, (1, -1))], [1])
    require_inputs(row, count)
    chain = process.over(Timeline(np.array([0, 1]), 0, row), 0, 1)
    if chain.end is not None:
        raise ValueError("a model with end probabilities has no stationary distribution: its sequences stop.")
    recurrent = _only_closed_class(chain.log_matrices[0] > -np.inf)
    distribution = np.zeros(chain.size)
    distribution[recurrent] = _eliminate(chain.log_matrices[0][np.ix_(recurrent, recurrent)])
    return distribution


def _only_closed_class(allowed: Bools) -> Ints:
    from scipy.sparse.csgraph import connected_components

    _, classes = connected_components(allowed, connection="strong")
    source, target = np.nonzero(allowed)
    closed = np.setdiff1d(classes, classes[source[classes[source] != classes[target]]])
    if len(closed) > 1:
        one, other = sorted(int(np.argmax(classes == label)) for label in closed[:2])
        raise ValueError(
            f"the stationary distribution is not unique: the chain has {len(closed)} closed sets of states. "
            f"For one, states {one} and {other} can never reach each other."
        )
    return np.flatnonzero(classes == closed[0])


def _eliminate(logs: Floats) -> Floats:
    """Remove the last state, rerouting the paths through it, until one is left.

    Nothing is ever subtracted, so a chain that is nearly decoupled loses no digits; in logs nothing underflows.
    """
    for last in range(len(logs) - 1, 0, -1):
        logs[:last, last] -= log_sum(logs[last, :last])
        logs[:last, :last] = np.logaddexp(logs[:last, :last], logs[:last, last, None] + logs[last, :last])
    visits = np.zeros(len(logs))
    for state in range(1, len(logs)):
        visits[state] = log_sum(visits[:state] + logs[:state, state])
    return shares(visits)
