"""Likelihoods, paths, posteriors and expected counts for a whole batch, through the compiled kernels."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from ownimpl.core.arrays import Decimals, Floats, Ints
from ownimpl.core.decimals import decimals
from ownimpl.core.threads import run_all, run_in_order
from ownimpl.emissions.evidence import Evidence, Group
from ownimpl.fast.lattice import Lattice
from ownimpl.fast.passes import FastPass
from ownimpl.transitions.chain import Chain
from ownimpl.transitions.process import Counts, Process

Result = TypeVar("Result")


def _for_each_group(process: Process, evidence: Evidence, work: Callable[[FastPass], Result]) -> list[Result]:
    # The groups depend on the data alone and their results are combined in order, so threads cannot change a digit.
    def run(group: Group) -> Result:
        return work(FastPass(process, evidence, group))

    return run_all(run, evidence.groups(), evidence.emission.thread_safe)


def chain_of(process: Process, evidence: Evidence, sequence: int = 0, ahead: int = 0) -> Chain:
    """Over one sequence, and `ahead` steps more."""
    first, stop = evidence.batch.offsets[sequence : sequence + 2].tolist()
    return process.over(evidence.timeline, first, stop + ahead)


def log_likelihoods(process: Process, evidence: Evidence) -> Floats:
    return np.concatenate(_for_each_group(process, evidence, FastPass.likelihoods))


def best_paths(process: Process, evidence: Evidence) -> tuple[Ints, Floats]:
    """The Viterbi paths end to end, and each one's log probability."""
    path = np.empty(len(evidence.values), dtype=np.int64)
    return path, np.concatenate(_for_each_group(process, evidence, lambda part: part.decode(path[part.group.steps])))


def exact_scores(process: Process, evidence: Evidence, scores: Floats, best_only: bool = False) -> Decimals:
    """Log-likelihoods, or best paths' scores, with the digits restored that an outlier took. For comparing models."""
    exact = decimals(scores)
    for n in np.flatnonzero(np.abs(scores) > evidence.limit * np.diff(evidence.batch.offsets)).tolist():
        if scores[n] > -np.inf or evidence.emission.has_outliers:
            exact[n] = Lattice.of(chain_of(process, evidence, n), evidence, n, best_only=best_only).log_likelihood()
    return exact


def posteriors(process: Process, evidence: Evidence, weights: Floats | None = None) -> Floats:
    rows = np.empty((len(evidence.values), process.size))
    shares = np.ones(len(evidence.batch)) if weights is None else weights.copy()
    _for_each_group(
        process, evidence, lambda part: part.smooth(shares[part.group.sequences], rows[part.group.steps], None)
    )
    return rows


def expected_counts(
    process: Process, evidence: Evidence, weights: Floats | None = None, emission: bool = True
) -> tuple[Counts, Floats]:
    """The E-step: the weighted counts, and each sequence's log-likelihood."""
    weights = np.ones(len(evidence.batch)) if weights is None else weights.copy()
    total: list[Counts] = []
    scores = np.empty(len(evidence.batch))

    def count(group: Group) -> Counts:
        part, gamma = FastPass(process, evidence, group), np.empty((group.stop - group.first, process.size))
        moves = np.zeros(part.chain.matrices.shape)
        scores[group.sequences] = part.smooth(weights[group.sequences], gamma, moves)
        statistics = None
        if emission:
            statistics = evidence.gather(group, lambda first, stop: gamma[first - group.first : stop - group.first])
        starts, ends = gamma[group.offsets[:-1]].sum(axis=0), gamma[group.offsets[1:] - 1].sum(axis=0)
        return Counts(starts, process.transitions.tally(moves), ends, statistics)

    def add(new: Counts) -> None:
        if total:
            old = total.pop()
            merged = evidence.emission.merge(old.emission, new.emission) if emission else None
            new = Counts(old.start + new.start, old.moves + new.moves, old.end + new.end, merged)
        total.append(new)

    # Each group's counts are as large as the model, so they are added up as they come.
    run_in_order(count, evidence.groups(), add, evidence.emission.thread_safe)
    return total[0], scores
