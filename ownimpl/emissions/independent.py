"""What the families whose features are independent, given the state, have in common."""

from abc import abstractmethod
from functools import partial
from typing import Self

import numpy as np

from ownimpl.arrays import Bools, Decimals, Floats, Setting, Statistics, Values
from ownimpl.core.batch import Batch
from ownimpl.core.decimals import decimals, evaluate, precision
from ownimpl.core.errors import CollapseError
from ownimpl.emissions.base import Family, Tails
from ownimpl.emissions.densities import Densities


class IndependentFeatures(Family):
    """Each parameter is (K, D). Leaving out a missing feature marginalises it."""

    has_independent_features = True

    @abstractmethod
    def feature_table(self, column: Floats, feature: int) -> Floats:
        """(T, K) log densities of one feature's observed values, which come as a (T, 1) column."""

    def exact_feature_table(self, column: Floats, feature: int) -> Decimals:
        """`feature_table`, at the precision that is in force."""
        raise self.unsupported("an exact density")

    @abstractmethod
    def feature_tails(self, column: Floats, feature: int) -> tuple[Floats, Floats]:
        """(T, K) chances of a lower value, and of a higher one."""

    @np.errstate(divide="ignore", over="ignore", invalid="ignore")
    def tails(self, values: Values) -> Tails:
        below, at, above = np.full((3, len(values), self.size, self.width), np.nan)
        for feature, column in enumerate(values.T):
            rows = ~np.isnan(column)
            seen = column[rows, None]
            below[rows, :, feature], above[rows, :, feature] = np.log(self.feature_tails(seen, feature))
            at[rows, :, feature] = self.feature_table(seen, feature) if self.is_discrete else -np.inf
        return Tails(below, at, above)

    def densities(self, values: Values, size: int) -> Densities:
        table = np.zeros((len(values), size))
        for feature, column in enumerate(values.T):
            observed = ~np.isnan(column)
            with np.errstate(over="ignore"):
                logs = self.feature_table(column[observed, None], feature)
                table[slice(None) if observed.all() else observed] += logs
        return Densities(table)

    def exact_densities(self, values: Floats) -> Decimals:
        table = decimals(np.zeros((len(values), self.size)))
        for feature, column in enumerate(values.T):
            observed, formula = ~np.isnan(column), partial(self.exact_feature_table, feature=feature)
            parameters = (getattr(self, name)[:, feature] for name in self.parameters)
            with precision():
                table[observed] += evaluate(formula, column[observed, None], self.size, *parameters)
        return table

    def statistics(self, values: Values, weights: Floats) -> Statistics:
        """(2, K, D): the weighted sums of the values, and of 1 for each."""
        return np.array([weighted_sums(values, weights), observed_mass(values, weights)])

    @classmethod
    def blank(cls, size: int, batch: Batch, **settings: Setting) -> Self:
        return cls(**{name: np.ones((size, batch.width)) for name in cls.parameters}, **settings)


def weighted_sums(cells: Floats, weights: Floats) -> Floats:
    """(K, D): each state's weighted sum of each feature, over the observed cells."""
    # einsum, not a BLAS product, whose rounding can depend on its number of threads.
    sums: Floats = np.einsum("tk,td->kd", weights, np.where(np.isnan(cells), 0.0, cells))
    return sums


def observed_mass(values: Floats, weights: Floats) -> Floats:
    """(K, D): each state's total weight on the observed cells of each feature."""
    return weighted_sums(values * 0 + 1, weights)


def refuse_collapse(collapsed: Bools, reason: str, remedy: str = "Pass variance_floor=") -> None:
    if collapsed.any():
        state, feature = np.argwhere(collapsed)[0]
        raise CollapseError(
            f"state {state}, feature {feature} collapsed: the observations that it explains {reason}, so the "
            f"likelihood has no maximum. {remedy}, or use fewer states."
        )
