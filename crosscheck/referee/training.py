"""Expected counts, and the parameters that they lead to."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from crosscheck.referee.balls import ONE, ZERO, Balls, balls
from crosscheck.referee.emissions import Observation
from crosscheck.referee.inference import Lattice
from crosscheck.referee.model import CHAIN, ExactModel
from crosscheck.referee.rules import Estimate, Rules, proportions


class Counts(NamedTuple):
    start: Balls
    transition: Balls
    end: Balls
    occupancy: Balls  # one row for each step of each sequence


def pooled(occupancies: Sequence[Balls], transitions: Sequence[Balls]) -> Counts:
    start, end = (np.sum([occupancy[t] for occupancy in occupancies], axis=0) for t in (0, -1))
    return Counts(start, np.sum(transitions, axis=0), end, np.concatenate(occupancies))


def expected_counts(lattices: Sequence[Lattice], weights: Sequence[Any] | None = None) -> Counts:
    weighted = list(zip(lattices, weights or [ONE] * len(lattices), strict=True))
    return pooled(
        [np.array(lattice.posteriors) * weight for lattice, weight in weighted],
        [np.array(lattice.expected_transitions) * weight for lattice, weight in weighted],
    )


def observed_counts(model: ExactModel, paths: Sequence[Sequence[int]]) -> Counts:
    visits = [np.eye(len(model.states))[list(path)] for path in paths]
    return pooled([balls(visit) for visit in visits], [balls(visit[:-1].T @ visit[1:]) for visit in visits])


def maximise(model: ExactModel, observations: list[Observation], counts: Counts, rules: Rules) -> dict[str, Estimate]:
    """The M-step."""
    old = model.parameters
    start, transition, end = (getattr(counts, name) + rules.pseudocounts.get(name, ZERO) for name in CHAIN)
    estimates = {"start": proportions(start, old["start"])}
    if model.has_end or rules.learns_end:
        leaving = proportions(
            np.column_stack([transition, end]), np.column_stack([old["transition"], np.array(model.end)])
        )
        estimates["transition"] = Estimate(leaving.value[:, :-1], leaving.mass[:, :-1])
        estimates["end"] = Estimate(leaving.value[:, -1], leaving.mass[:, -1])
    else:
        estimates["transition"] = proportions(transition, old["transition"])
    estimates |= model.emission.refit(observations, counts.occupancy, rules)
    return estimates | {name: Estimate(old[name], np.full(old[name].shape, ONE)) for name in rules.frozen & set(old)}
