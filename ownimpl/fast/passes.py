"""One group of sequences through the kernels: the fast ones first, then log space for the sequences that need it."""

from collections.abc import Iterator

import numpy as np

from ownimpl.arrays import Floats, Ints
from ownimpl.emissions.densities import Densities, SplitDensities
from ownimpl.emissions.evidence import Evidence, Group
from ownimpl.fast.lattice import Lattice, Recursion
from ownimpl.fast.plan import runs
from ownimpl.fast.pruning import pruned
from ownimpl.kernels import log_space, scaled, viterbi
from ownimpl.kernels.panels import aligned
from ownimpl.kernels.simd import LANES, padded
from ownimpl.transitions.chain import Chain
from ownimpl.transitions.process import Process


class Pass:
    def __init__(self, process: Process, evidence: Evidence, group: Group) -> None:
        self.process, self.evidence, self.group = process, evidence, group
        self.offsets, self.steps, self.count = group.offsets, group.stop - group.first, len(group.offsets) - 1
        self.chain = self._chain(0, self.steps)

    def _chain(self, begin: int, stop: int) -> Chain:
        return self.process.over(self.evidence.timeline, self.group.first + begin, self.group.first + stop)


class LogPass(Pass):
    """Right for every input."""

    def _forward(self, rows: int, best_only: bool = False) -> Recursion:
        forward = Recursion(self.chain, self.offsets, rows, best_only)
        for first, stop in self.evidence.blocks(self.group.first, self.group.stop):
            forward.advance(SplitDensities(self.evidence.densities(first, stop).by_step()), first - self.group.first)
        return forward

    def _exactly(self, sequences: Ints, best_only: bool = False) -> Iterator[tuple[int, slice, Lattice]]:
        """The sequences that surprised the pass in floats (see `Lattice.of`), with their steps and exact lattices."""
        base = self.group.first
        for n in sequences.tolist():
            first, stop = self.offsets[n : n + 2].tolist()
            chain = self._chain(first, stop)
            lattice = Lattice(chain, pruned(chain, self.evidence, base + first, base + stop, best_only), best_only)
            yield n, slice(first, stop), lattice.possible(self.evidence.batch.lags, self.group.sequences.start + n)

    def likelihoods(self) -> Floats:
        return _scores(self._forward(rows=2).totals)

    def decode(self, path: Ints) -> Floats:
        rounded = self._forward(self.steps, best_only=True)
        log_space.trace_back(*self.chain.arcs, rounded.logs, None, self.offsets, path)
        for _, steps, exact in self._exactly(np.flatnonzero(rounded.surprises > self.evidence.limit), best_only=True):
            log_space.trace_back(*exact.chain.arcs, exact.logs, exact.wholes, exact.offsets, path[steps])
        return _scores(rounded.totals)

    def smooth(self, weights: Floats, posteriors: Floats, moves: Floats | None) -> Floats:
        """`moves` has a table for each matrix of the group's chain."""
        arcs, rounded = self.chain.arcs, self._forward(self.steps)
        uses, surprised = np.zeros(arcs.log_weights.shape), rounded.surprises > self.evidence.limit
        log_space.smooth(*arcs, rounded.logs, None, self.offsets, weights * ~surprised, posteriors, uses)
        for n, steps, exact in self._exactly(np.flatnonzero(surprised & (weights > 0))):
            own, weight = arcs._replace(which=arcs.which[steps]), weights[n : n + 1]
            log_space.smooth(*own, exact.logs, exact.wholes, exact.offsets, weight, posteriors[steps], uses)
        if moves is not None:
            inner, targets = arcs.first[-2], np.arange(self.chain.size).repeat(np.diff(arcs.first[:-1]))
            moves[:, arcs.source[:inner], targets] += uses[:, :inner]
        return _scores(rounded.totals)


def _scores(totals: Floats) -> Floats:
    return totals[:, 0] + totals[:, 1]


class FastPass(Pass):
    """The same three operations, through the vector kernels."""

    def __init__(self, process: Process, evidence: Evidence, group: Group) -> None:
        super().__init__(process, evidence, group)
        self.width, self.needs_logs = padded(process.size), np.zeros(self.count, dtype=np.bool_)
        self.padded_width = self.width if self.width > LANES else None
        self.totals = np.zeros((self.count, 2))
        self.progress = (self.offsets, self.totals, self.needs_logs, np.empty(self.width), np.empty(self.width))

    def _blocks(self, odds: bool) -> Iterator[tuple[Densities, int, int]]:
        """The densities a block at a time. `odds` is whether the odds between states are wanted."""
        evidence = self.evidence
        for first, stop in evidence.blocks(self.group.first, self.group.stop):
            densities, shifts = evidence.shifted(first, stop) if odds else (evidence.densities(first, stop), None)
            begin, stop = first - self.group.first, stop - self.group.first
            if shifts is not None:
                owners = np.searchsorted(self.offsets, np.arange(begin, stop), side="right") - 1
                starts = np.flatnonzero(np.diff(owners, prepend=-1))
                with np.errstate(over="ignore"):
                    self.totals[owners[starts], 0] += np.add.reduceat(shifts, starts)
            yield densities, begin, stop

    def _in_log_space(self) -> Iterator[tuple[LogPass, slice, slice]]:
        """For each run of marked sequences: its pass, and which sequences and steps of this group it covers."""
        if not np.count_nonzero(self.needs_logs):
            return
        base = self.group.sequences.start
        for first, stop in runs(self.needs_logs):
            exact = LogPass(self.process, self.evidence, self.evidence.group(base + first, base + stop))
            yield exact, slice(first, stop), slice(self.offsets[first], self.offsets[stop])

    def _piece(self, begin: int, stop: int, is_kept: bool) -> tuple[Chain, Ints]:
        """A chain that reaches one step past a block, and its `which` from the block's first step."""
        if is_kept or stop - begin == self.steps:
            return self.chain, self.chain.which[begin:]
        piece = self._chain(begin, min(stop + 1, self.steps))
        return piece, piece.which

    def _forward(self, predicted: Floats, filtered: Floats) -> None:
        for densities, begin, stop in self._blocks(odds=len(filtered) > 0):
            lifted, peaks = aligned(len(densities.table), self.width), np.empty(len(densities.table))
            scaled.exponentiate(densities.table, lifted, peaks)
            block, (chain, which) = (lifted, densities.rows, begin, stop), self._piece(begin, stop, len(filtered) > 0)
            moves = chain.onward, chain.stack, which
            scaled.forward(*moves, chain.edges, block, peaks, self.progress, predicted, filtered, self.padded_width)
            if self.needs_logs[-1]:
                break

    def likelihoods(self) -> Floats:
        self._forward(np.empty((1, self.width)), np.empty((0, self.width)))
        scores = _scores(self.totals)
        for exact, sequences, _ in self._in_log_space():
            scores[sequences] = exact.likelihoods()
        return scores

    def decode(self, path: Ints) -> Floats:
        if self.process.size > viterbi.MOST_STATES:
            return LogPass(self.process, self.evidence, self.group).decode(path)
        came_from = np.empty((self.steps, self.width), dtype=np.uint16)
        for densities, begin, stop in self._blocks(odds=True):
            block, limit = (densities.table, densities.rows, begin, stop), self.evidence.limit
            chain, which = self._piece(begin, stop, False)
            viterbi.decode(
                chain.log_onward,
                chain.log_stack,
                which,
                chain.log_start,
                chain.log_end,
                block,
                self.progress,
                came_from,
                path,
                limit,
                self.padded_width,
            )
        scores = _scores(self.totals)
        for exact, sequences, steps in self._in_log_space():
            scores[sequences] = exact.decode(path[steps])
        return scores

    def smooth(self, weights: Floats, posteriors: Floats, moves: Floats | None) -> Floats:
        chain, size = self.chain, self.chain.size
        predicted, filtered = aligned(self.steps, self.width), aligned(self.steps, self.width)
        self._forward(predicted, filtered)
        if np.count_nonzero(self.needs_logs) < self.count:
            back = chain.backward, chain.stack, chain.which
            scaled.smooth(
                *back, chain.edges, self.progress, weights, predicted, filtered, posteriors, self.padded_width
            )
            if moves is not None and chain.stack is not None:
                scaled.count_moves_by_matrix(filtered, predicted, chain.stack, chain.which, moves)
            elif moves is not None:
                sums = np.zeros((self.width, self.width))
                scaled.count_moves(filtered, predicted, sums)
                moves += sums[:size, :size] * chain.matrices / scaled.HEADROOM
        del predicted, filtered
        scores = _scores(self.totals)
        for exact, sequences, steps in self._in_log_space():
            own = moves[steps] if moves is not None and chain.has_matrix_a_step else moves
            scores[sequences] = exact.smooth(weights[sequences], posteriors[steps], own)
        return scores
