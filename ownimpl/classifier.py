"""Classifying whole sequences with one model a class."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ownimpl import validation
from ownimpl.arrays import Floats
from ownimpl.batch import Sequences, as_batch
from ownimpl.immutable import Immutable
from ownimpl.labels import Names
from ownimpl.model import HMM


class SequenceClassifier(Immutable):
    """The classes are equally likely beforehand."""

    def __init__(self, models: Iterable[HMM], classes: Iterable[str] | None = None) -> None:
        self.models = tuple(models) if isinstance(models, Iterable) else ()
        if not self.models or not all(isinstance(model, HMM) for model in self.models):
            raise ValueError(f"models is {models!r:.60}, but must be a list with one HMM a class.")
        self.names = Names("class", len(self.models), validation.labels("classes", classes, len(self.models)))

    def log_posteriors(self, sequences: Sequences) -> Floats:
        """(sequences, classes): log P(class | sequence)."""
        batch = as_batch(sequences)
        scores = np.column_stack([model.log_likelihood(batch) for model in self.models])
        best = scores.max(axis=1, keepdims=True)
        if best.min() == -np.inf:
            raise ValueError(f"sequence {best.argmin()} is impossible under every model, so it has no class.")
        # log1p keeps the doubt about a nearly certain class, which is all that discriminative training sees.
        rivals = np.sort(np.exp(scores - best), axis=1)[:, :-1].sum(axis=1, keepdims=True)
        return np.asarray(scores - best - np.log1p(rivals))

    def predict(self, sequences: Sequences) -> list[Any]:
        """The most probable class of each sequence: its label, or its index if the classes have none."""
        return self.names.of(self.log_posteriors(sequences).argmax(axis=1))
