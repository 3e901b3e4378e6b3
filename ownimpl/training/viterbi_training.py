"""Viterbi training: decode, then count along the decoded paths."""

import numpy as np

from ownimpl.core.priors import Rules
from ownimpl.emissions.evidence import Evidence
from ownimpl.fast.batched import best_paths
from ownimpl.training.baum_welch import Model, assessment, checked_rules, maximise
from ownimpl.training.loop import Assessment
from ownimpl.training.supervised import path_counts


def assess(model: Model, evidence: Evidence, rules: Rules) -> Assessment[Model]:
    """The objective is the total log probability of the best paths."""
    evidence = evidence.under(model.emission)
    checked_rules(model.process.paths, model.emission, rules)
    path, scores = best_paths(model.process, evidence)

    def advance() -> Model:
        return maximise(model, evidence, path_counts(model.process, evidence, path), rules)

    return assessment(model.process, evidence, scores, np.ones(len(scores)), advance, best_only=True)
