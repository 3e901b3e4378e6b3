"""Replays of PyMC's known faults, by which they are recognised on input that known.json does not list."""

import copy

import numpy as np

from crosscheck.diagnosis.mistakes.textbook import Mistake, log_sum
from crosscheck.spec.operations import Operation
from crosscheck.targets.worker.model import LOG_RANGE, AdapterModel


class NaNInGradient(Mistake):
    """Each of these faults ends in NaN, so the replay says only which tables get one."""

    operations = (Operation.GRADIENT,)

    def _cause(self, sequences: list[np.ndarray]) -> str:
        moves = self.log_transition("forward")
        arriving = np.concatenate([log_sum(self.log_alpha(each)[:-1, :, None] + moves, axis=1) for each in sequences])
        if np.isneginf(arriving).any():
            return Unreachable.id
        return LeavesLogSpace.id if (abs(arriving) > LOG_RANGE).any() else NoSlopeAtZero.id

    def gradient(self, sequences: list[np.ndarray]) -> AdapterModel:
        if self._cause(sequences) != self.id:
            return self.model  # which has no NaN
        slopes = copy.deepcopy(self.model)
        for owner in (slopes, slopes.emission):
            for name in {"start", "transition", "probs", "rates"} & vars(owner).keys():
                table = getattr(owner, name)
                table[...] = np.where(table == 0, np.nan, 0) if self.id == NoSlopeAtZero.id else np.nan
        return slopes


class LeavesLogSpace(NaNInGradient):
    id = "gradient-leaves-log-space"


class Unreachable(NaNInGradient):
    id = "unreachable-state-spoils-gradient"


class NoSlopeAtZero(NaNInGradient):
    id = "no-slope-at-zero"
