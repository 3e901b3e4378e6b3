"""Many balls at once, in float64, so that each family's formulas also run on a whole column of observations.

Each operation adds its own rounding to the radius. The system's exp and log are trusted to 4 units in the last place,
and its log-gamma to 64.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb
from scipy import special

from crosscheck.spec.tables import Bools, Floats

ROUNDING = 2.0**-53 * (1 + 2.0**-20)  # the excess covers the rounding of the radii themselves
FUNCTION, LOG_GAMMA = 8 * ROUNDING, 128 * ROUNDING
UNDERFLOW = 1e-300
Numbers = Any  # a column's, or one number that stands for every row


@dataclass(frozen=True, eq=False)
class Column:
    """Real numbers, each within `radius` of its `middle`."""

    middle: Numbers
    radius: Numbers = 0.0

    @classmethod
    def of(cls, number: "Column | arb | float") -> "Column":
        if isinstance(number, Column):
            return number
        middle = float(number)
        return cls(np.float64(middle), float(abs(arb(number) - middle).upper()))

    @classmethod
    def rounded(cls, middle: Numbers, radius: Numbers, share: float = ROUNDING) -> "Column":
        return cls(middle, radius + share * abs(middle) + UNDERFLOW)

    def is_zero(self) -> Bools:
        return self.middle == 0

    def __neg__(self) -> "Column":
        return Column(-self.middle, self.radius)

    def __add__(self, other: "Operand") -> "Column":
        other = Column.of(other)
        return Column.rounded(self.middle + other.middle, self.radius + other.radius)

    def __sub__(self, other: "Operand") -> "Column":
        return self + -Column.of(other)

    def __rsub__(self, other: arb) -> "Column":
        return -self + other

    def __mul__(self, other: "Operand") -> "Column":
        if isinstance(other, Weights | Positive):
            return NotImplemented
        other = Column.of(other)
        spread = abs(self.middle) * other.radius + self.radius * (abs(other.middle) + other.radius)
        return Column.rounded(self.middle * other.middle, spread)

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: arb | float) -> "Column":
        return self * (1 / arb(other))

    def __pow__(self, exponent: arb) -> "Positive":
        return _power(self.log(), Column.of(exponent))

    def __rpow__(self, base: arb) -> "Positive":
        return _power(Positive.of(base).log, self)

    def log(self) -> "Column":
        spread = -np.log1p(-self.radius / np.maximum(self.middle, np.finfo(float).smallest_subnormal))
        return Column.rounded(np.log(self.middle), spread, FUNCTION)

    def cos(self) -> "Column":
        return Column(np.cos(self.middle), self.radius + FUNCTION)

    def exp(self) -> "Positive":
        return Positive(self)

    def gamma(self) -> "Positive":
        """Of numbers from 1 up."""
        slope = 1 + np.log(self.middle + self.radius)
        return Positive(Column.rounded(special.gammaln(self.middle), slope * self.radius + LOG_GAMMA, LOG_GAMMA))


Operand = Column | arb | float


@dataclass(frozen=True, eq=False)
class Positive:
    """Numbers of any size from 0 up, held as their logs. The radius of a log of 0 means nothing."""

    log: Column

    @classmethod
    def of(cls, number: "Positive | Operand") -> "Positive":
        if isinstance(number, Positive | Column):
            return number if isinstance(number, Positive) else cls(number.log())
        return cls(Column(-np.inf) if arb(number).mid().is_zero() else Column.of(arb(number).log()))

    def __mul__(self, other: "Positive | Operand") -> "Positive":
        return NotImplemented if isinstance(other, Weights) else Positive(self.log + Positive.of(other).log)

    def __truediv__(self, other: "Positive | Operand") -> "Positive":
        return Positive(self.log - Positive.of(other).log)

    def __add__(self, other: "Positive | Operand") -> "Positive":
        terms = self.log, Positive.of(other).log
        middle = np.logaddexp(terms[0].middle, terms[1].middle)
        # The sum is convex in the logs, so it moves further up than down.
        highest = np.logaddexp(*(np.where(t.middle == -np.inf, -np.inf, t.middle + t.radius) for t in terms))
        return Positive(Column.rounded(middle, highest - middle + 2 * FUNCTION, 3 * ROUNDING))

    __radd__, __rmul__ = __add__, __mul__


def _power(log: Column, exponent: Column) -> Positive:
    """With 0 ** 0 = 1."""
    product = log * exponent
    is_one = exponent.is_zero() & np.isinf(log.middle)
    return Positive(Column(np.where(is_one, 0.0, product.middle), np.where(is_one, 0.0, product.radius)))


def either(is_first: bool | Bools, first: arb, second: arb) -> Numbers:
    """A probability chosen by one observation, or by each of a column."""
    if isinstance(is_first, bool):
        return first if is_first else second
    one, other = Positive.of(first).log, Positive.of(second).log
    return Positive(Column(np.where(is_first, one.middle, other.middle), np.where(is_first, one.radius, other.radius)))


@dataclass(frozen=True, eq=False)
class Weights:
    """One state's weight on each row of a column: `factor * weights` scales them, and `weights * values` sums.

    The rounding of either is the same as a slight change in the weights, and is counted in their error.
    """

    values: Floats

    def __rmul__(self, factor: Positive | Operand) -> "Weights":
        return Weights(self.values * _middle(factor))

    def __mul__(self, statistic: Operand) -> arb:
        return arb(float(np.sum(self.values * _middle(statistic))))


def _middle(number: Positive | Operand) -> Floats:
    return np.exp(number.log.middle) if isinstance(number, Positive) else Column.of(number).middle
