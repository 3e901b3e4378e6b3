"""Baum-Welch: expectation maximisation for a hidden Markov model."""

from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ownimpl import validation
from ownimpl.arrays import Floats
from ownimpl.definition import Definition
from ownimpl.emissions.base import Emission
from ownimpl.errors import UnsupportedError
from ownimpl.evidence import Evidence
from ownimpl.inference.batched import Counts, expected_counts
from ownimpl.priors import Rules
from ownimpl.probability import exact_sum, normalised
from ownimpl.training.loop import Assessment

Model = TypeVar("Model", bound=Definition)


class BaumWelch:
    """The data and options of one training run, checked once."""

    def __init__(self, evidence: Evidence, weights: ArrayLike | None, rules: Rules) -> None:
        check_rules(evidence, rules)
        self.evidence, self.rules = evidence, rules
        self.weights = sequence_weights(weights, len(evidence.batch))

    def assess(self, model: Model) -> Assessment[Model]:
        counts, scores = expected_counts(model.chain, self.evidence.under(model.emission), self.weights)
        return weighted_total(scores, self.weights), lambda: maximise(model, counts, self.rules)


def sequence_weights(weights: ArrayLike | None, count: int) -> Floats:
    if weights is None:
        return np.ones(count)
    checked = validation.non_negative("weights", weights, (count,))
    validation.require("weights", checked, checked <= 1e100, "at most 1e100, or the counts could overflow")
    if not checked.any():
        raise ValueError("weights are all 0, but at least one sequence must count.")
    return checked


def weighted_total(scores: Floats, weights: Floats) -> float:
    """A sequence of weight 0 is left out, even an impossible one."""
    return exact_sum((scores[weights > 0] * weights[weights > 0]).tolist())


def check_rules(evidence: Evidence, rules: Rules, trains_emission: bool = True) -> None:
    emission = evidence.emission
    names = ("start", "transition", "emission", *emission.parameters)
    for name in rules.frozen.difference(names):
        raise ValueError(f"frozen has {name!r}, but this model's parameters are {', '.join(names)}.")
    asked = [f"priors.{name}" for name in rules.priors.given if name not in ("start", "transition")]
    for option in asked + (["variance_floor"] if rules.variance_floor is not None else []):
        if option not in emission.options:
            raise UnsupportedError(f"{option} does not apply to {type(emission).__name__} emissions: not supported.")
    if trains_emission and not is_frozen(emission, rules):
        emission.check_trainable(evidence.batch, evidence.values)


def is_frozen(emission: Emission, rules: Rules) -> bool:
    return "emission" in rules.frozen or (bool(emission.parameters) and rules.frozen.issuperset(emission.parameters))


def maximise(model: Model, counts: Counts, rules: Rules) -> Model:
    """The M-step: the model under which these counts are most probable."""
    chain = model.chain
    start = maximise_rows("start", counts.start, chain.start, rules)
    exits = maximise_rows("transition", counts.exits(chain), chain.exits, rules)
    emission = maximise_emission(model.emission, counts.emission, rules)
    return model.with_parameters(chain.with_exits(start, exits), emission)


def maximise_emission(emission: Emission, statistics: object, rules: Rules) -> Emission:
    return emission if is_frozen(emission, rules) else emission.maximise(statistics, rules)


def maximise_rows(name: str, counts: Floats, old: Floats, rules: Rules) -> Floats:
    if name in rules.frozen:
        return old
    # A zero is part of the model's structure, so a prior does not fill it in.
    return normalised(counts + rules.priors.extra_counts(name, old.shape) * (old > 0) + rules.pseudocount, old)
