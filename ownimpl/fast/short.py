"""One short array, straight to a lockstep kernel. Reading it into a batch and planning would take longer than the work.

A bad value fails the kernel's own checks. Each function then gives None, as it does for whatever else is not plain, and
the usual way finds the answer or the error.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from ownimpl.arrays import Floats, Ints, Values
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


class Short(NamedTuple):
    chain: Chain
    source: Fused
    rows: Values
    offsets: Ints
    span: Span


def read(process: Process, emission: Emission, sequence: Steps, in_logs: bool = False) -> Short | None:
    if type(sequence) is not np.ndarray or not sequence.ndim or not plan.is_small(steps := len(sequence), process.size):
        return None
    chain, source = process.constant, fused(emission, in_logs)
    if chain is None or source is None or not steps:
        return None
    if type(source) is SymbolSource:
        kind, shape = _SYMBOLS, (steps,)
    else:
        kind, shape = _NUMBERS, (steps, source.layout.shape[1])
    if sequence.dtype != kind or not (
        sequence.shape == shape or (sequence.size == steps == math.prod(shape) and sequence.ndim < 3)
    ):
        return None
    rows = sequence.ravel().reshape(shape)
    rows.setflags(False)
    return Short(chain, source, rows, *_whole(steps))


@cache
def _whole(steps: int) -> tuple[Ints, Span]:
    offsets = np.array([0, steps], np.int64)
    offsets.setflags(False)
    return offsets, (0, steps, 0, steps, steps)


def log_likelihood(process: Process, emission: Emission, sequence: Steps) -> float | None:
    if (short := read(process, emission, sequence)) is None:
        return None
    chain, source, rows, offsets, span = short
    swept = sweeps.sum_paths(chain.table, *source.of(rows), offsets, span, LIMIT_OF_A_SCORE, BLOCK_CELLS, None)
    score = swept[1].item()
    return score if score == score else None


def best_path(process: Process, emission: Emission, sequence: Steps) -> tuple[Ints, float] | None:
    if (short := read(process, emission, sequence, in_logs=True)) is None:
        return None
    (chain, source, rows, offsets, span), path = short, np.empty(len(sequence), _SYMBOLS)
    score = sweeps.best_paths(chain.log_table, *source.of(rows), offsets, span, _LIMIT, BLOCK_CELLS, path)[1].item()
    return (path, score) if score == score else None


def _smoothed(short: Short, posteriors: Floats, counts: Floats, sums: Floats) -> bool:
    (chain, source, rows, offsets, span), answers = short, (NO_ROWS, posteriors, counts, sums)
    score = sweeps.sum_paths(chain.table, *source.of(rows), offsets, span, _LIMIT, BLOCK_CELLS, answers)[1].item()
    return bool(score == score)


def posteriors(process: Process, emission: Emission, sequence: Steps) -> Floats | None:
    if (short := read(process, emission, sequence)) is None:
        return None
    rows = np.empty((len(sequence), process.size))
    return rows if _smoothed(short, rows.ravel(), NO_COUNTS, short.source.no_sums) else None


def sums(short: Short) -> tuple[Floats, Floats] | None:
    """The counts of the chain, and the sums of the emission."""
    found = np.zeros(short.chain.table.shape), short.source.blank()
    return found if _smoothed(short, NO_ROWS, *found) else None
