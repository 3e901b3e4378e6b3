"""Right: rows are the states being left, so the vector goes on the left."""

import numpy as np


def log_likelihood(model, sequence):
    belief, total = model.start, 0.0
    for density in model.densities(sequence):
        joint = belief * density
        if not joint.any():
            return -np.inf
        total += np.log(joint.sum())
        belief = joint @ model.transition / joint.sum()
    return total
