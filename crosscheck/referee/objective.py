"""The objective of an M-step: the expected log probability of the data, under counts that are held fixed."""

from collections.abc import Iterable

import numpy as np
from flint import arb

from crosscheck.referee.balls import ONE, ZERO, Imprecise, Row, total
from crosscheck.referee.columns import Positive, Weights
from crosscheck.referee.emissions.base import ExactEmission, Observation
from crosscheck.referee.model import ExactModel
from crosscheck.referee.training import Counts
from crosscheck.referee.transitions.logistic import Logistic
from crosscheck.spec.tables import Floats

MOVES = "transition."


def objective(model: ExactModel, counts: Counts, prefix: str) -> tuple[Floats, Row]:
    """For each state, what the part of the model at this prefix adds for each unit of weight; and that weight."""
    if prefix == MOVES:
        assert isinstance(model.transitions, Logistic)
        tables = [(tally.counts, model.transitions.shares(tally.moment)) for tally in counts.moves]
        terms = [
            [pair for moves, shares in tables for pair in zip(moves[i], shares[i], strict=True)] for i in model.states
        ]
    else:
        emission, observations = _within(model.emission, counts.observations, prefix)
        densities = list(map(emission.densities, observations))
        terms = [
            [(weights[k], row[k]) for weights, row in zip(counts.occupancy, densities, strict=True)]
            for k in model.states
        ]
    masses = [total(weight * ONE for weight, _ in own) for own in terms]
    return np.array(list(map(_mean_log, terms, masses))), masses


def _within(
    emission: ExactEmission, observations: list[Observation], prefix: str
) -> tuple[ExactEmission, list[Observation]]:
    for own, child in emission.children.items():
        if prefix.startswith(own):
            return _within(child, [emission.passed_to(own, each) for each in observations], prefix.removeprefix(own))
    return emission, observations


def _mean_log(terms: Iterable[tuple[arb | Weights, arb | Positive]], mass: arb) -> float:
    if mass.is_zero():
        return 0.0
    found = ZERO
    for weight, probability in terms:
        if isinstance(weight, Weights):
            with np.errstate(all="ignore"):
                found += float(np.sum(weight.values * Positive.of(probability).log.middle, where=weight.values > 0))
        elif not weight.is_zero():
            assert isinstance(probability, arb)
            found += arb("-inf") if probability.is_zero() else weight * probability.log()
        if found.mid() == arb("-inf") or found.is_nan():
            break
    if found == arb("-inf"):
        return -np.inf
    if not (mean := found / mass).rad() < 1e-17 * (1 + abs(mean)):
        raise Imprecise
    return float(mean)
