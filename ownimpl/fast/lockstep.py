"""The shares of a plan through the lockstep kernels. Each function returns the scores of the sequences it covers."""

import operator
from typing import NamedTuple, cast

import numpy as np

from ownimpl.arrays import Floats, Ints, Statistics
from ownimpl.emissions.evidence import Evidence
from ownimpl.fast.plan import Plan, Share
from ownimpl.fast.sources import Fused, Source, TableSource, arguments
from ownimpl.kernels.lockstep import sweeps
from ownimpl.kernels.lockstep.seams import TOLERANCE
from ownimpl.kernels.lockstep.sweeps import Swept
from ownimpl.transitions.process import Counts

BLOCK_CELLS = 1 << 17
"""A stretch with more states times steps is taken in blocks, from checkpoints."""
LIMIT_OF_A_SCORE = 1e6  # Rounding costs a likelihood only its last digits, whatever it does to the odds.
NO_ROWS, NO_COUNTS = np.empty(0), np.empty((0, 0))

Answers = tuple[Floats, Floats, Floats]
"""(posteriors, counts, statistics), for a kernel to fill."""


class Sums(NamedTuple):
    chain: Floats
    """Counts, laid out as `Chain.table` is."""
    emission: Statistics

    @property
    def counts(self) -> Counts:
        return Counts(self.chain[0], self.chain[None, 1:-1], self.chain[-1], self.emission)


def likelihoods(plan: Plan, source: Source, evidence: Evidence) -> Floats:
    def work(share: Share) -> tuple[Swept, None]:
        chain, data = plan.chain.table, arguments(source, evidence, share)
        return sweeps.sum_paths(chain, *data, share.offsets, share.span, LIMIT_OF_A_SCORE, BLOCK_CELLS, None), None

    return plan.sweep(work)[0]


def decode(plan: Plan, source: Source, evidence: Evidence, path: Ints) -> Floats:
    def work(share: Share) -> tuple[Swept, None]:
        chain, data, own = plan.chain.log_table, arguments(source, evidence, share), path[share.first : share.stop]
        return sweeps.best_paths(chain, *data, share.offsets, share.span, evidence.limit, BLOCK_CELLS, own), None

    return plan.sweep(work)[0]


def _smooth(
    share: Share, chain: Floats, source: Source, evidence: Evidence, weights: Floats | None, answers: Answers
) -> Swept:
    smoothing = NO_ROWS if weights is None else weights[share.sequences], *answers
    data = arguments(source, evidence, share)
    return sweeps.sum_paths(chain, *data, share.offsets, share.span, evidence.limit, BLOCK_CELLS, smoothing)


def smooth(plan: Plan, source: Source, evidence: Evidence, weights: Floats | None, rows: Floats) -> Floats:
    def work(share: Share) -> tuple[Swept, None]:
        own = rows[share.first : share.stop].reshape(-1)
        return _smooth(share, plan.chain.table, source, evidence, weights, (own, NO_COUNTS, source.no_sums)), None

    return plan.sweep(work)[0]


def sums(
    plan: Plan, chain: Floats, source: Fused, evidence: Evidence, weights: Floats | None
) -> tuple[Floats, Sums | None]:
    """The E-step, with the emission's sums as the kernel leaves them."""

    def work(share: Share) -> tuple[Swept, Sums]:
        found = Sums(np.zeros(chain.shape), source.blank())
        return _smooth(share, chain, source, evidence, weights, (NO_ROWS, *found)), found

    return plan.sweep(work, _added)


def _added(total: Sums, new: Sums) -> Sums:
    return Sums(*map(operator.iadd, total, new))


def with_statistics(
    found: Sums, plan: Plan, chain: Floats, source: Fused, evidence: Evidence, weights: Floats | None
) -> Sums:
    """`sums`, in the form that the emission's own M-step takes."""

    def again(other: Fused) -> Statistics:
        return cast(Sums, sums(plan, chain, other, evidence, weights)[1]).emission

    return Sums(found.chain, source.statistics(found.emission, again))


def count(
    plan: Plan, source: Source, evidence: Evidence, weights: Floats | None, emission: bool
) -> tuple[Floats, Sums | None]:
    """The E-step, with the emission's statistics if `emission`."""
    if not plan.shares:
        return np.zeros(len(evidence.batch)), None
    chain = plan.chain.table
    if emission and not isinstance(source, TableSource):
        scores, found = sums(plan, chain, source, evidence, weights)
        return scores, found and with_statistics(found, plan, chain, source, evidence, weights)

    def work(share: Share) -> tuple[Swept, Sums]:
        first, counts = share.first, np.zeros(chain.shape)
        rows = np.empty(((share.stop - first) * emission, evidence.size))
        swept = _smooth(share, chain, source, evidence, weights, (rows.reshape(-1), counts, source.no_sums))
        if not emission or swept[0] > TOLERANCE or np.isnan(swept[1].min()):
            return swept, Sums(counts, None)
        return swept, Sums(counts, evidence.gather(first, share.stop, lambda a, b: rows[a - first : b - first]))

    def add(total: Sums, new: Sums) -> Sums:
        is_whole = total.emission is not None and new.emission is not None
        return Sums(
            total.chain + new.chain, evidence.emission.merge(total.emission, new.emission) if is_whole else None
        )

    return plan.sweep(work, add)
