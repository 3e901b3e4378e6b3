"""Fixed-lag smoothing: each state given the observations up to `lag` steps after it."""

import numpy as np

from ownimpl.arrays import Floats
from ownimpl.fast.lattice import Lattice

_BLOCK_CELLS = 1 << 20


def fixed_lag(lattice: Lattice, lag: int) -> Floats:
    """Row t is the filtered row of step t + lag, carried back to step t."""
    filtered = lattice.filtered()
    length, size = filtered.shape
    shared = max(length - 1 - lag, 0)  # From here on, every row has seen the whole sequence.
    rows: Floats = filtered[np.minimum(np.arange(length) + min(lag, length), length - 1)]
    for t in range(length - 2, shared - 1, -1):
        rows[t] = (lattice.origins(t, t + 1)[0] * rows[t + 1]).sum(axis=1)
    block = max(_BLOCK_CELLS // size**2, 1)
    # Each block of steps is crossed, last step first, by every row whose window overlaps it.
    for stop in range(length - 1, 0, -block) if shared else ():
        first = max(stop - block, 0)
        origins = lattice.origins(first, stop)
        for ahead in range(lag - 1, -1, -1):
            low, high = max(first - ahead, 0), min(stop - ahead, shared)
            if low < high:
                crossed = origins[low + ahead - first : high + ahead - first]
                rows[low:high] = np.einsum("tij,tj->ti", crossed, rows[low:high])
    return rows
