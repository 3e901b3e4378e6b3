"""Paths drawn from the posterior: filter forward, sample backward."""

import numpy as np

from ownimpl.arrays import Floats, Ints
from ownimpl.core.probability import draw
from ownimpl.fast.lattice import Lattice
from ownimpl.kernels.compiler import loop_kernel

_BLOCK_CELLS = 1 << 18


@loop_kernel
def _walk_back(edges: Floats, uniform: Floats, first: int, paths: Ints) -> None:
    """`edges[t, :, j]` are the running sums of the chances of each state at first + t, given j after it."""
    for t in range(len(edges) - 1, -1, -1):
        for n in range(len(paths)):
            following, state = paths[n, first + t + 1], 0
            while edges[t, state, following] / edges[t, -1, following] <= uniform[t, n]:
                state += 1
            paths[n, first + t] = state


def sample_paths(lattice: Lattice, count: int, rng: np.random.Generator) -> Ints:
    paths = np.empty((count, len(lattice.logs)), dtype=np.int64)
    paths[:, -1] = draw(lattice.final()[None], np.zeros(count, dtype=np.int64), rng)
    block = max(_BLOCK_CELLS // (lattice.chain.size**2 + count), 1)
    for stop in range(paths.shape[1] - 1, 0, -block):
        first = max(stop - block, 0)
        _walk_back(lattice.origins(first, stop).cumsum(axis=1), rng.random((stop - first, count)), first, paths)
    return paths
