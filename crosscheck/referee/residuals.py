"""Pseudo-residuals, after Zucchini, MacDonald and Langrock. For counts they are the mid-points."""

import math

import numpy as np
from flint import arb

from crosscheck.referee.balls import Row, normalised, proven, total
from crosscheck.referee.inference import times
from crosscheck.referee.problem import Problem
from crosscheck.spec.tables import Floats


def pseudo_residuals(problem: Problem, sequence: int, with_later_steps: bool) -> Floats:
    """(T, D), given the steps before, and those after too if asked. NaN where there is no value, or no order."""
    lattice, emission = problem.lattices[sequence], problem.model.emission
    chances = list(map(times, lattice.predicted(), lattice.beta)) if with_later_steps else lattice.predicted()
    midpoints = {code: emission.midpoints(problem.observations[code]) for code in set(problem.data.codes[sequence])}
    steps = zip(map(normalised, chances), problem.data.codes[sequence], strict=True)
    return np.array([[_quantile(states, own) for own in midpoints[code]] for states, code in steps])


def _quantile(chances: Row, midpoints: Row | None) -> float:
    if midpoints is None:
        return math.nan
    if (below := total(times(chances, midpoints))).is_zero():
        return -math.inf
    tail, sign = (below, -1) if below.mid() < 0.5 else (1 - below, 1)
    return sign * float((2 * proven(tail).mid()).erfcinv() * arb(2).sqrt())
