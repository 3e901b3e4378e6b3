"""Likelihoods, paths, posteriors and expected counts for a whole batch, through the compiled kernels."""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ownimpl.arrays import Floats, Ints
from ownimpl.chain import Chain
from ownimpl.evidence import Evidence, Group
from ownimpl.inference.passes import FastPass
from ownimpl.threads import run_all

Result = TypeVar("Result")


class Counts(NamedTuple):
    """How often each parameter was used, in expectation or along given paths."""

    start: Floats
    transition: Floats
    end: Floats
    emission: Any

    def exits(self, chain: Chain) -> Floats:
        return self.transition if chain.end is None else np.column_stack([self.transition, self.end])


def _for_each_group(chain: Chain, evidence: Evidence, work: Callable[[FastPass], Result]) -> list[Result]:
    # The groups depend on the data alone and their results are combined in order, so threads cannot change a digit.
    def run(group: Group) -> Result:
        return work(FastPass(chain, evidence, group))

    return run_all(run, evidence.groups(), evidence.emission.thread_safe)


def log_likelihoods(chain: Chain, evidence: Evidence) -> Floats:
    return np.concatenate(_for_each_group(chain, evidence, FastPass.likelihoods))


def best_paths(chain: Chain, evidence: Evidence) -> tuple[Ints, Floats]:
    """The Viterbi paths end to end, and each one's log probability."""
    path = np.empty(len(evidence.values), dtype=np.int64)
    return path, np.concatenate(_for_each_group(chain, evidence, lambda part: part.decode(path[part.group.steps])))


def posteriors(chain: Chain, evidence: Evidence) -> Floats:
    rows = np.empty((len(evidence.values), chain.size))
    _for_each_group(chain, evidence, lambda part: part.smooth(np.ones(part.count), rows[part.group.steps], None))
    return rows


def expected_counts(
    chain: Chain, evidence: Evidence, weights: Floats | None = None, emission: bool = True
) -> tuple[Counts, Floats]:
    """The E-step: the weighted counts, and each sequence's log-likelihood."""
    weights = np.ones(len(evidence.batch)) if weights is None else weights.copy()

    def count(part: FastPass) -> tuple[Counts, Floats]:
        group, gamma, moves = part.group, np.empty((part.steps, chain.size)), np.zeros((chain.size, chain.size))
        scores = part.smooth(weights[group.sequences], gamma, moves)
        statistics = [
            evidence.statistics(first, stop, gamma[first - group.first : stop - group.first])
            for first, stop in (evidence.blocks(group) if emission else ())
        ]
        starts, ends = gamma[group.offsets[:-1]].sum(axis=0), gamma[group.offsets[1:] - 1].sum(axis=0)
        return Counts(starts, moves, ends, statistics), scores

    parts, scores = zip(*_for_each_group(chain, evidence, count), strict=True)
    starts, moves, ends, statistics = zip(*parts, strict=True)
    merged = evidence.emission.merge([block for blocks in statistics for block in blocks]) if emission else None
    return Counts(reduce(np.add, starts), reduce(np.add, moves), reduce(np.add, ends), merged), np.concatenate(scores)
