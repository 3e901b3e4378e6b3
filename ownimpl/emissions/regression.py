"""A Gaussian whose mean is linear in the inputs and in the steps before: a switching regression or autoregression."""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ownimpl.arrays import Bools, Decimals, Floats, Ints, Logs, Setting, Values
from ownimpl.core import validation
from ownimpl.core.batch import Batch
from ownimpl.core.errors import UnsupportedError
from ownimpl.core.parameters import Domain, Parameter, centre_and_spread
from ownimpl.core.priors import Rules
from ownimpl.core.timeline import require_inputs
from ownimpl.emissions.base import Context, Family, Tails, Weighted
from ownimpl.emissions.clustering import softened
from ownimpl.emissions.densities import Densities
from ownimpl.emissions.least_squares import Lines, least_squares
from ownimpl.emissions.normal_update import new_covariances
from ownimpl.emissions.normals import Normals, unit_covariances
from ownimpl.kernels.emissions import add_lags


class Regression(Family):
    """The mean at step t is `intercepts + weights @ inputs[t] + sum(lag_weights[l] @ x[t - 1 - l])`.

    `intercepts` is (K, D), `weights` (K, D, C) and `lag_weights` (K, L, D, D). The covariances are as a Gaussian's.
    An encoded row is the observation, the inputs, and then the L steps before it.
    """

    family = "regression"
    parameters: ClassVar = {
        "intercepts": Domain.REAL,
        "weights": Domain.REAL,
        "lag_weights": Domain.REAL,
        "covariances": Domain.POSITIVE,
    }
    settings, optional = ("covariance_type",), ("weights", "lag_weights")
    options = ("priors.scatter", "priors.scatter_weight", "variance_floor")
    has_outliers = keeps_rows = True

    def __init__(
        self,
        intercepts: ArrayLike,
        covariances: ArrayLike,
        covariance_type: str = "diag",
        *,
        weights: ArrayLike | None = None,
        lag_weights: ArrayLike | None = None,
    ) -> None:
        self.intercepts = validation.numbers("emission.intercepts", intercepts, ("states", "features"))
        size, width = self.intercepts.shape
        by_input, by_lag = np.empty((size, width, 0)), np.empty((size, 0, width, width))
        if weights is not None:
            by_input = validation.numbers("emission.weights", weights, (size, width, "inputs"))
        if lag_weights is not None:
            by_lag = validation.numbers("emission.lag_weights", lag_weights, (size, "lags", width, width))
        self.weights, self.input_count = None if weights is None else by_input, by_input.shape[2]
        self.lag_weights, self.lags = None if lag_weights is None else by_lag, by_lag.shape[1]
        self.slopes = np.dstack([by_input, by_lag.swapaxes(1, 2).reshape(size, width, self.lags * width)])
        self.normals = Normals(self.intercepts, covariances, covariance_type, self.slopes)
        self.covariances, self.covariance_type = self.normals.covariances, covariance_type
        self.has_independent_features = not (self.normals.is_full or self.lags)

    @classmethod
    def blank(
        cls,
        size: int,
        batch: Batch,
        lags: int = 0,
        reads_inputs: bool = True,
        covariance_type: str = "diag",
        **settings: Setting,
    ) -> Self:
        width, count, lags = batch.width, batch.inputs.shape[1] * reads_inputs, validation.whole_number("lags", lags, 0)
        weights, lag_weights = np.zeros((size, width, count)), np.zeros((size, lags, width, width))
        slopes = {"weights": weights if count else None, "lag_weights": lag_weights if lags else None}
        covariances = unit_covariances((size,), width, covariance_type)
        return cls(np.zeros((size, width)), covariances, covariance_type, **slopes, **settings)

    @property
    def encoded_width(self) -> int:
        return int(self.width + self.slopes.shape[2])

    def _unstacked(self, slopes: Floats) -> dict[str, Floats]:
        """(K, D, P) as the parameters that it is made of."""
        by_input, by_lag = np.split(slopes, [self.input_count], axis=2)
        by_lag = by_lag.reshape(*by_lag.shape[:2], self.lags, self.width).swapaxes(1, 2)
        return {name: table for name, table in {"weights": by_input, "lag_weights": by_lag}.items() if table.size}

    def encode(self, batch: Batch) -> Values:
        earlier = (batch.earlier(lag + 1).rows(self.width) for lag in range(self.lags))
        values = np.empty((len(batch.values), self.encoded_width))
        columns = (batch.rows(self.width), batch.inputs[: len(values), : self.input_count], *earlier)
        # A column at a time: numpy is slow to copy rows that are so short.
        for place, column in enumerate(column for table in columns for column in table.T):
            values[:, place] = column
        regressors = values[:, self.width :]
        if regressors.size and np.isnan(values.min()):
            for row in np.flatnonzero(np.isnan(regressors).any(axis=1) & self.observed(values)):
                raise UnsupportedError(
                    f"{batch.place(int(row))} depends on one of the {self.lags} step(s) before it, which is missing, "
                    "and that cannot be marginalised. Split the sequence at the gap, or fill it in."
                )
            regressors[np.isnan(regressors)] = 0.0
        return values

    def observed(self, values: Values) -> Bools:
        return super().observed(values[:, : self.width])

    def densities(self, values: Values, size: int) -> Densities:
        return self.normals.densities(values)

    def exact_densities(self, values: Floats) -> Decimals:
        return self.normals.exact_densities(values)

    def tails(self, values: Values) -> Tails:
        return self.normals.tails(values)

    def sample(self, states: Ints, rng: np.random.Generator) -> Values:
        context = Context(np.zeros((self.lags, self.width)), np.empty((len(states), 0)))
        require_inputs(context.inputs, self.input_count)
        return self.sample_in(context, states, rng)

    def sample_in(self, context: Context, states: Ints, rng: np.random.Generator) -> Values:
        values = self.normals.sample(states, rng)
        if self.weights is not None:
            values += np.einsum("tdc,tc->td", self.weights[states], context.inputs)
        if self.lag_weights is not None:
            values = np.vstack([context.given[-self.lags :], values])
            add_lags(self.lag_weights, states, values)
        return values[self.lags :]

    def guess(self, values: Values, weights: Floats, rules: Rules, rng: np.random.Generator) -> Self:
        # Regimes of a series differ in their slopes or their noise as often as in their level, so half of the guesses
        # take stretches of time in place of clusters of values.
        if rng.random() < 0.5:
            cuts = np.sort(rng.integers(len(values), size=rng.integers(1, 5) * self.size))
            weights = softened(np.searchsorted(cuts, np.arange(len(values))) % self.size, self.size)
        return super().guess(values, weights, rules, rng)

    def statistics(self, values: Values, weights: Floats) -> list[Weighted]:
        return [Weighted(values, weights)]

    def maximise(self, statistics: list[Weighted], rules: Rules) -> Self:
        values, weights = Weighted.joined(statistics)
        counts = {"weights": self.input_count, "lag_weights": self.lags * self.width, "intercepts": 1}
        free = np.repeat([name not in rules.frozen for name in counts], list(counts.values()))
        lines = self._lines(values, weights, free)
        new = {"intercepts": lines.intercepts, **self._unstacked(lines.slopes)}
        if "covariances" not in rules.frozen:
            new["covariances"] = new_covariances(self.normals, lines.scatter, lines.mass, rules)
        return self.replace(**new)

    def _lines(self, values: Floats, weights: Floats, free: Bools) -> Lines:
        """With the scatter and the mass of each feature, or for a covariance matrix the scatter of each pair."""
        width, intercepts, slopes = self.width, self.intercepts, self.slopes
        if np.isnan(values.min()):
            weights = weights * self.observed(values)[:, None]
        if not self.normals.lacks_part_of_a_row(values):
            lines = least_squares(values, weights, intercepts, slopes, free)
        elif self.normals.is_full:
            each = []
            for k, (filled, doubt) in enumerate(self.normals.completed(values, weights)):
                found = least_squares(filled, weights[:, k, None], intercepts[k, None], slopes[k, None], free)
                each.append(found._replace(scatter=found.scatter + doubt))
            lines = Lines(*map(np.concatenate, zip(*each, strict=True)))
        else:
            each = []
            for d in range(width):
                own, seen = np.column_stack([values[:, d], values[:, width:]]), ~np.isnan(values[:, d, None])
                found = least_squares(own, weights * seen, intercepts[:, d, None], slopes[:, d, None], free)
                each.append(found._replace(scatter=found.scatter[..., 0], mass=found.mass[:, None]))
            return Lines(*map(np.hstack, zip(*each, strict=True)))
        scatter = lines.scatter if self.normals.is_full else np.diagonal(lines.scatter, axis1=1, axis2=2)
        return lines._replace(scatter=scatter, mass=np.repeat(lines.mass[:, None], width, axis=1))

    def gradient(self, values: Values, weights: Floats, log_slopes: Logs) -> dict[str, Floats]:
        found = self.normals.gradient(values, weights)
        return {"intercepts": found["means"], **self._unstacked(found["slopes"]), "covariances": found["covariances"]}

    def coordinates(self, values: Values) -> dict[str, Parameter]:
        intercepts, covariances = self.normals.coordinates()
        centres, spreads = centre_and_spread(values[:, self.width :])
        units = self._unstacked(self.normals.deviations[..., None] / spreads)
        means = self._unstacked(centres[None, None])
        slopes = {name: Parameter(getattr(self, name), Domain.REAL, units[name], means[name]) for name in units}
        return {"intercepts": intercepts, **slopes, "covariances": covariances}

    def free_parameters(self) -> int:
        return self.normals.free_parameters() + self.slopes.size
