"""Wrong: `transition @ joint` sums over where each state goes, not over where it came from."""

import numpy as np


def log_likelihood(model, sequence):
    belief, total = model.start, 0.0
    for density in model.densities(sequence):
        joint = belief * density
        if not joint.any():
            return -np.inf
        total += np.log(joint.sum())
        belief = model.transition @ joint / joint.sum()
    return total
