"""Cholesky factors that keep their digits. With a correlation of 1 - 1e-8, a plain one's last pivot has only eight."""

import numpy as np

from ownimpl.arrays import Decimals, Floats
from ownimpl.core.decimals import decimals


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


def exact_factors(matrices: Floats) -> tuple[Decimals, Decimals]:
    """L D L' = covariance, at the precision that is in force: the diagonal of D, and L below its diagonal."""
    work = decimals(matrices)
    for d in range(matrices.shape[1] - 1):
        column = work[:, d + 1 :, d].copy()
        work[:, d + 1 :, d] /= work[:, d, d, None]
        work[:, d + 1 :, d + 1 :] -= work[:, d + 1 :, d, None] * column[:, None]
    return np.diagonal(work, axis1=1, axis2=2), work
