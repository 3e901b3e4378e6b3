"""What the families whose features are independent, given the state, have in common."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np

from ownimpl.arrays import Bools, Floats, Values
from ownimpl.densities import FAR, Densities
from ownimpl.emissions.base import Family
from ownimpl.errors import CollapseError
from ownimpl.probability import peak


class IndependentFeatures(Family):
    """Each parameter is (K, D). Leaving out a missing feature marginalises it."""

    @abstractmethod
    def feature_table(self, column: Floats, feature: int) -> Floats:
        """(T, K) log densities of one feature's observed values, which come as a (T, 1) column."""

    def densities(self, values: Values, size: int) -> Densities:
        table, shifts = np.zeros((len(values), size)), np.zeros(len(values))
        for feature, column in enumerate(values.T):
            observed = ~np.isnan(column)
            with np.errstate(over="ignore"):
                logs = self.feature_table(column[observed, None], feature)
                # An outlier in one feature must not round away what the others say.
                if logs.min(initial=0.0) < FAR:
                    best = peak(logs)
                    logs, shifts[observed] = logs - best, shifts[observed] + best[:, 0]
                table[slice(None) if observed.all() else observed] += logs
        return Densities(table, shifts=shifts if shifts.any() else None)

    @classmethod
    def placeholder(cls, size: int, width: int, **settings: Any) -> Self:
        return cls(**{name: np.full((size, width), 0.5) for name in cls.parameters}, **settings)


def weighted_sums(cells: Floats, weights: Floats) -> Floats:
    """(K, D): each state's weighted sum of each feature, over the observed cells."""
    # einsum, not a BLAS product, whose rounding can depend on its number of threads.
    sums: Floats = np.einsum("tk,td->kd", weights, np.where(np.isnan(cells), 0.0, cells))
    return sums


def observed_mass(values: Floats, weights: Floats) -> Floats:
    """(K, D): each state's total weight on the observed cells of each feature."""
    return weighted_sums(values * 0 + 1, weights)


def refuse_collapse(collapsed: Bools, reason: str, parameter: str) -> None:
    if collapsed.any():
        state, feature = np.argwhere(collapsed)[0]
        raise CollapseError(
            f"state {state}, feature {feature} collapsed: the observations that it explains {reason}, so the "
            f"likelihood has no maximum. Pass frozen=[{parameter!r}], or use fewer states."
        )
