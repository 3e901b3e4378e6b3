"""Every tolerance. Each follows from the declared dtype and the problem; docs/verdicts.md gives the reasoning."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crosscheck.referee import Undecided
from crosscheck.referee.conditioning import Conditioning
from crosscheck.spec.tables import Dtype, Floats

# When rounding the inputs alone could move an answer by this share, no verdict is given.
HOPELESS = 0.05
# The chance that a correct sampler fails one result.
FALSE_ALARM_RATE = 1e-6
# A k-step fit is judged only where the steps magnify a change in the start by less than this.
MOST_GROWTH = 1e3
# However long the sequence, rounding is no excuse for a score that keeps less than this share of the digits.
SCORE_DIGITS = 0.4
# Nats for each step of data. A solver that starts afresh may end this far below a model that was already the best.
SOLVER_SLACK = 1e-6
# A step on all the states together may cost one of them something, but not this much for each step of its own data.
MOST_LOSS = 1.0
# The observed information is often taken by finite differences, which leave about this many digits.
STANDARD_ERROR = 1e-3


class IllConditioned(Undecided):
    """The problem cannot tell a right answer from a wrong one at this precision."""


@dataclass(frozen=True)
class Tolerance:
    dtype: Dtype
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

    @cached_property
    def log_probability(self) -> float:
        """Absolute, for a log-likelihood or a path's score."""
        size = sum(sequence.magnitude for sequence in self.sequences)
        inputs = self.epsilon * sum(n * s.expected_sensitivity for s, n in self._counted)
        return size * (self._relative + _unless_hopeless(inputs / size))

    def log_table(self, values: Floats) -> Floats:
        """Absolute, for each entry of a log alpha or beta table, however unlikely its state."""
        (sequence,) = self.sequences
        size = sequence.magnitude + np.nan_to_num(abs(values), posinf=0)
        inputs = self.epsilon * sequence.highest_sensitivity
        _unless_hopeless(inputs / size.max())
        return np.asarray(size * self._relative + inputs)

    @cached_property
    def probability(self) -> float:
        """Absolute, for a posterior."""
        return self.base + self._drift + _unless_hopeless(max(s.doubt[self.dtype].sum() for s, _ in self._counted))

    def path(self, behind: float = 0.0) -> float:
        """How many nats a path may fall short. A runner-up's score has larger terms, the further `behind` it is."""
        return self.probability + self.base * abs(behind)

    @cached_property
    def parameter(self) -> float:
        """Relative, for a trained parameter. A rarely visited state's weights need relative accuracy."""
        doubt = sum(n * s.doubt[self.dtype] for s, n in self._counted)
        mass = np.sum([n * s.occupancy for s, n in self._counted], axis=0)
        judged = mass > self.negligible
        return self.probability + _unless_hopeless(float((doubt / np.where(judged, mass, np.inf)).max()))

    def covariance(self, distance_from_zero: Floats) -> Floats:
        """Relative. Rounding data that lie so many standard deviations from zero blurs their spread."""
        inputs = 4 * self.epsilon * distance_from_zero
        _unless_hopeless(float(inputs.max()))
        return self.parameter + inputs

    def gamma_fit(self, shapes: Floats, means: Floats) -> Floats:
        """Relative. A shape rests on log(mean) - mean(log), two terms that differ by only 1 / (2 shape)."""
        return self.parameter + 8 * self.epsilon * shapes * (1 + abs(np.log(means)))

    def objective(self, heights: Floats) -> Floats:
        """Absolute, for an M-step's objective for each unit of weight, where it has these values."""
        steps = sum(n * sequence.steps for sequence, n in self._counted)
        return self.log_probability / steps + self.parameter * (1 + np.nan_to_num(abs(heights), posinf=0))

    def stationary(self, condition_number: float) -> float:
        return self.base + _unless_hopeless(self.epsilon * condition_number)

    # Over a long sequence, rounding can lean one way and outgrow a tolerance. An error up to these multiples of
    # its tolerance might be that, or might be a fault, so it neither passes nor fails. Nor does one that
    # the referee's own error could explain.

    @cached_property
    def score_slack(self) -> float:
        leaning = min(self.epsilon * self._steps, self.epsilon**SCORE_DIGITS)
        ours = sum(sequence.referee_error for sequence in self.sequences)
        return float(max(1, (self.base + leaning) / self._relative)) + (ours and ours / self.log_probability)

    @cached_property
    def probability_slack(self) -> float:
        return max(1, min(self._steps * self._last_digit, HOPELESS) / self.probability) + self._referee_share

    @property
    def path_slack(self) -> float:
        """With few distinct densities, each is rounded the same way at every step, so the errors add up."""
        return max(1, self._steps * self._last_digit / self.path()) + self._referee_share

    @cached_property
    def _referee_share(self) -> float:
        return 2 * max(sequence.referee_error for sequence, _ in self._counted) / self.probability

    @cached_property
    def _counted(self) -> list[tuple[Conditioning, int]]:
        return [*Counter(self.sequences).items()]

    @property
    def _steps(self) -> int:
        return max(sequence.steps for sequence, _ in self._counted)

    @property
    def _last_digit(self) -> float:
        """Of a running sum of logs that is large only because the sequence is long."""
        return self.epsilon * max(sequence.steps * sequence.pace for sequence, _ in self._counted)

    @property
    def _relative(self) -> float:
        """A running sum is rounded at every step, as often up as down."""
        return self.base + self.epsilon * min(self._steps, 2 * float(np.sqrt(self._steps)))

    @property
    def _drift(self) -> float:
        """Log-space code rounds a running sum of this size once a step."""
        return min(max(self.epsilon * s.steps * s.magnitude for s, _ in self._counted), self.ceiling)


def _unless_hopeless(share: float) -> float:
    if not share <= HOPELESS:  # NaN too
        raise IllConditioned("rounding the inputs to this precision could change the answer")
    return float(share)
