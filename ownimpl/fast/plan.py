"""Sharing out a batch's rows: spans for the lockstep kernels, and the sequences that are left to `passes`.

A plan depends on the model and the data alone, and results are combined in its order, so threads cannot change a digit.
"""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from ownimpl.arrays import Bools, Floats, Ints
from ownimpl.core.threads import run_in_order
from ownimpl.emissions import evidence
from ownimpl.kernels.lockstep import seams
from ownimpl.kernels.lockstep.lanes import FEW, WIDTH
from ownimpl.kernels.lockstep.seams import TOLERANCE
from ownimpl.transitions.chain import Chain

Sums = TypeVar("Sums")

SCORING, DECODING, SMOOTHING, COUNTING = 1, 2, 3, 4
"""About how many times each job goes over the data."""

FIRST_MARGIN = 64
MOST_STATES = 512
# Work is counted in products of a probability and a transition, of which a core does some 50 a nanosecond.
_WORK_OF_A_DENSITY, _WORK_OF_A_FEATURE = 36, 4
SMALL_WORK = 400_000
"""The Python in `fast.passes` alone costs more than this."""
THREADED_WORK = 14_000_000
"""Less does not repay the start of a thread."""
SPAN_WORK = 100_000_000
_CACHED_CELLS = 1 << 13
_MOST_CELLS = 1 << 20
"""Of a share's table of densities, or of its data where those must be converted."""
_CHECKPOINTED_CELLS = 1 << 24
"""The other kernels would hold 400 MB for a sequence of so many states times steps."""
_MOST_STRETCHES, _ROWS_FOR_A_FIRST_MARGIN = 4096, 32_000
# How many times as fast a full bundle is as the kernels that take one row at a time. From there a left-to-right chain
# would go on to log space.
_LEADS = {SCORING: 4, DECODING: 2, SMOOTHING: 4, COUNTING: 4}
_LEFT_TO_RIGHT_LEADS = {SCORING: 9, DECODING: 2, SMOOTHING: 7, COUNTING: 7}


def work_of_a_row(size: int, features: int) -> int:
    return size * (size + _WORK_OF_A_DENSITY + _WORK_OF_A_FEATURE * features)


class Swept(NamedTuple):
    """What a kernel of `sweeps` says of a share."""

    gap: float
    scores: Floats
    sides: Floats


class Share(NamedTuple):
    """One call of a kernel."""

    sequences: slice
    offsets: Ints
    first: int
    stop: int
    origin: int
    end: int
    """It reads the rows from `origin` up to here."""
    margin: int
    piece: int

    @property
    def span(self) -> tuple[int, int, int, int, int]:
        return self.first, self.stop, self.origin, self.margin, self.piece


class Plan:
    """It learns from each sweep, so that the next step of a fit does not repeat a failed attempt.

    `parameters` is the size of the emission's statistics, or 0 if the densities come as a table. `job` is one of the
    four above.
    """

    def __init__(
        self, chain: Chain | None, offsets: Ints, parameters: int, features: int, job: int, threaded: bool
    ) -> None:
        self.offsets, self.parameters, self.job, self.threaded = offsets, parameters, job, threaded
        self.left: Bools | None = None
        """The sequences that no share covers, if there are any."""
        if chain is None or chain.hides_weights or chain.size > MOST_STATES:
            self.shares = self._leave(0, len(offsets) - 1)
        else:
            self.chain, self.features, self.work = chain, features, work_of_a_row(chain.size, features)
            self.margin = self.first_margin = self._first_margin(offsets.item(-1))
            self.shares = self._shared(0, len(offsets) - 1)

    @property
    def has_retreated(self) -> bool:
        return self.left is not None or self.margin > 3 * self.first_margin

    def sweep(
        self, work: Callable[[Share], tuple[Swept, Sums]], add: Callable[[Sums, Sums], Sums] | None = None
    ) -> tuple[Floats, Sums | None]:
        """The scores of the sequences that are not `left`, and the total of what else the work returns."""
        while self.shares:
            if len(self.shares) == 1 and self.left is None:
                (gap, scores, _), sums = work(self.shares[0])
                if gap <= TOLERANCE and not math.isnan(scores[0] if len(scores) == 1 else scores.min()):
                    return scores, sums
            else:
                gap, scores, total = self._all(work, add)
                if gap <= TOLERANCE and not np.isnan(scores.min()):
                    return scores, total
            self._revise(np.isnan(scores), gap)
        return np.zeros(len(self.offsets) - 1), None

    def _all(
        self, work: Callable[[Share], tuple[Swept, Sums]], add: Callable[[Sums, Sums], Sums] | None
    ) -> tuple[float, Floats, Sums | None]:
        scores, shares = np.zeros(len(self.offsets) - 1), iter(self.shares)
        total: Sums | None = None
        widest, last_side = 0.0, np.empty((0, 0))

        def receive(result: tuple[Swept, Sums]) -> None:
            nonlocal widest, last_side, total
            share, ((gap, own, sides), sums) = next(shares), result
            scores[share.sequences] += own
            widest = max(widest, gap, 0.0 if share.first == share.offsets[0] else seams.gap(last_side, sides[0]))
            last_side = sides[1]
            if add and widest <= TOLERANCE:
                total = sums if total is None else add(total, sums)

        with np.errstate(over="ignore", invalid="ignore"):
            run_in_order(work, self.shares, receive, self.threaded)
        return widest, scores, total

    def _revise(self, failed: Bools, gap: float) -> None:
        if failed.any():
            self.left = failed if self.left is None else self.left | failed
        else:
            # A gap shrinks by about the same factor with each step of the margin.
            growth = 12 if gap > 0.5 else math.log(TOLERANCE) / math.log(min(gap, 1e-4))
            self.margin = int(self.margin * growth * 1.25) + 1
        kept = np.ones(len(failed), dtype=np.bool_) if self.left is None else ~self.left
        self.shares = [share for first, stop in runs(kept) for share in self._shared(first, stop)]

    def _shared(self, first: int, stop: int) -> list[Share]:
        """For these consecutive sequences."""
        offsets = self.offsets[first : stop + 1]
        low, high = offsets.item(0), offsets.item(-1)
        rows = high - low
        if self.left is not None and rows * self.work < THREADED_WORK / 4:
            return self._leave(first, stop)  # So few rows cost less in their neighbours' call than in their own.
        if rows < 4 * FIRST_MARGIN and rows * self.work <= SMALL_WORK:  # Too small to be worth any choice.
            return [Share(slice(first, stop), offsets, low, high, low, high, rows, rows)]
        is_threaded = rows * self.work * self.job > THREADED_WORK and rows > self.parameters / 8
        lanes, longest = WIDTH * (1 + is_threaded), rows if stop - first == 1 else int(np.diff(offsets).max())
        margin, piece = self._cutting(longest)
        own = longest if margin == longest else min(piece, longest, -(-rows // lanes))
        steps = min(own + 2 * margin, longest)
        in_lockstep, by_row = WIDTH * steps * max(1, rows / lanes / own), max(rows * WIDTH / lanes, longest)
        if not self._suits(rows, steps, in_lockstep / by_row):
            return self._leave(first, stop)
        most = self._most_rows(min(piece, longest))
        is_divided = rows > most or (is_threaded and rows > WIDTH * own)
        count = 2 * math.ceil(rows / most / 2) if is_divided else 1  # Even, to share out well.
        cuts = sorted({low, high, *(self._near(low + rows * n // count, piece) for n in range(1, count))})
        return [self._share(begin, end, margin, piece) for begin, end in pairwise(cuts)]

    def _first_margin(self, rows: int) -> int:
        """On few rows a wide margin costs much and a second try little. On many it is the other way round."""
        if rows * self.work < SMALL_WORK:
            return FIRST_MARGIN // 2
        return FIRST_MARGIN * max(1, min(rows // _ROWS_FOR_A_FIRST_MARGIN, _CACHED_CELLS // 1024 // self.chain.size))

    def _cutting(self, longest: int) -> tuple[int, int]:
        """The margin, and the most rows of a piece. Both are the longest sequence's if nothing is to be cut."""
        margin = self.margin
        if longest < 4 * margin or margin > max(longest // 8, FIRST_MARGIN) or self.chain.is_left_to_right:
            return longest, longest
        return margin, max(6 * margin, min(16 * margin, _CACHED_CELLS // self.chain.size))

    def _most_rows(self, steps: int) -> int:
        """Of a share. It must fill its lanes, and be worth the statistics that it has to itself."""
        if not self.parameters:
            return max(evidence.BLOCK_CELLS // self.chain.size, WIDTH * steps)
        worthwhile = max(SPAN_WORK // self.work, 4 * self.parameters // self.chain.size, 4 * WIDTH * steps)
        return max(min(worthwhile, _MOST_CELLS // self.features, _MOST_STRETCHES * steps), WIDTH * steps)

    def _suits(self, rows: int, steps: int, waste: float) -> bool:
        """Whether the lockstep kernels are the better ones, when empty lanes and margins multiply their work so."""
        size, is_fused = self.chain.size, self.parameters > 0
        if not is_fused and min(rows, WIDTH * steps) * size > _MOST_CELLS:
            return False
        if is_fused and self.job >= SMOOTHING and steps * size > _CHECKPOINTED_CELLS:
            return True
        lead = (_LEFT_TO_RIGHT_LEADS if self.chain.is_left_to_right else _LEADS)[self.job]
        # Drafts spare a small fit far more Python.
        has_drafts = is_fused and size <= FEW and self.features <= WIDTH and self.job == COUNTING
        return waste < lead or rows * self.work <= SMALL_WORK * (8 if has_drafts else 1)

    def _leave(self, first: int, stop: int) -> list[Share]:
        if self.left is None:
            self.left = np.zeros(len(self.offsets) - 1, dtype=np.bool_)
        self.left[first:stop] = True
        return []

    def _near(self, row: int, piece: int) -> int:
        """The row itself if its sequence is long enough to be cut, and otherwise the nearer end of that."""
        n = int(self.offsets.searchsorted(row, "right"))
        opens, closes = self.offsets.item(n - 1), self.offsets.item(n)
        return row if closes - opens > piece else opens if row - opens <= closes - row else closes

    def _share(self, first: int, stop: int, margin: int, piece: int) -> Share:
        low, high = int(self.offsets.searchsorted(first, "right")) - 1, int(self.offsets.searchsorted(stop))
        origin, end = max(first - margin, self.offsets.item(low)), min(stop + margin, self.offsets.item(high))
        return Share(slice(low, high), self.offsets[low : high + 1], first, stop, origin, end, margin, piece)


def runs(marked: Bools) -> list[list[int]]:
    """The first and the stop of each run of marks."""
    found: list[list[int]] = np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2).tolist()
    return found
