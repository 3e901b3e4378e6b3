"""One group of sequences through the kernels: the fast ones first, then log space for what they hand over."""

from collections.abc import Iterator

import numpy as np

from ownimpl.arrays import Bools, Floats, Ints
from ownimpl.chain import Chain
from ownimpl.densities import Densities
from ownimpl.errors import ImpossibleSequenceError
from ownimpl.evidence import Evidence, Group
from ownimpl.kernels import log_space, scaled, viterbi
from ownimpl.kernels.panels import aligned
from ownimpl.kernels.simd import LANES, padded


class Pass:
    """The part that both kinds of pass share: densities in blocks, and a running score for each sequence."""

    def __init__(self, chain: Chain, evidence: Evidence, group: Group) -> None:
        self.chain, self.evidence, self.group = chain, evidence, group
        self.offsets, self.steps, self.count = group.offsets, group.stop - group.first, len(group.offsets) - 1
        self.totals = np.zeros((self.count, 2))

    def blocks(self) -> Iterator[tuple[Densities, int, int]]:
        for first, stop in self.evidence.blocks(self.group):
            densities = self.evidence.densities(first, stop)
            begin, stop = first - self.group.first, stop - self.group.first
            if densities.shifts is not None:
                owners = np.searchsorted(self.offsets, np.arange(begin, stop), side="right") - 1
                starts = np.flatnonzero(np.diff(owners, prepend=-1))
                with np.errstate(over="ignore"):
                    self.totals[owners[starts], 1] += np.add.reduceat(densities.shifts, starts)
            yield densities, begin, stop

    @property
    def scores(self) -> Floats:
        return self.totals[:, 0] + self.totals[:, 1]


class LogPass(Pass):
    """Right for every input."""

    def _forward(self, rows: int, best_only: bool = False) -> Floats:
        chain = self.chain
        logs, peaks, self.lived = np.empty((rows, chain.size, 2)), np.empty(rows), np.zeros(self.count, dtype=np.int64)
        for densities, begin, _ in self.blocks():
            table = densities.relative()
            log_space.forward(
                chain.log_start,
                *chain.arcs,
                table,
                begin,
                self.offsets,
                logs,
                self.totals,
                self.lived,
                peaks,
                best_only,
            )
        return logs

    def _refuse(self, impossible: Bools) -> None:
        if impossible.any():
            n = int(impossible.argmax())
            length = int(self.offsets[n + 1] - self.offsets[n])
            raise ImpossibleSequenceError(self.group.sequences.start + n, int(self.lived[n]), length)

    def likelihoods(self) -> Floats:
        self._forward(rows=2)
        return self.scores

    def decode(self, path: Ints) -> Floats:
        logs = self._forward(self.steps, best_only=True)
        self._refuse(self.totals[:, 0] == -np.inf)
        log_space.trace_back(*self.chain.arcs, logs, self.offsets, path)
        return self.scores

    def smooth(self, weights: Floats, posteriors: Floats, moves: Floats | None) -> Floats:
        logs = self._forward(self.steps)
        self._refuse((self.totals[:, 0] == -np.inf) & (weights > 0))
        first, source, _ = self.chain.arcs
        uses = np.zeros(len(source))
        log_space.smooth(*self.chain.arcs, logs, self.offsets, weights, posteriors, uses)
        if moves is not None:
            inner = first[-2]
            moves[source[:inner], np.arange(self.chain.size).repeat(np.diff(first[:-1]))] += uses[:inner]
        return self.scores


class FastPass(Pass):
    """The same three operations, through the vector kernels."""

    def __init__(self, chain: Chain, evidence: Evidence, group: Group) -> None:
        super().__init__(chain, evidence, group)
        self.width, self.handed = padded(chain.size), np.zeros(self.count, dtype=np.bool_)
        self.row, self.next_row = np.empty(self.width), np.empty(self.width)
        self.wider = self.width if self.width > LANES else None

    def _handed_over(self) -> Iterator[tuple[LogPass, slice, slice]]:
        """For each run of marked sequences: its pass, and which sequences and steps of this group it covers."""
        if not self.handed.any():
            return
        base = self.group.sequences.start
        for first, stop in np.flatnonzero(np.diff(self.handed, prepend=False, append=False)).reshape(-1, 2).tolist():
            exact = LogPass(self.chain, self.evidence, self.evidence.group(base + first, base + stop))
            yield exact, slice(first, stop), slice(self.offsets[first], self.offsets[stop])

    def _forward(self, predicted: Floats, filtered: Floats) -> None:
        chain = self.chain
        for densities, begin, stop in self.blocks():
            lifted, peaks = aligned(len(densities.table), self.width), np.empty(len(densities.table))
            scaled.exponentiate(densities.table, lifted, peaks)
            scaled.forward(
                *chain.onward,
                chain.edges,
                lifted,
                peaks,
                densities.rows,
                begin,
                stop,
                self.offsets,
                predicted,
                filtered,
                self.row,
                self.next_row,
                self.totals,
                self.handed,
                self.wider,
            )
            if self.handed[-1]:
                break

    def likelihoods(self) -> Floats:
        self._forward(np.empty((1, self.width)), np.empty((0, self.width)))
        scores = self.scores
        for exact, sequences, _ in self._handed_over():
            scores[sequences] = exact.likelihoods()
        return scores

    def decode(self, path: Ints) -> Floats:
        chain = self.chain
        if chain.size > viterbi.MOST_STATES:
            return LogPass(chain, self.evidence, self.group).decode(path)
        came_from = np.empty((self.steps, self.width), dtype=np.uint16)
        for densities, begin, stop in self.blocks():
            viterbi.decode(
                *chain.log_onward,
                chain.log_start,
                chain.log_end,
                densities.table,
                densities.rows,
                begin,
                stop,
                self.offsets,
                self.row,
                self.next_row,
                came_from,
                self.totals,
                path,
                self.handed,
                self.wider,
            )
        scores = self.scores
        for exact, sequences, steps in self._handed_over():
            scores[sequences] = exact.decode(path[steps])
        return scores

    def smooth(self, weights: Floats, posteriors: Floats, moves: Floats | None) -> Floats:
        chain, size = self.chain, self.chain.size
        predicted, filtered = aligned(self.steps, self.width), aligned(self.steps, self.width)
        self._forward(predicted, filtered)
        if not self.handed.all():
            scaled.smooth(
                *chain.backward,
                chain.edges,
                self.offsets,
                weights,
                self.handed,
                predicted,
                filtered,
                self.row,
                self.next_row,
                posteriors,
                self.wider,
            )
            if moves is not None:
                sums = np.zeros((self.width, self.width))
                scaled.count_moves(filtered, predicted, sums)
                moves += sums[:size, :size] * chain.transition / scaled.HEADROOM
        del predicted, filtered
        scores = self.scores
        for exact, sequences, steps in self._handed_over():
            scores[sequences] = exact.smooth(weights[sequences], posteriors[steps], moves)
        return scores
