"""The shares of a plan through the lockstep kernels. Each function returns the scores of the sequences it covers."""

import operator
from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np

from ownimpl.arrays import Floats, Ints, Statistics
from ownimpl.emissions.evidence import Evidence
from ownimpl.fast.plan import Plan, Share, Swept
from ownimpl.fast.sources import Arguments, Fused, Source, TableSource, arguments
from ownimpl.kernels.lockstep import sweeps
from ownimpl.kernels.lockstep.seams import FACTS, TOLERANCE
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


def _swept(
    kernel: Callable[..., float], chain: Floats, data: Arguments, share: Share, limit: float, answers: object
) -> Swept:
    scores, sides = np.zeros(len(share.offsets) - 1), np.empty((2, FACTS, chain.shape[1]))
    gap = kernel(chain, *data, share.offsets, share.span, limit, BLOCK_CELLS, scores, sides.ravel(), answers)
    return Swept(gap, scores, sides)


def likelihoods(plan: Plan, source: Source, evidence: Evidence) -> Floats:
    def work(share: Share) -> tuple[Swept, None]:
        data = arguments(source, evidence, share)
        return _swept(sweeps.sum_paths, plan.chain.table, data, share, LIMIT_OF_A_SCORE, None), None

    return plan.sweep(work)[0]


def decode(plan: Plan, source: Source, evidence: Evidence, path: Ints) -> Floats:
    def work(share: Share) -> tuple[Swept, None]:
        data, own = arguments(source, evidence, share), path[share.first : share.stop]
        return _swept(sweeps.best_paths, plan.chain.log_table, data, share, evidence.limit, own), None

    return plan.sweep(work)[0]


def _smooth(
    share: Share, chain: Floats, source: Source, evidence: Evidence, weights: Floats | None, answers: Answers
) -> Swept:
    smoothing = NO_ROWS if weights is None else weights[share.sequences], *answers
    return _swept(sweeps.sum_paths, chain, arguments(source, evidence, share), share, evidence.limit, smoothing)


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
        if not emission or swept.gap > TOLERANCE or np.isnan(swept.scores.min()):
            return swept, Sums(counts, None)
        return swept, Sums(counts, evidence.gather(first, share.stop, lambda a, b: rows[a - first : b - first]))

    def add(total: Sums, new: Sums) -> Sums:
        is_whole = total.emission is not None and new.emission is not None
        return Sums(
            total.chain + new.chain, evidence.emission.merge(total.emission, new.emission) if is_whole else None
        )

    return plan.sweep(work, add)
