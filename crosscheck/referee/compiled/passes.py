"""The recursions over all the data, a block at a time. Only the posteriors are ever held whole."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from flint import arb

from crosscheck.referee.balls import ZERO, Imprecise
from crosscheck.referee.columns import FUNCTION, ROUNDING, Column
from crosscheck.referee.compiled import kernels
from crosscheck.referee.compiled.data import Rows
from crosscheck.referee.compiled.densities import LogDensities
from crosscheck.referee.compiled.moves import Matrices, Stack
from crosscheck.referee.model import ExactModel
from crosscheck.referee.transitions.base import Tally
from crosscheck.spec.tables import Floats, Ints

MOST_ERROR = 1e-4
# A log density that is less certain than this is taken at its highest. A state that is negligible even then is so in
# truth, and its density's error does not count.
CERTAIN = 1e-6
ROUNDINGS_IN_SUMS = 2**14  # of counts over a block and over the blocks


class Smoothed(NamedTuple):
    likelihoods: list[arb]
    posteriors: Floats
    moves: list[Tally]  # expected counts, under the sequences' weights
    errors: Floats  # for each sequence, a bound on the relative error of every number that comes from it


class BestPaths(NamedTuple):
    states: Ints
    runners_up: Floats  # for each sequence, the second best path's probability as a share of the best one's


class Passes:
    def __init__(self, model: ExactModel, rows: Rows) -> None:
        self.rows, self.densities, self.matrices = rows, LogDensities(model, rows), Matrices(model, rows)
        self._plain = [np.array(table, dtype=float) for table in (model.start, model.end)]
        self._start, self._end = map(kernels.wide, self._plain)

    @cached_property
    def smoothed(self) -> Smoothed:
        """Alpha is kept only where a block starts, and is worked out again on the way back."""
        rows, states = self.rows, len(self._start)
        checkpoints, last_rows = [self._start], []
        for block in rows.blocks:
            alpha = self._forward(block, self.matrices.of(block), _nominal(self.densities.of(block)), checkpoints[-1])
            checkpoints.append(alpha[-1].copy())
            last_rows.append(alpha[rows.is_last(block)])

        posteriors, moves = np.empty((len(rows.values), states)), {}
        errors, onward = ROUNDING * (states + 4.0) * rows.lengths, self._end.copy()
        for block, before in reversed(list(zip(rows.blocks, checkpoints, strict=False))):
            logs, owners = self.densities.of(block), rows.owners(block)
            densities, stack = _nominal(logs), self.matrices.of(block)
            alpha, weights = self._forward(block, stack, densities, before), rows.weights[owners]
            posteriors[block], moves[block.start] = kernels.backward(
                self._end, stack.matrices, stack.which, densities, rows.is_last(block), alpha, weights, onward
            )
            own = 2 * logs.radius + 4 * ROUNDING * abs(logs.middle) + FUNCTION
            np.add.at(errors, owners, own.max(axis=1, where=posteriors[block] > 0, initial=0) + stack.errors)
        errors = np.expm1(np.minimum(2 * errors + ROUNDINGS_IN_SUMS * ROUNDING, 1))  # twice, as each is a ratio
        if not errors.max() <= MOST_ERROR:
            raise Imprecise
        return Smoothed(
            self._likelihoods(np.concatenate(last_rows)), posteriors, [*self.matrices.tallies(moves)], errors
        )

    @cached_property
    def best_paths(self) -> BestPaths:
        rows, states = self.rows, len(self._start)
        pointers, path = np.empty((len(rows.values), states), np.int16), np.empty(len(rows.values), np.int64)
        scores, rivals, runners_up = self._start.copy(), np.zeros(states), []
        for block in rows.blocks:
            densities, ends = _nominal(self.densities.of(block)), rows.breaks[block.start : block.stop + 1]
            stack = self.matrices.of(block)
            pointers[block], path[block], ratios = kernels.viterbi(
                self._start, stack.transposed, stack.which, self._end, densities, ends, scores, rivals
            )
            runners_up.append(ratios[rows.is_last(block)])
        kernels.trace_back(pointers, rows.breaks[1:], path)
        return BestPaths(path, np.concatenate(runners_up))

    def path_probability(self, sequence: int, path: Ints) -> arb:
        (start, end), span, terms, before = self._plain, self.rows.span(sequence), np.empty(len(path)), np.roll(path, 1)
        for block in self.rows.blocks_of(span):
            own = slice(block.start - span.start, block.stop - span.start)
            terms[own] = self.matrices.of(block).logs(before[own], path[own])
            if not own.start:
                terms[0] = math.log(start[path[0]]) if start[path[0]] else -np.inf
            terms[own] += np.take_along_axis(self.densities.of(block).middle, path[own, None], axis=1)[:, 0]
        if terms.min() == -np.inf:
            return ZERO
        # With what the first sum rounded off, so that two paths can be told apart by less than that.
        total = math.fsum(terms)
        return ((arb(total) + math.fsum(np.append(terms, -total))).exp() * end[path[-1]]).mid()

    def _forward(self, block: slice, stack: Stack, densities: Floats, before: Floats) -> Floats:
        return kernels.forward(self._start, stack.transposed, stack.which, densities, self.rows.is_first(block), before)

    def _likelihoods(self, last_rows: Floats) -> list[arb]:
        powers = last_rows[..., 1] + self._end[:, 1]
        top = np.nan_to_num(powers.max(axis=1), neginf=0)
        sums = (last_rows[..., 0] * self._end[:, 0] * np.exp2(powers - top[:, None])).sum(axis=1)
        return [arb(total) * arb(2) ** int(power) for total, power in zip(sums.tolist(), top, strict=True)]


def _nominal(logs: Column) -> Floats:
    return kernels.wide_exp(np.where(logs.radius > CERTAIN, logs.middle + 2 * logs.radius, logs.middle))
