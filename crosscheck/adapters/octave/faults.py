"""Replays of the statistics package's known faults, by which they are recognised on input that is not listed."""

import numpy as np

from crosscheck.diagnosis.mistakes.textbook import Mistake
from crosscheck.spec.operations import Operation


class ExtraMove(Mistake):
    """The last state is the one from which the best path makes one more move."""

    id = "viterbi-extra-transition"
    operations = (Operation.VITERBI,)

    def last_state(self, scores: np.ndarray) -> int:
        onward, pointers = self.extend(scores[-1], self.log_transition("forward"), np.zeros(self.states))
        return int(pointers[self.argmax(onward)])
