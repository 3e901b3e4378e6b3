"""Another emission, with more zeros than it would give."""

from functools import partial
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ownimpl.arrays import Bools, Decimals, Fields, Floats, Ints, Logs, Setting, Statistics, Values
from ownimpl.core import validation
from ownimpl.core.batch import Batch
from ownimpl.core.decimals import decimals, like, precision
from ownimpl.core.errors import UnsupportedError
from ownimpl.core.immutable import lazy
from ownimpl.core.optimise import uphill
from ownimpl.core.parameters import Domain, Parameter, under
from ownimpl.core.priors import Rules
from ownimpl.core.probability import log, log_sum, ratio
from ownimpl.emissions.base import Context, Family, Tails
from ownimpl.emissions.bernoulli import outcome_slopes
from ownimpl.emissions.densities import Densities
from ownimpl.emissions.independent import weighted_sums
from ownimpl.emissions.registry import Description, blank_emission, emission_from_dict


class ZeroCounts(NamedTuple):
    """The (K, D) weights of the zeros and of the other values, and the base's statistics of those others."""

    zeros: Floats
    others: Floats
    base: Statistics


class ZeroInflated(Family):
    """Each feature is 0 with the chance `zero_probs[state][feature]`, and otherwise comes from `base`.

    A base of counts gives zeros of its own as well. A continuous one never does, so there a 0 has that chance alone.
    An encoded row is a 1 for each feature that is 0, and then the base's row with its zeros missing.
    """

    family = "zero_inflated"
    parameters: ClassVar = {"zero_probs": Domain.UNIT}
    settings = ("base",)

    def __init__(self, zero_probs: ArrayLike, base: Family) -> None:
        if not (isinstance(base, Family) and base.has_independent_features):
            raise UnsupportedError(
                f"emission.base is {base!r:.60}, but must be a built-in emission whose features are independent "
                "numbers: not symbols, a mixture, a covariance matrix, lags or more zeros."
            )
        self.zero_probs = validation.non_negative("emission.zero_probs", zero_probs, (base.size, base.width))
        validation.require("emission.zero_probs", self.zero_probs, self.zero_probs <= 1, "at most 1")
        self.base, self.options, self.input_count = base, base.options, base.input_count
        self.has_outliers = base.has_outliers

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        try:
            base = emission_from_dict(fields["base"])
        except ValueError as error:
            raise ValueError(str(error).replace("emission", "emission.base", 1)) from None
        return cls(fields["zero_probs"], base)

    @classmethod
    def blank(cls, size: int, batch: Batch, base: Description | None = None, **settings: Setting) -> Self:
        if base is None:
            raise ValueError('the zero_inflated family needs a base, as in base="poisson".')
        return cls(np.full((size, batch.width), 0.5), blank_emission(base, size, batch), **settings)

    @property
    def encoded_width(self) -> int:
        return self.width + self.base.encoded_width

    @property
    def children(self) -> dict[str, Family]:
        return {"base": self.base}

    def encode(self, batch: Batch) -> Values:
        values = batch.rows(self.width)
        others = self.base.encode(batch.holding(np.where(values == 0, np.nan, values)))
        return np.hstack([np.where(np.isnan(values), np.nan, values == 0), others])

    def _split(self, values: Values) -> tuple[Floats, Values]:
        return values[:, : self.width], self.base.own_copy(values[:, self.width :])

    @lazy
    def _lone_zeros(self) -> Values:
        """For each feature, a row of the base that holds only a 0 there; or nothing, if it is continuous."""
        rows = np.zeros((self.width, self.base.encoded_width))
        rows[:, self.base.positions] = np.where(np.diag(self.base.discrete_features), 0.0, np.nan)
        return self.base.own_copy(rows)

    def _own_zeros(self, base: Family) -> Floats:
        """(K, D): the log of a base's own chance of a 0."""
        return np.where(base.discrete_features, base.table(self._lone_zeros).T, -np.inf)

    @lazy
    def _log_chances(self) -> tuple[Floats, Floats]:
        """(K, D): of a 0, and of taking a value from the base."""
        with np.errstate(divide="ignore"):
            of_base = np.log1p(-self.zero_probs)
        return np.logaddexp(log(self.zero_probs), of_base + self._own_zeros(self.base)), of_base

    def observed(self, values: Values) -> Bools:
        return super().observed(values[:, : self.width])

    def _flag_table(self, flags: Floats, of_zero: Logs) -> Logs:
        of_base, table = like(of_zero, self._log_chances[1]), like(of_zero, np.zeros((len(flags), self.size)))
        for d, column in enumerate(flags.T):
            table = table + np.where(
                column[:, None] == 1, of_zero[:, d], np.where(column[:, None] == 0, of_base[:, d], 0)
            )
        return table

    def densities(self, values: Values, size: int) -> Densities:
        flags, others = self._split(values)
        return Densities(self._flag_table(flags, self._log_chances[0]) + self.base.table(others))

    def exact_densities(self, values: Floats) -> Decimals:
        flags, others = self._split(values)
        with precision():
            never = decimals(np.array([-np.inf]))
            own = np.where(self.base.discrete_features, self.base.exact_table(self._lone_zeros).T, never)
            of_zero = log_sum(np.stack([decimals(log(self.zero_probs)), decimals(self._log_chances[1]) + own]), axis=0)
            return self._flag_table(flags, of_zero) + self.base.exact_table(others)

    @np.errstate(invalid="ignore")
    def tails(self, values: Values) -> Tails:
        rows, positions = values[:, self.width :].copy(), self.base.positions
        rows[:, positions] = numbers = np.where(values[:, : self.width] == 1, 0.0, rows[:, positions])
        sides = (numbers > 0, numbers == 0, numbers < 0)
        extra = (np.where(side[:, None], log(self.zero_probs), -np.inf) for side in sides)
        own = self.base.tails(self.base.own_copy(rows))
        return Tails(*(np.logaddexp(part, self._log_chances[1] + side) for part, side in zip(extra, own, strict=True)))

    def blurs(self, values: Values) -> Floats:
        return self.base.blurs(self._split(values)[1])

    def points(self, values: Values) -> Floats:
        flags, others = self._split(values)
        return np.hstack([flags, self.base.points(others)])

    def _zeroed(self, drawn: Values, states: Ints, rng: np.random.Generator) -> Values:
        return np.where(rng.random(drawn.shape) < self.zero_probs[states], 0, drawn)

    def sample(self, states: Ints, rng: np.random.Generator) -> Values:
        return self._zeroed(self.base.sample(states, rng), states, rng)

    def sample_in(self, context: Context, states: Ints, rng: np.random.Generator) -> Values:
        return self._zeroed(self.base.sample_in(context, states, rng), states, rng)

    def statistics(self, values: Values, weights: Floats) -> ZeroCounts:
        flags, others = self._split(values)
        return ZeroCounts(
            weighted_sums(flags, weights), weighted_sums(1 - flags, weights), self.base.statistics(others, weights)
        )

    def merge(self, first: ZeroCounts, second: ZeroCounts) -> ZeroCounts:
        return ZeroCounts(
            first.zeros + second.zeros, first.others + second.others, self.base.merge(first.base, second.base)
        )

    def _base_shares(self, base: Family, zero_probs: Floats) -> Floats:
        """(K, D): the share of the zeros that came from the base."""
        own = (1 - zero_probs) * np.exp(self._own_zeros(base))
        return ratio(own, zero_probs + own, (zero_probs == 0) * base.discrete_features * 1.0)

    def maximise(self, statistics: ZeroCounts, rules: Rules) -> Self:
        """Given the share of the zeros that came from the base, the rest has a plain fit. So solve for that share."""
        zeros, others, of_base = statistics
        its_rules, is_frozen, mass = rules.within("base"), "zero_probs" in rules.frozen, zeros + others

        def base_for(shares: Floats) -> Family:
            if self.base.is_frozen(its_rules):
                return self.base
            with_zeros = self.base.merge(of_base, self.base.statistics(self._lone_zeros, (zeros * shares).T.copy()))
            return self.base.maximise(with_zeros, its_rules)

        def surplus(shares: Floats) -> Floats:
            base = base_for(shares)
            if is_frozen:
                return self._base_shares(base, self.zero_probs) - shares
            return ratio((others + zeros * shares) * np.exp(self._own_zeros(base)) - zeros * shares, mass, 0.0)

        shares = self._base_shares(self.base, self.zero_probs)
        if self.base.discrete_features.any():
            shares = uphill(surplus, shares, 0.0, 1.0)
        zero_probs = self.zero_probs if is_frozen else ratio(zeros * (1 - shares), mass, self.zero_probs)
        return type(self)(zero_probs, base_for(shares))

    def gradient(self, values: Values, weights: Floats, log_slopes: Logs) -> dict[str, Floats]:
        flags, others = self._split(values)

        by_outcome = partial(outcome_slopes, self, values, weights, log_slopes)
        by_zero, own = by_outcome(flags, np.exp(self._log_chances[0])), self._own_zeros(self.base)
        found = {"zero_probs": -np.expm1(own) * by_zero - by_outcome(1 - flags, 1 - self.zero_probs)}
        with precision():
            with_flags = log_slopes + like(log_slopes, self._flag_table(flags, self._log_chances[0]))
        of_others = self.base.gradient(others, weights, with_flags)
        zero_slopes = np.ascontiguousarray((log(by_zero) + self._log_chances[1]).T)
        of_zeros = self.base.gradient(self._lone_zeros, np.exp(zero_slopes + own.T), zero_slopes)
        return found | under("base", {path: of_others[path] + of_zeros[path] for path in of_others})

    def coordinates(self, values: Values) -> dict[str, Parameter]:
        return super().coordinates(values) | under("base", self.base.coordinates(self._split(values)[1]))
