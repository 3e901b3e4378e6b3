"""Replays of mlpack's known faults, by which they are recognised on input that known.json does not list."""

import numpy as np

from crosscheck.diagnosis.mistakes.textbook import Mistake
from crosscheck.spec.families import GAUSSIAN
from crosscheck.spec.operations import Operation
from crosscheck.targets.worker.model import AdapterModel


class Labelled(Mistake):
    """Training from labelled paths, with no pseudocount."""

    operations = (Operation.SUPERVISED,)
    leaves_zeros = False

    def supervised(self, sequences: list[np.ndarray], paths: list[list[int]], _: float) -> AdapterModel:
        visits, new = [np.eye(self.states)[path] for path in paths], AdapterModel(self.model.to_dict())
        moves = np.sum([each[:-1].T @ each[1:] for each in visits], axis=0)
        new.start = self.new_start(visits)
        new.transition = self.rows("transition", moves, moves if self.leaves_zeros else new.transition)
        vars(new.emission).update(self.new_emission(sequences, visits))
        if new.emission.family == "gaussian":
            counts = np.concatenate(visits).sum(axis=0)
            new.emission.covariances = (new.emission.covariances.T * counts / (counts - 1)).T
        return new


class UnbiasedCovariance(Labelled):
    id = "unbiased-covariance"
    families = (GAUSSIAN,)


class StateWithoutCounts(Labelled):
    id = "state-without-counts"
    leaves_zeros = True
