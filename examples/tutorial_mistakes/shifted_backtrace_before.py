"""Wrong: each state is recorded after following its pointer, so the path comes out one step late."""

import numpy as np


def viterbi(model, sequence):
    with np.errstate(divide="ignore"):
        start, transition = np.log(model.start), np.log(model.transition)
    densities = model.log_densities(sequence)
    scores, pointers = np.zeros(densities.shape), np.zeros(densities.shape, dtype=int)
    scores[0] = start + densities[0]
    for t in range(1, len(sequence)):
        candidates = scores[t - 1][:, None] + transition
        scores[t], pointers[t] = candidates.max(axis=0) + densities[t], candidates.argmax(axis=0)
    state, path = scores[-1].argmax(), []
    for t in reversed(range(len(sequence))):
        state = pointers[t][state]
        path.append(state)
    return path[::-1]
