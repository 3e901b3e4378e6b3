"""Sums over paths."""

from collections import defaultdict
from functools import cached_property
from operator import mul

import numpy as np
from flint import arb

from crosscheck.referee.balls import ONE, ZERO, Balls, Row, Table, normalised, total
from crosscheck.referee.model import ExactModel, Moves
from crosscheck.referee.transitions.base import Moment


def times(first: Row, second: Row) -> Row:
    """State by state."""
    return list(map(mul, first, second))


def advance(mass: Row, moves: Moves) -> Row:
    """Where the mass on each state is one transition later."""
    return [total([mass[i] * p for i, p in ways]) for ways in moves.into]


def forward(model: ExactModel, densities: Table) -> Table:
    """alpha[t][j] = P(observations up to t, state j at t)."""
    alpha = [times(model.start, densities[0])]
    for t in range(1, len(densities)):
        alpha.append(times(advance(alpha[-1], model.moves(t)), densities[t]))
    return alpha


def backward(model: ExactModel, densities: Table, last: Row, steps: range) -> Table:
    """beta[t][i] = P(observations after t | state i at t), over these steps, where `last` is the final row."""
    beta = [last]
    for t in steps[:0:-1]:
        onward = times(densities[t], beta[-1])
        beta.append([total([p * onward[j] for j, p in ways]) for ways in model.moves(t).out_of])
    return beta[::-1]


class Lattice:
    """One sequence under one model."""

    def __init__(self, model: ExactModel, densities: Table) -> None:
        self.model = model
        self.densities = densities
        self.steps = range(len(densities))

    @cached_property
    def alpha(self) -> Table:
        return forward(self.model, self.densities)

    @cached_property
    def beta(self) -> Table:
        return backward(self.model, self.densities, self.model.end, self.steps)

    @cached_property
    def likelihood(self) -> arb:
        return total(self.alpha[-1][i] * self.model.end[i] for i in self.model.states)

    @cached_property
    def posteriors(self) -> Table:
        """P(state i at t | the sequence)."""
        likelihood = self.likelihood
        return [[joint / likelihood for joint in row] for row in map(times, self.alpha, self.beta)]

    def pair_posteriors(self, t: int) -> Table:
        """P(state i at t, state j at t + 1 | the sequence)."""
        states, transition = self.model.states, self.model.moves(t + 1).matrix
        onward = [self.densities[t + 1][j] * self.beta[t + 1][j] / self.likelihood for j in states]
        return [[self.alpha[t][i] * transition[i][j] * onward[j] for j in states] for i in states]

    @cached_property
    def expected_moves(self) -> dict[Moment, Balls]:
        """The pair posteriors, summed over the steps that share their moves."""
        states, alike = self.model.states, defaultdict(list)
        for t in self.steps[1:]:
            alike[self.model.moves(t)].append(t)
        found = {}
        for moves, steps in alike.items():
            counts = found[moves.moment] = np.full((len(states), len(states)), ZERO)
            before = [[self.alpha[t - 1][i] for t in steps] for i in states]
            after = [[self.densities[t][j] * self.beta[t][j] for t in steps] for j in states]
            for i, ways in enumerate(moves.out_of):
                for j, p in ways:
                    counts[i, j] = p * total(map(mul, before[i], after[j])) / self.likelihood
        return found

    @cached_property
    def expected_transitions(self) -> Table:
        return sum(self.expected_moves.values(), np.full((len(self.model.states),) * 2, ZERO)).tolist()

    def predicted(self) -> Table:
        """P(observations before t, state i at t)."""
        return [self.model.start, *(advance(self.alpha[t - 1], self.model.moves(t)) for t in self.steps[1:])]

    def filtered(self) -> Table:
        """P(state i at t | observations up to t)."""
        return [normalised(row) for row in self.alpha]

    def fixed_lag(self, lag: int) -> Table:
        """P(state i at t | observations up to t + lag)."""
        states, rows = self.model.states, []
        for t, alpha in enumerate(self.alpha):
            beta = backward(self.model, self.densities, [ONE] * len(states), self.steps[t : t + lag + 1])[0]
            rows.append(normalised([alpha[i] * beta[i] for i in states]))
        return rows

    def forecast(self, horizon: int) -> Table:
        """P(state i, h steps past the last | the observations, and that the sequence goes on), for h from 1."""
        rows = [self.alpha[-1]]
        for h in range(horizon):
            rows.append(advance(rows[-1], self.model.moves(len(self.steps) + h)))
        return [normalised(row) for row in rows[1:]]
