"""Replays of NLTK's known faults, by which they are recognised on input that known.json does not list."""

import numpy as np

from crosscheck.diagnosis.mistakes.textbook import TRAINING, Mistake
from crosscheck.spec.operations import Operation
from crosscheck.targets.worker.model import AdapterModel


class StateWithoutCounts(Mistake):
    id = "state-without-counts"
    operations = (*TRAINING, Operation.SUPERVISED)
    holds_start = True

    def supervised(self, sequences: list[np.ndarray], paths: list[list[int]], pseudocount: float) -> AdapterModel:
        def shares(counts: np.ndarray) -> np.ndarray:
            return np.nan_to_num((counts + pseudocount) / (counts + pseudocount).sum(axis=-1, keepdims=True))

        visits, new = [np.eye(self.states)[path] for path in paths], AdapterModel(self.model.to_dict())
        new.start = shares(np.sum([each[0] for each in visits], axis=0))
        new.transition = shares(np.sum([each[:-1].T @ each[1:] for each in visits], axis=0))
        symbols = np.eye(new.emission.probs.shape[1])[np.concatenate(sequences)]
        new.emission.probs = shares(np.concatenate(visits).T @ symbols)
        return new

    def new_moves(self, counts: np.ndarray, old: np.ndarray, occupancies: list[np.ndarray]) -> np.ndarray:
        return super().new_moves(counts, old, occupancies) if counts.any() else np.full_like(old, np.nan)
