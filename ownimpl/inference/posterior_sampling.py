"""Paths drawn from the posterior: filter forward, sample backward."""

import numpy as np

from ownimpl.arrays import Ints
from ownimpl.inference.filtering import Lattice
from ownimpl.probability import draw


def sample_paths(lattice: Lattice, count: int, rng: np.random.Generator) -> Ints:
    paths = np.empty((count, len(lattice.logs)), dtype=np.int64)
    paths[:, -1] = draw(lattice.final()[None], np.zeros(count, dtype=np.int64), rng)
    for t in range(paths.shape[1] - 2, -1, -1):
        paths[:, t] = draw(lattice.origins(t, t + 1)[0].T, paths[:, t + 1], rng)
    return paths
