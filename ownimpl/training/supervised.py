"""Training from known paths, by counting."""

from collections.abc import Iterable, Sized

import numpy as np

from ownimpl.arrays import Ints, Paths, Statistics
from ownimpl.core.batch import Batch
from ownimpl.core.labels import Names
from ownimpl.emissions.evidence import Evidence
from ownimpl.transitions.process import Counts, Process


def read_paths(paths: Paths, states: Names, batch: Batch) -> Ints:
    """The paths as indices, end to end like the batch."""
    listed = list(paths) if isinstance(paths, Iterable) else []
    if len(listed) != len(batch):
        raise ValueError(f"paths has {len(listed)} entries, but must have one for each of {len(batch)} sequence(s).")
    lengths = np.diff(batch.offsets).tolist()
    for n, path in enumerate(listed):
        if batch.lags and isinstance(path, Sized) and len(path) != lengths[n]:
            raise ValueError(
                f"path {n} has {len(path)} steps, but must have {lengths[n]}: "
                f"the first {batch.lags} of its sequence are given, and have no state."
            )
    return np.concatenate([states.indices(path, f"path {n}", lengths[n]) for n, path in enumerate(listed)])


def path_counts(process: Process, evidence: Evidence, path: Ints) -> Counts:
    size, offsets, chain = evidence.size, evidence.batch.offsets, process.over(evidence.timeline, 0, len(path))
    steps = np.delete(np.arange(len(path)), offsets[:-1])
    moves = np.bincount(
        (chain.matrix_at(steps) * size + path[steps - 1]) * size + path[steps], None, chain.matrices.size
    )
    return Counts(
        np.bincount(path[offsets[:-1]], minlength=size).astype(np.float64),
        process.transitions.tally(moves.reshape(-1, size, size).astype(np.float64)),
        np.bincount(path[offsets[1:] - 1], minlength=size).astype(np.float64),
        emission_counts(evidence, path),
    )


def emission_counts(evidence: Evidence, path: Ints) -> Statistics:
    certain = np.eye(evidence.size)
    return evidence.gather(0, len(path), lambda first, stop: certain[path[first:stop]])
