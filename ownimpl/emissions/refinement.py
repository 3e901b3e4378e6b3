"""The two steps of a Gaussian density that can need twice the precision of a float.

At 1e9 standard deviations a log density is -5e17, and rounding it costs 64 nats. Where two states agree on the
wild feature, that would erase what the other features say. And with a correlation of 1 - 1e-8, a plain Cholesky
factor has only eight digits left in its last pivot.
"""

import numpy as np

from ownimpl.arrays import Floats
from ownimpl.probability import peak


def _two_sum(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    total = a + b
    taken = total - a
    return total, (a - (total - taken)) + (b - taken)


def _halves(a: Floats) -> tuple[Floats, Floats]:
    spread = a * (2.0**27 + 1)
    high = spread - (spread - a)
    return high, a - high


def _add_product(high: Floats, low: Floats, a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """(high + low) + a * b, by Dekker's exact product."""
    (a_high, a_low), (b_high, b_low), product = _halves(a), _halves(b), a * b
    error = ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low
    high, lost = _two_sum(high, product)
    return high, low + (lost + error)


def relative_exponents(values: Floats, centres: Floats, spreads: Floats) -> tuple[Floats, Floats]:
    """-d' inverse(covariance) d / 2 for d = value - centre, as (T, C) entries near 0 plus (T,) shifts.

    For any y near inverse(covariance) d, that form is y'(d + residual) but for an error of second order.
    """
    observed = ~np.isnan(values)[:, None, :]
    apart, apart_low = (np.where(observed, part, 0.0) for part in _two_sum(values[:, None, :], -centres))
    if spreads.ndim == 2:
        pulls = apart / spreads
        residual, residual_low = _add_product(apart, apart_low, -spreads, pulls)
    else:
        pulls = np.asarray(np.linalg.solve(spreads, apart.transpose(1, 2, 0))).transpose(2, 0, 1)
        residual, residual_low = apart, apart_low
        for feature in range(values.shape[1]):
            residual, residual_low = _add_product(residual, residual_low, -spreads[..., feature], pulls[..., [feature]])
    high, low = np.zeros(apart.shape[:2]), (pulls * (apart_low + (residual + residual_low))).sum(axis=2)
    for feature in range(values.shape[1]):
        high, low = _add_product(high, low, pulls[..., feature], apart[..., feature])
    high, low = _two_sum(-high / 2, -low / 2)
    shifts = peak(high)
    exponents = (high - shifts) + (low - np.take_along_axis(low, high.argmax(axis=1)[:, None], axis=1))
    return exponents, shifts[:, 0]


def cholesky(matrices: Floats) -> Floats:
    """The factors of (C, D, D) covariances, corrected by their exact residuals if a pivot has lost digits."""
    factors = np.asarray(np.linalg.cholesky(matrices))
    pivots, variances = (np.diagonal(part, axis1=1, axis2=2) for part in (factors, matrices))
    if (pivots**2 > 1e-3 * variances).all():
        return factors
    high, low = np.tril(matrices) + np.tril(matrices, -1).swapaxes(1, 2), np.zeros(matrices.shape)
    for column in factors.transpose(2, 0, 1):
        high, low = _add_product(high, low, -column[:, :, None], column[:, None, :])
    error = np.linalg.solve(factors, np.linalg.solve(factors, high + low).swapaxes(1, 2))
    return np.asarray(factors @ np.linalg.cholesky(np.eye(matrices.shape[1]) + error))
