"""Classifying whole sequences with one model a class."""

from collections.abc import Iterable

import numpy as np

from ownimpl.arrays import Floats, Logs
from ownimpl.core import validation
from ownimpl.core.batch import Batch, Sequences, as_batch
from ownimpl.core.decimals import decimals, floats, precision
from ownimpl.core.immutable import Immutable
from ownimpl.core.labels import Names
from ownimpl.fast.batched import exact_scores, log_likelihoods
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
        scores = self._scores(batch)
        with precision():
            best = scores.max(axis=1, keepdims=True)
            if best.min() == -np.inf:
                raise ValueError(f"sequence {best.argmin()} is impossible under every model, so it has no class.")
            behind = floats(scores - best)
        # log1p keeps the doubt about a nearly certain class, which is all that discriminative training sees.
        rivals = np.sort(np.exp(behind), axis=1)[:, :-1].sum(axis=1, keepdims=True)
        return np.asarray(behind - np.log1p(rivals))

    def _scores(self, batch: Batch) -> Logs:
        """(sequences, classes) log-likelihoods. Where even the best is an outlier's, all of its row are exact."""
        seen = [(model.process, model.evidence(batch)) for model in self.models]
        scores = np.column_stack([log_likelihoods(*pair) for pair in seen])
        wild = np.abs(scores.max(axis=1)) > seen[0][1].limit * np.diff(batch.offsets)
        if not wild.any():
            return scores
        exact = decimals(scores)
        for index, pair in enumerate(seen):
            exact[wild, index] = exact_scores(*pair, np.where(wild, scores[:, index], 0.0))[wild]
        return exact

    def predict(self, sequences: Sequences) -> list[str] | list[int]:
        """The most probable class of each sequence: its label, or its index if the classes have none."""
        return self.names.of(self.log_posteriors(sequences).argmax(axis=1))
