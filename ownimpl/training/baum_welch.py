"""Baum-Welch: expectation maximisation for a hidden Markov model."""

from collections.abc import Callable
from decimal import Decimal
from functools import cache, partial
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ownimpl.arrays import Floats
from ownimpl.core import validation
from ownimpl.core.decimals import decimals, precision
from ownimpl.core.errors import UnsupportedError
from ownimpl.core.priors import PLAIN, Rules
from ownimpl.core.probability import exact_sum
from ownimpl.emissions.base import Emission, Family
from ownimpl.emissions.evidence import Evidence
from ownimpl.fast.batched import exact_scores, expected_counts
from ownimpl.inference import ModelLike
from ownimpl.training.loop import Assessment
from ownimpl.transitions.process import Counts, Process

Model = TypeVar("Model", bound=ModelLike)
Trained = TypeVar("Trained")


class BaumWelch:
    """The data and options of one training run, checked once."""

    def __init__(self, process: Process, evidence: Evidence, weights: ArrayLike | None, rules: Rules) -> None:
        self.evidence, self.rules = (
            evidence,
            rules if rules is PLAIN else checked_rules(process.paths, evidence.emission, rules),
        )
        self.weights = sequence_weights(weights, len(evidence.batch))
        self.is_weighted = weights is not None
        self.unit = float(self.weights[self.weights > 0].mean()) if self.is_weighted else 1.0
        """The mean weight. Scaling all the weights scales the objective, and must not change when a fit stops."""

    def assess(self, model: Model) -> Assessment[Model]:
        evidence = self.evidence.under(model.emission)
        return self.expect(model.process, evidence, lambda counts: maximise(model, evidence, counts, self.rules))

    def exact(self, model: Model, scores: Floats) -> Decimal:
        """The objective with all its digits, given the model's scores."""
        return _exact_total(model.process, self.evidence.under(model.emission), scores, self.weights)

    def expect(self, process: Process, evidence: Evidence, update: Callable[[Counts], Trained]) -> Assessment[Trained]:
        counts, scores = expected_counts(process, evidence, self.weights, not is_frozen(evidence.emission, self.rules))
        return assessment(process, evidence, scores, self.weights, lambda: update(counts))


def assessment(
    process: Process,
    evidence: Evidence,
    scores: Floats,
    weights: Floats,
    advance: Callable[[], Trained],
    best_only: bool = False,
) -> Assessment[Trained]:
    """The objective is the weighted total of the scores."""
    scores = np.where(weights > 0, scores, 0.0)  # A sequence of weight 0 is left out, even an impossible one.

    exact = cache(partial(_exact_total, process, evidence, scores, weights, best_only))
    with np.errstate(over="ignore"):
        return Assessment(exact_sum((scores * weights).tolist()), advance, exact)


def _exact_total(
    process: Process, evidence: Evidence, scores: Floats, weights: Floats, best_only: bool = False
) -> Decimal:
    with precision():
        total: Decimal = (exact_scores(process, evidence, scores, best_only) * decimals(weights)).sum()
    return total


def sequence_weights(weights: ArrayLike | None, count: int) -> Floats:
    if weights is None:
        return np.ones(count)
    checked = validation.non_negative("weights", weights, (count,))
    validation.require("weights", checked, checked <= 1e100, "at most 1e100, or the counts could overflow")
    if not checked.any():
        raise ValueError("weights are all 0, but at least one sequence must count.")
    return checked


def _paths(emission: Emission) -> list[str]:
    return [f"emission.{path}" for path in emission.tables()] or ["emission"]


def checked_rules(chain_paths: list[str], emission: Emission, rules: Rules) -> Rules:
    """With the frozen names as whole paths."""
    asked, floor = (
        [f"priors.{name}" for name in rules.priors.given if name not in ("start", "transition")],
        rules.variance_floor,
    )
    for option in asked + ([] if floor is None else ["variance_floor"]):
        if option not in emission.options:
            raise UnsupportedError(f"{option} does not apply to {type(emission).__name__} emissions: not supported.")
    if floor is not None and floor.ndim and isinstance(emission, Family) and len(floor) != emission.width:
        raise ValueError(f"variance_floor has {len(floor)} entries, but the model has {emission.width} feature(s).")
    return rules.resolved([*chain_paths, *_paths(emission)]) if rules.frozen else rules


def is_frozen(emission: Emission, rules: Rules) -> bool:
    return bool(rules.frozen) and rules.frozen.issuperset(_paths(emission))


def maximise(model: Model, evidence: Evidence, counts: Counts, rules: Rules) -> Model:
    """The M-step: the model under which these counts are most probable."""
    process = model.process.maximise(counts, evidence.timeline, rules)
    return model.with_parameters(process, maximise_emission(evidence, counts.emission, rules))


def maximise_emission(evidence: Evidence, statistics: object, rules: Rules) -> Emission:
    old = evidence.emission
    if is_frozen(old, rules):
        return old
    new = old.maximise(statistics, rules.within("emission"))
    if not evidence.is_unbroken:
        for emission in (old, new):  # A weight on the previous row may have started at 0.
            emission.require_independent_steps(evidence.values, "training on several sequences, or with gaps,")
    return new
