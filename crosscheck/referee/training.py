"""Expected counts, and the parameters that they lead to."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from flint import arb

from crosscheck.referee.balls import ONE, ZERO, Balls, Table, balls, total
from crosscheck.referee.data import Data
from crosscheck.referee.emissions.base import Observation
from crosscheck.referee.inference import Lattice
from crosscheck.referee.model import ExactModel
from crosscheck.referee.rules import Estimate, Rules, proportions
from crosscheck.referee.transitions.base import Moment, Tally
from crosscheck.spec.sequences import ObservedSequence
from crosscheck.spec.tables import Floats


class Counts(NamedTuple):
    start: Balls
    moves: list[Tally]
    end: Balls
    observations: list[Observation]
    occupancy: Balls  # one row for each of those


class Visits(NamedTuple):
    """How one sequence, which counts `weight` times, is spread over the states."""

    codes: Sequence[int]
    occupancy: Table
    moves: Mapping[Moment, Balls]
    weight: arb = ONE


def pooled(observations: list[Observation], sequences: Iterable[Visits]) -> Counts:
    start = end = np.array(ZERO)
    moves: dict[Moment, Balls] = {}
    rows: list[Table] = [[] for _ in observations]
    for codes, occupancy, own, weight in sequences:
        start = np.array(occupancy[0]) * weight + start
        end = np.array(occupancy[-1]) * weight + end
        moves |= {moment: counts * weight + moves.get(moment, 0) for moment, counts in own.items()}
        seen = defaultdict(list)
        for code, row in zip(codes, occupancy, strict=True):
            seen[code].append(row)
        for code, alike in seen.items():
            rows[code].append([total(column) * weight for column in zip(*alike, strict=True)])
    weights = np.array([list(map(total, zip(*alike, strict=True))) for alike in rows])
    return Counts(start, [Tally(*pair) for pair in moves.items()], end, observations, weights)


def expected_counts(
    data: Data, observations: list[Observation], lattices: Sequence[Lattice], weights: Sequence[arb] | None = None
) -> Counts:
    shares: dict[int, arb] = defaultdict(arb)
    for n, weight in zip(data.originals, weights or [arb(each.weight) for each in data.sequences], strict=True):
        shares[n] += weight
    visits = (Visits(data.codes[n], lattices[n].posteriors, lattices[n].expected_moves, shares[n]) for n in shares)
    return pooled(observations, visits)


def observed_counts(
    data: Data, observations: list[Observation], model: ExactModel, paths: Sequence[Sequence[int]]
) -> Counts:
    def visits(codes: Sequence[int], sequence: ObservedSequence, path: Sequence[int]) -> Visits:
        at, moves = np.eye(len(model.states)), defaultdict[Moment, Floats](lambda: 0 * at)
        for t in range(1, len(path)):
            moves[model.transitions.moment(t, sequence.inputs)][path[t - 1], path[t]] += 1
        return Visits(
            codes, balls(at[list(path)]).tolist(), {moment: balls(counts) for moment, counts in moves.items()}
        )

    return pooled(observations, map(visits, data.codes, data.sequences, paths))


def maximise(model: ExactModel, counts: Counts, rules: Rules) -> dict[str, Estimate]:
    """The M-step."""
    old = model.parameters
    estimates = {"start": proportions(rules.counting("start", counts.start), old["start"])}
    estimates |= model.transitions.refit(counts.moves, counts.end if model.has_end or rules.learns_end else None, rules)
    if not rules.frozen.issuperset(model.emission.parameters):
        estimates |= model.emission.refit(counts.observations, counts.occupancy, rules)
    return estimates | {
        name: Estimate(old[name], np.full(old[name].shape, ONE)) for name in old if name in rules.frozen
    }
