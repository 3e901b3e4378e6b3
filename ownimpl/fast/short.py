"""One short array, straight to a lockstep kernel. Reading it into a batch and planning would take longer than the work.

A bad value fails the kernel's own checks. Each function then gives None, as it does for whatever else is not plain, and
the usual way finds the answer or the error.
"""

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


Short = tuple[Chain, Fused, Values, Ints, Span]


def _read(process: Process, emission: Emission, sequence: Steps, in_logs: bool = False) -> Short | None:
    if type(sequence) is not np.ndarray or not 0 < sequence.ndim < 3:
        return None
    steps, chain = len(sequence), process.constant
    if not (steps and chain and plan.is_small(steps, process.size) and (source := fused(emission, in_logs))):
        return None
    if isinstance(source, SymbolSource):
        if sequence.dtype != _SYMBOLS or sequence.size != steps:
            return None
        rows: Values = sequence.ravel()
    else:
        if sequence.dtype != _NUMBERS or sequence.size != steps * source.layout.shape[1]:
            return None
        rows = sequence.ravel().reshape(steps, -1)
    read_only(rows)
    return chain, source, rows, _offsets(steps), (0, steps, 0, steps, steps)


@cache
def _offsets(steps: int) -> Ints:
    offsets = np.array([0, steps], np.int64)
    return read_only(offsets)


def log_likelihood(process: Process, emission: Emission, sequence: Steps) -> float | None:
    if not (found := _read(process, emission, sequence)):
        return None
    chain, source, rows, offsets, span = found
    score = sweeps.sum_paths(chain.table, *source.of(rows), offsets, span, LIMIT_OF_A_SCORE, BLOCK_CELLS, None)[
        1
    ].item()
    return None if isnan(score) else score


def best_path(process: Process, emission: Emission, sequence: Steps) -> tuple[Ints, float] | None:
    if not (found := _read(process, emission, sequence, in_logs=True)):
        return None
    (chain, source, rows, offsets, span), path = found, np.empty(len(sequence), _SYMBOLS)
    score = sweeps.best_paths(chain.log_table, *source.of(rows), offsets, span, _LIMIT, BLOCK_CELLS, path)[1].item()
    return None if isnan(score) else (path, score)


def posteriors(process: Process, emission: Emission, sequence: Steps) -> Floats | None:
    if not (found := _read(process, emission, sequence)):
        return None
    (chain, source, rows, offsets, span), table = found, np.empty((len(sequence), process.size))
    answers = NO_ROWS, table.ravel(), NO_COUNTS, source.no_sums
    score = sweeps.sum_paths(chain.table, *source.of(rows), offsets, span, _LIMIT, BLOCK_CELLS, answers)[1].item()
    return None if isnan(score) else table


def sums(process: Process, emission: Emission, sequence: Steps) -> tuple[Floats, Fused, Floats, Floats] | None:
    """The chain's table and the source, and then the sums for each."""
    if not (found := _read(process, emission, sequence)):
        return None
    chain, source, rows, offsets, span = found
    counts, own = np.zeros(chain.table.shape), source.blank()
    answers = NO_ROWS, NO_ROWS, counts, own
    score = sweeps.sum_paths(chain.table, *source.of(rows), offsets, span, _LIMIT, BLOCK_CELLS, answers)[1].item()
    return None if isnan(score) else (chain.table, source, counts, own)
