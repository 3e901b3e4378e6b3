"""Every tolerance. Each follows from the declared dtype and the problem; docs/verdicts.md gives the reasoning."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from crosscheck.referee.conditioning import Conditioning

Floats = NDArray[np.float64]

# When rounding the inputs alone could move an answer by this share, no verdict is given.
HOPELESS = 0.05
# The chance that a correct sampler fails one result.
FALSE_ALARM_RATE = 1e-6
# A k-step fit is judged only where the steps magnify a change in the start by less than this.
MOST_GROWTH = 1e3


class IllConditioned(Exception):
    """The problem cannot tell a right answer from a wrong one at this precision."""


@dataclass(frozen=True)
class Tolerance:
    dtype: str
    sequences: Sequence[Conditioning]

    @property
    def epsilon(self) -> float:
        return float(np.finfo(self.dtype).eps)

    @property
    def base(self) -> float:
        """Nobody is asked for more than two thirds of the dtype's digits."""
        return float(self.epsilon ** (2 / 3))

    @property
    def ceiling(self) -> float:
        """However long the sequence, accumulated rounding must leave a third of them."""
        return float(self.epsilon ** (1 / 3))

    @property
    def negligible(self) -> float:
        """Below this, a count is too close to underflow to be held to all its digits."""
        return float(np.finfo(self.dtype).tiny) / self.epsilon

    @property
    def collapse(self) -> float:
        """An M-step that shrinks a variance by this factor, in any direction, is degenerate."""
        return float(np.sqrt(self.epsilon))

    @property
    def untouched(self) -> float:
        """A frozen parameter may have been stored as its log, and no more than that."""
        return 16 * self.epsilon

    @property
    def log_probability(self) -> float:
        """Absolute, for a log-likelihood or a path's score."""
        size = sum(sequence.magnitude for sequence in self.sequences)
        inputs = self.epsilon * sum((np.exp(s.log_posteriors) * s.sensitivity).sum() for s in self.sequences)
        return size * (self._relative + _unless_hopeless(inputs / size))

    def log_table(self, values: Floats) -> Floats:
        """Absolute, for each entry of a log alpha or beta table, however unlikely its state."""
        (sequence,) = self.sequences
        size = sequence.magnitude + np.nan_to_num(abs(values), posinf=0)
        inputs = self.epsilon * sequence.sensitivity.max(axis=1).sum()
        _unless_hopeless(inputs / size.max())
        return np.asarray(size * self._relative + inputs)

    @property
    def probability(self) -> float:
        """Absolute, for a posterior."""
        return self.base + self._drift + _unless_hopeless(max(self._doubt(s).sum() for s in self.sequences))

    def path(self, behind: float = 0.0) -> float:
        """How many nats a path may fall short. A runner-up's score has larger terms, the further `behind` it is."""
        return self.probability + self.base * abs(behind)

    @property
    def parameter(self) -> float:
        """Relative, for a trained parameter. A rarely visited state's weights need relative accuracy."""
        doubt = sum(self._doubt(sequence).sum(axis=0) for sequence in self.sequences)
        mass = np.sum([np.exp(sequence.log_posteriors).sum(axis=0) for sequence in self.sequences], axis=0)
        judged = mass > self.negligible
        return self.probability + _unless_hopeless(float((doubt / np.where(judged, mass, np.inf)).max()))

    def covariance(self, distance_from_zero: Floats) -> Floats:
        """Relative. Rounding data that lie so many standard deviations from zero blurs their spread."""
        inputs = 4 * self.epsilon * distance_from_zero
        _unless_hopeless(float(inputs.max()))
        return self.parameter + inputs

    def stationary(self, condition_number: float) -> float:
        return self.base + _unless_hopeless(self.epsilon * condition_number)

    @property
    def _relative(self) -> float:
        steps = max(len(sequence.sensitivity) for sequence in self.sequences)
        return self.base + min(self.epsilon * steps, self.ceiling)

    @property
    def _drift(self) -> float:
        """Log-space code rounds a running sum of this size once a step."""
        return min(max(self.epsilon * len(s.sensitivity) * s.magnitude for s in self.sequences), self.ceiling)

    def _doubt(self, sequence: Conditioning) -> Floats:
        """How far rounding the inputs of one step could move each state's posterior there."""
        steps, leader = np.arange(len(sequence.sensitivity)), sequence.log_posteriors.argmax(axis=1)
        swing = self.epsilon * (sequence.sensitivity + sequence.sensitivity[steps, leader][:, None])
        with np.errstate(divide="ignore"):
            doubt: Floats = np.exp(np.minimum(sequence.log_posteriors + swing + np.log(-np.expm1(-swing)), 0))
        doubt[steps, leader] = 0
        doubt[steps, leader] = doubt.sum(axis=1)
        return doubt


def _unless_hopeless(share: float) -> float:
    if share > HOPELESS:
        raise IllConditioned("rounding the inputs to this precision could change the answer")
    return float(share)
