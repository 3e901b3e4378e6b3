"""Counts of symbols over several trials."""

import math
from collections.abc import Iterable
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ownimpl.arrays import Decimals, Floats, Ints, Logs, Setting, Values
from ownimpl.core import validation
from ownimpl.core.batch import Batch
from ownimpl.core.decimals import decimals, evaluate, floats, x_ln_y
from ownimpl.core.parameters import Domain
from ownimpl.core.priors import Rules
from ownimpl.core.probability import TINY_PARAMETER, slope
from ownimpl.emissions.base import Family, Tails
from ownimpl.emissions.categorical import probs_from_counts
from ownimpl.emissions.densities import Densities
from ownimpl.emissions.independent import weighted_sums
from ownimpl.emissions.poisson import log_factorial, one_fewer, read_counts
from ownimpl.kernels.poisson import MOST_COUNT, deviance, log_peak


class Multinomial(Family):
    """`probs[state][symbol]`. An observation is a row of counts, and its sum is its number of trials.

    `trials` is only for sampling, which has no row to take that number from.
    """

    family = "multinomial"
    parameters: ClassVar = {"probs": Domain.SIMPLEX}
    settings = optional = ("symbols", "trials")
    options = ("priors.probs",)
    has_outliers = True

    def __init__(self, probs: ArrayLike, symbols: Iterable[str] | None = None, trials: int | None = None) -> None:
        self.probs = validation.distributions("emission.probs", probs, ("states", "symbols"))
        self.symbols = validation.labels("symbols", symbols, self.probs.shape[1])
        self.trials = None if trials is None else validation.whole_number("emission.trials", trials, 1)

    @classmethod
    def blank(cls, size: int, batch: Batch, **settings: Setting) -> Self:
        return cls(np.full((size, batch.width), 1 / batch.width), **settings)

    def encode(self, batch: Batch) -> Values:
        values = read_counts(batch, self.probs.shape[1])
        self.refuse_partial_rows(batch, values)
        return values

    def densities(self, values: Values, size: int) -> Densities:
        # Independent Poisson counts given their sum. A missing step is a row of no trials, which is certain.
        counts = np.nan_to_num(values)
        huge = np.flatnonzero((counts > MOST_COUNT).any(axis=1))
        counts[huge] = 0
        trials = counts.sum(axis=1, keepdims=True)
        excess = np.array([math.fsum([*row, -1.0]) for row in self.probs.tolist()])
        table = log_peak(counts).sum(axis=1, keepdims=True) - log_peak(trials) + trials * excess
        for column, probs in zip(counts.T, self.probs.T, strict=True):
            table -= deviance(column[:, None], trials * probs)
        if len(huge):
            table[huge] = floats(self.exact_densities(values[huge]))
        return Densities(table)

    def exact_densities(self, values: Floats) -> Decimals:
        def formula(rows: Floats) -> Decimals:
            used = rows.any(axis=0)
            counts = decimals(rows[:, used])
            orders = log_factorial(decimals(rows).sum(axis=1)) - log_factorial(counts).sum(axis=1)
            return np.asarray(orders[:, None] + x_ln_y(counts[:, None], decimals(self.probs[:, used])).sum(axis=2))

        return evaluate(formula, np.nan_to_num(values), self.size)

    @np.errstate(divide="ignore", invalid="ignore")
    def tails(self, values: Values) -> Tails:
        """Each count on its own is binomial."""
        from scipy.stats import binom

        counts, trials = values[:, None], values.sum(axis=1)[:, None, None]
        chances = binom(trials, self.probs.clip(max=1))
        return Tails(np.log(chances.cdf(counts - 1)), chances.logpmf(counts), np.log(chances.sf(counts)))

    def sample(self, states: Ints, rng: np.random.Generator) -> Values:
        if self.trials is None:
            raise ValueError("sampling needs the number of trials a step: build Multinomial(probs, trials=n).")
        return rng.multinomial(self.trials, (self.probs / self.probs.sum(axis=1, keepdims=True))[states])

    def statistics(self, values: Values, weights: Floats) -> Floats:
        return weighted_sums(values, weights)

    def maximise(self, statistics: Floats, rules: Rules) -> Self:
        return self.replace(probs=probs_from_counts(statistics, self.probs, rules))

    def gradient(self, values: Values, weights: Floats, log_slopes: Logs) -> dict[str, Floats]:
        # The derivative of the density in one probability is the trials times the density of one fewer of it.
        direct = np.zeros(self.probs.shape)
        for symbol in np.flatnonzero((self.probs < TINY_PARAMETER).any(axis=0)).tolist():
            lowered, rows = one_fewer(values, symbol)
            trials = values[rows].sum(axis=1, keepdims=True)
            direct[:, symbol] = (trials * self.slopes_at(lowered, log_slopes[rows])).sum(axis=0)
        return {"probs": slope(weighted_sums(values, weights), self.probs, direct)}

    def free_parameters(self) -> int:
        return self.probs.size - self.size
