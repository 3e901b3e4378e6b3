"""Right: each state is the best way into the one chosen after it."""

import numpy as np


def viterbi(model, sequence):
    with np.errstate(divide="ignore"):
        start, transition = np.log(model.start), np.log(model.transition)
    first, *rest = model.log_densities(sequence)
    columns = [start + first]
    for density in rest:
        columns.append((columns[-1][:, None] + transition).max(axis=0) + density)
    path = [columns.pop().argmax()]
    for column in reversed(columns):
        path.append((column + transition[:, path[-1]]).argmax())
    return path[::-1]
