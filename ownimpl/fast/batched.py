"""Likelihoods, paths, posteriors and expected counts for a whole batch, through the compiled kernels.

The lockstep kernels take whatever suits them. The sequences that they leave go to `passes`.
"""

from collections.abc import Callable

import numpy as np

from ownimpl.arrays import Decimals, Floats, Ints
from ownimpl.core.decimals import decimals
from ownimpl.core.threads import run_all, run_in_order
from ownimpl.emissions.evidence import Evidence, Group
from ownimpl.fast import lockstep
from ownimpl.fast.lattice import Lattice
from ownimpl.fast.passes import FastPass
from ownimpl.fast.plan import COUNTING, DECODING, SCORING, SMOOTHING, Plan, runs
from ownimpl.fast.sources import Source, source_of
from ownimpl.transitions.chain import Chain
from ownimpl.transitions.process import Counts, Process


def planned(process: Process, evidence: Evidence, job: int, in_logs: bool = False) -> tuple[Plan, Source]:
    source = source_of(evidence, in_logs)
    threaded = evidence.emission.thread_safe
    return Plan(process.constant, evidence.batch.offsets, source.parameters, source.features, job, threaded), source


def _groups_left(plan: Plan, evidence: Evidence) -> list[Group]:
    return [] if plan.left is None else [group for run in runs(plan.left) for group in evidence.groups(*run)]


def _completed(
    scores: Floats, plan: Plan, process: Process, evidence: Evidence, work: Callable[[FastPass], Floats]
) -> Floats:
    def run(group: Group) -> None:
        scores[group.sequences] = work(FastPass(process, evidence, group))

    if plan.left is not None:
        run_all(run, _groups_left(plan, evidence), plan.threaded)
    return scores


def chain_of(process: Process, evidence: Evidence, sequence: int = 0, ahead: int = 0) -> Chain:
    """Over one sequence, and `ahead` steps more."""
    first, stop = evidence.batch.offsets[sequence : sequence + 2].tolist()
    return process.over(evidence.timeline, first, stop + ahead)


def log_likelihoods(process: Process, evidence: Evidence) -> Floats:
    plan, source = planned(process, evidence, SCORING)
    return _completed(lockstep.likelihoods(plan, source, evidence), plan, process, evidence, FastPass.likelihoods)


def best_paths(process: Process, evidence: Evidence) -> tuple[Ints, Floats]:
    """The Viterbi paths end to end, and each one's log probability."""
    (plan, source), path = planned(process, evidence, DECODING, in_logs=True), np.empty(len(evidence.values), np.int64)
    scores = lockstep.decode(plan, source, evidence, path)
    return path, _completed(scores, plan, process, evidence, lambda part: part.decode(path[part.group.steps]))


def exact_scores(process: Process, evidence: Evidence, scores: Floats, best_only: bool = False) -> Decimals:
    """Log-likelihoods, or best paths' scores, with the digits restored that an outlier took. For comparing models."""
    exact = decimals(scores)
    for n in np.flatnonzero(np.abs(scores) > evidence.limit * np.diff(evidence.batch.offsets)).tolist():
        if scores[n] > -np.inf or evidence.emission.has_outliers:
            exact[n] = Lattice.of(chain_of(process, evidence, n), evidence, n, best_only=best_only).log_likelihood()
    return exact


def posteriors(process: Process, evidence: Evidence, weights: Floats | None = None) -> Floats:
    (plan, source), rows = planned(process, evidence, SMOOTHING), np.empty((len(evidence.values), process.size))
    scores = lockstep.smooth(plan, source, evidence, None if weights is None else weights.copy(), rows)

    def smooth(part: FastPass) -> Floats:
        return part.smooth(_weights_of(part.group, weights), rows[part.group.steps], None)

    _completed(scores, plan, process, evidence, smooth)
    return rows


def _weights_of(group: Group, weights: Floats | None) -> Floats:
    return np.ones(len(group.offsets) - 1) if weights is None else weights[group.sequences].copy()


def expected_counts(
    process: Process, evidence: Evidence, weights: Floats | None = None, emission: bool = True
) -> tuple[Counts, Floats]:
    """The E-step: the weighted counts, and each sequence's log-likelihood."""
    plan, source = planned(process, evidence, COUNTING)
    scores, found = lockstep.count(plan, source, evidence, None if weights is None else weights.copy(), emission)
    total = [found.counts] if found else []

    def count(group: Group) -> Counts:
        first = group.first
        part, gamma = FastPass(process, evidence, group), np.empty((group.stop - first, process.size))
        moves = np.zeros(part.chain.matrices.shape)
        scores[group.sequences] = part.smooth(_weights_of(group, weights), gamma, moves)
        statistics = evidence.gather(first, group.stop, lambda a, b: gamma[a - first : b - first]) if emission else None
        starts, ends = gamma[group.offsets[:-1]].sum(axis=0), gamma[group.offsets[1:] - 1].sum(axis=0)
        return Counts(starts, process.transitions.tally(moves), ends, statistics)

    def add(new: Counts) -> None:
        if total:
            old = total.pop()
            merged = evidence.emission.merge(old.emission, new.emission) if emission else None
            new = Counts(old.start + new.start, old.moves + new.moves, old.end + new.end, merged)
        total.append(new)

    # Each group's counts are as large as the model, so they are added up as they come.
    run_in_order(count, _groups_left(plan, evidence), add, plan.threaded)
    return total[0], scores
