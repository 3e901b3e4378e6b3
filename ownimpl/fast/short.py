"""One short array, straight to a lockstep kernel. Reading it into a batch and planning would take longer than the work.

A bad value fails the kernel's own checks. Each function then gives None, as it does for whatever else is not plain, and
the usual way finds the answer or the error.
"""

from collections.abc import Callable
from functools import cache
from math import isnan

import numpy as np

from ownimpl.arrays import Floats, Ints, Values, read_only
from ownimpl.core.batch import Steps
from ownimpl.emissions.base import Emission
from ownimpl.emissions.densities import outlier_limit
from ownimpl.fast import plan
from ownimpl.fast.lockstep import BLOCK_CELLS, LIMIT_OF_A_SCORE, NO_COUNTS, NO_ROWS
from ownimpl.fast.sources import Fused, SymbolSource, fused
from ownimpl.kernels.lockstep import sweeps
from ownimpl.kernels.lockstep.stretches import Span
from ownimpl.transitions.chain import Chain
from ownimpl.transitions.process import Process

_SYMBOLS, _NUMBERS = np.dtype(np.int64), np.dtype(np.float64)
_LIMIT = outlier_limit(1)
_MOST_STEPS = 1000  # Beyond that, cutting the sequence repays a plan.


def _read(
    process: Process, emission: Emission, sequence: Steps, in_logs: bool = False
) -> tuple[Chain, Fused, Values] | None:
    if type(sequence) is not np.ndarray or not 0 < sequence.ndim < 3:
        return None
    steps, chain = len(sequence), process.constant
    source = fused(emission, in_logs) if 0 < steps <= _MOST_STEPS and chain else None
    if not (chain and source and steps * plan.work_of_a_row(process.size, source.features) <= plan.SMALL_WORK):
        return None
    if isinstance(source, SymbolSource):
        if sequence.dtype != _SYMBOLS or sequence.size != steps:
            return None
        rows: Values = sequence.ravel()
    else:
        if sequence.dtype != _NUMBERS or sequence.size != steps * source.layout.shape[1]:
            return None
        rows = sequence.ravel().reshape(steps, -1)
    return chain, source, read_only(rows)


@cache
def _whole(steps: int) -> tuple[Ints, Span]:
    return read_only(np.array([0, steps], np.int64)), (0, steps, 0, steps, steps)


def _score(
    kernel: Callable[..., float], chain: Floats, source: Fused, rows: Values, limit: float, answers: object
) -> float:
    (symbols, normals, _), (offsets, span), scores = source.of(rows), _whole(len(rows)), np.zeros(1)
    kernel(chain, symbols, normals, None, offsets, span, limit, BLOCK_CELLS, scores, NO_ROWS, answers)
    return scores.item()


def log_likelihood(process: Process, emission: Emission, sequence: Steps) -> float | None:
    if not (found := _read(process, emission, sequence)):
        return None
    chain, source, rows = found
    score = _score(sweeps.sum_paths, chain.table, source, rows, LIMIT_OF_A_SCORE, None)
    return None if isnan(score) else score


def best_path(process: Process, emission: Emission, sequence: Steps) -> tuple[Ints, float] | None:
    if not (found := _read(process, emission, sequence, in_logs=True)):
        return None
    (chain, source, rows), path = found, np.empty(len(sequence), _SYMBOLS)
    score = _score(sweeps.best_paths, chain.log_table, source, rows, _LIMIT, path)
    return None if isnan(score) else (path, score)


def posteriors(process: Process, emission: Emission, sequence: Steps) -> Floats | None:
    if not (found := _read(process, emission, sequence)):
        return None
    (chain, source, rows), table = found, np.empty((len(sequence), process.size))
    answers = NO_ROWS, table.ravel(), NO_COUNTS, source.no_sums
    return None if isnan(_score(sweeps.sum_paths, chain.table, source, rows, _LIMIT, answers)) else table


def sums(process: Process, emission: Emission, sequence: Steps) -> tuple[Floats, Fused, Floats, Floats] | None:
    """The chain's table and the source, and then the sums for each."""
    if not (found := _read(process, emission, sequence)):
        return None
    chain, source, rows = found
    counts, own = np.zeros(chain.table.shape), source.blank()
    score = _score(sweeps.sum_paths, chain.table, source, rows, _LIMIT, (NO_ROWS, NO_ROWS, counts, own))
    return None if isnan(score) else (chain.table, source, counts, own)
