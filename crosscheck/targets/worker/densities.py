"""Log emission densities in plain numpy, for adapters around code that takes a ready-made (T, K) table."""

from __future__ import annotations

import math
from types import SimpleNamespace
from typing import Callable

import numpy as np


def _log_gamma(values: np.ndarray) -> np.ndarray:
    return np.vectorize(math.lgamma, otypes=[float])(values)


def _x_log_y(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.where(x == 0, 0.0, x * np.log(y))


def _normal(x: np.ndarray, means: np.ndarray, covariances: np.ndarray, kind: str) -> np.ndarray:
    columns = []
    for index, mean in enumerate(means):
        covariance = covariances if kind == "tied" else covariances[index]
        if kind in ("full", "tied"):
            root = np.linalg.cholesky(covariance)
            whitened, deviations = np.linalg.solve(root, (x - mean).T).T, np.diag(root)
        else:
            deviations = np.sqrt(covariance) * np.ones(len(mean))
            whitened = (x - mean) / deviations
        columns.append(-((whitened**2).sum(axis=1) + len(mean) * math.log(2 * math.pi)) / 2 - np.log(deviations).sum())
    return np.transpose(columns)


def _mixture(e: SimpleNamespace, x: np.ndarray) -> np.ndarray:
    components = [_normal(x, e.means[k], e.covariances[k], e.covariance_type) for k in range(len(e.weights))]
    return np.logaddexp.reduce(np.log(e.weights) + np.stack(components, axis=1), axis=-1)


def _multinomial(e: SimpleNamespace, x: np.ndarray) -> np.ndarray:
    arrangements = _log_gamma(x.sum(axis=1) + 1) - _log_gamma(x + 1).sum(axis=1)
    return arrangements[:, None] + _x_log_y(x[:, None], e.probs).sum(axis=-1)


def _gamma(e: SimpleNamespace, x: np.ndarray) -> np.ndarray:
    constant = e.shapes * np.log(e.rates) - _log_gamma(e.shapes)
    return (constant + _x_log_y(e.shapes - 1, x[:, None]) - e.rates * x[:, None]).sum(axis=-1)


def _student_t(e: SimpleNamespace, x: np.ndarray) -> np.ndarray:
    constant = _log_gamma((e.dofs + 1) / 2) - _log_gamma(e.dofs / 2) - np.log(e.dofs * np.pi) / 2 - np.log(e.scales)
    distances = 2 * np.log(abs(x[:, None] - e.locations) / e.scales) - np.log(e.dofs)
    return (constant - (e.dofs + 1) / 2 * np.logaddexp(0, distances)).sum(axis=-1)


def _negative_binomial(e: SimpleNamespace, x: np.ndarray) -> np.ndarray:
    counts = x[:, None]
    orders = _log_gamma(counts + e.sizes) - _log_gamma(e.sizes) - _log_gamma(counts + 1)
    return (orders - e.sizes * np.log1p(e.means / e.sizes) + _x_log_y(counts, e.means / (e.means + e.sizes))).sum(
        axis=-1
    )


def _von_mises(e: SimpleNamespace, x: np.ndarray) -> np.ndarray:
    small, s = np.minimum(e.concentrations, 600), 1 / (8 * np.maximum(e.concentrations, 600))
    series = np.log1p(s * (1 + s * (9 / 2 + s * (75 / 2 + s * 3675 / 8)))) + np.log(4 * s / np.pi) / 2
    constant = np.where(e.concentrations > 600, series, np.log(np.i0(small)) - small) + math.log(2 * math.pi)
    return (-2 * e.concentrations * np.sin((x[:, None] - e.directions) / 2) ** 2 - constant).sum(axis=-1)


def _regression(e: SimpleNamespace, x: np.ndarray, inputs: np.ndarray | None) -> np.ndarray:
    lags, columns = lags_of(e), []
    for k, mean in enumerate(e.intercepts):
        if hasattr(e, "weights"):
            mean = mean + np.einsum("dc,tc->td", e.weights[k], _given(inputs)[lags : len(x)])
        mean = mean + sum(x[lags - 1 - n : len(x) - 1 - n] @ e.lag_weights[k, n].T for n in range(lags))
        covariances = e.covariances if e.covariance_type == "tied" else e.covariances[k, None]
        columns.append(_normal(x[lags:] - mean, np.zeros((1, x.shape[1])), covariances, e.covariance_type))
    return np.hstack(columns)


def _given(inputs: np.ndarray | None) -> np.ndarray:
    if inputs is None:
        raise TypeError("this model reads inputs: call model.log_densities(sequence, inputs)")
    return np.asarray(inputs)


def _product(e: SimpleNamespace, x: np.ndarray, inputs: np.ndarray | None) -> np.ndarray:
    columns = np.split(x, np.cumsum([features_of(part) for part in e.parts])[:-1], axis=1)
    steps = len(x) - lags_of(e)
    return np.sum([log_densities_of(part, own, inputs)[-steps:] for part, own in zip(e.parts, columns)], axis=0)


def _zero_inflated(e: SimpleNamespace, x: np.ndarray, inputs: np.ndarray | None) -> np.ndarray:
    total = np.zeros((len(x), len(e.zero_probs)))
    for d, (base, extra) in enumerate(zip(one_by_one(e.base), e.zero_probs.T)):
        column = x[:, d, None]
        own = np.log1p(-extra) + log_densities_of(base, column, inputs)
        total += np.where(column != 0, own, np.logaddexp(np.log(extra), own if is_counted(base) else -np.inf))
    return total


def one_by_one(e: SimpleNamespace) -> list[SimpleNamespace]:
    """Independent features, each as an emission of its own."""
    if e.family == "product":
        return [single for part in e.parts for single in one_by_one(part)]
    return [
        SimpleNamespace(**{name: table[:, d, None] if np.ndim(table) > 1 else table for name, table in vars(e).items()})
        for d in range(features_of(e))
    ]


def features_of(e: SimpleNamespace) -> int:
    if e.family == "product":
        return sum(map(features_of, e.parts))
    tables = (table for name, table in vars(e).items() if name not in ("weights", "lag_weights", "covariances"))
    return 1 if e.family == "categorical" else next(each for each in tables if isinstance(each, np.ndarray)).shape[-1]


def lags_of(e: SimpleNamespace) -> int:
    return (
        e.lag_weights.shape[1] if hasattr(e, "lag_weights") else max(map(lags_of, getattr(e, "parts", ())), default=0)
    )


def is_counted(e: SimpleNamespace) -> bool:
    """Then its observations are whole numbers, and an adapter gets them as integers."""
    return getattr(e, "base", e).family in ("categorical", "multinomial", "poisson", "bernoulli", "negative_binomial")


def _indices(x: np.ndarray) -> np.ndarray:
    if (x % 1).any() or x.min() < 0:
        raise ValueError("these are no symbols")
    return x.astype(int)


def log_densities_of(e: SimpleNamespace, x: np.ndarray, inputs: np.ndarray | None) -> np.ndarray:
    in_context = {"regression": _regression, "product": _product, "zero_inflated": _zero_inflated}
    return in_context[e.family](e, x, inputs) if e.family in in_context else LOG_DENSITIES[e.family](e, x)


LOG_DENSITIES: dict[str, Callable[[SimpleNamespace, np.ndarray], np.ndarray]] = {
    "categorical": lambda e, x: np.log(e.probs[:, _indices(x).ravel()].T),
    "gaussian": lambda e, x: _normal(x, e.means, e.covariances, e.covariance_type),
    "gaussian_mixture": _mixture,
    "poisson": lambda e, x: (_x_log_y(x[:, None], e.rates) - e.rates - _log_gamma(x[:, None] + 1)).sum(axis=-1),
    "multinomial": _multinomial,
    "bernoulli": lambda e, x: np.log(np.where(x[:, None], e.probs, 1 - e.probs)).sum(axis=-1),
    "exponential": lambda e, x: (np.log(e.rates) - e.rates * x[:, None]).sum(axis=-1),
    "gamma": _gamma,
    "student_t": _student_t,
    "negative_binomial": _negative_binomial,
    "von_mises": _von_mises,
    "lognormal": lambda e, x: _normal(np.log(x), e.log_means, e.log_variances, "diag") - np.log(x).sum(axis=1)[:, None],
}
