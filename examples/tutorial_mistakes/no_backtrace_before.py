"""Wrong: the best cells of the columns belong to different paths."""

import numpy as np


def viterbi(model, sequence):
    with np.errstate(divide="ignore"):
        start, transition = np.log(model.start), np.log(model.transition)
    first, *rest = model.log_densities(sequence)
    columns = [start + first]
    for density in rest:
        columns.append((columns[-1][:, None] + transition).max(axis=0) + density)
    return [column.argmax() for column in columns]
