"""Replays of NumPyro's known faults, by which they are recognised on input that known.json does not list."""

from collections.abc import Mapping

import numpy as np

from crosscheck.adapters.pyro import faults as pyro
from crosscheck.diagnosis.mistakes.textbook import Rounding, log_sum
from crosscheck.spec.families import NEGATIVE_BINOMIAL
from crosscheck.spec.operations import Operation
from crosscheck.spec.tables import Tables

BETALN_ERROR = 2e-6


class LostMass(pyro.LostMass):
    """As in Pyro, but the first step stands apart from the pairs."""

    id = "lost-mass"
    operations = (Operation.LOG_LIKELIHOOD,)
    moves_first = False

    def _last(self, sequence: np.ndarray) -> np.ndarray:
        first = self.log_alpha(sequence[:1])
        if len(sequence) == 1:
            return first[0]
        return self._product(first, log_sum(self.across(sequence[1:]), axis=1, keepdims=True))[0]


class GradientNan(pyro.Paired, Rounding):
    """Slopes are not replayed. They may be anything where a product of the steps' matrices holds a 0."""

    id = "gradient-nan-with-zeros"
    operations = (Operation.GRADIENT,)

    def reach(self, sequences: list[np.ndarray], right: Mapping[str, np.ndarray], epsilon: float) -> Tables:
        wholes = [self.across(sequence[1:]) for sequence in sequences if len(sequence) > 1]
        acts = self.has_zero or any(np.isneginf(whole).any() for whole in wholes)
        return {name: np.full(table.shape, np.inf) for name, table in right.items() if acts}


class Betaln(Rounding):
    id = "betaln-to-6-digits"
    operations = (Operation.LOG_LIKELIHOOD, Operation.GRADIENT)
    families = (NEGATIVE_BINOMIAL,)

    def reach(self, sequences: list[np.ndarray], right: Mapping[str, np.ndarray], epsilon: float) -> Tables:
        values = sum(sequence.size for sequence in sequences)
        return {name: np.full(table.shape, BETALN_ERROR * values) for name, table in right.items()}
