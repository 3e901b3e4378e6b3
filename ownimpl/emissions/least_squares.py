"""Weighted least squares for each state, refined until the residuals have their digits."""

from typing import NamedTuple

import numpy as np

from ownimpl.arrays import Bools, Floats, read_only
from ownimpl.core.probability import LEAST_MASS, ratio
from ownimpl.core.threads import run_all
from ownimpl.emissions.moments import sums_about
from ownimpl.kernels.emissions import regression_sums
from ownimpl.kernels.panels import pad
from ownimpl.kernels.simd import padded

_MOST_ROUNDS = 25
_PIECE = 1 << 14  # rows


class Lines(NamedTuple):
    """`intercepts` (K, D) and `slopes` (K, D, P), with the weighted sums of the residuals' products and of 1."""

    intercepts: Floats
    slopes: Floats
    scatter: Floats
    mass: Floats


def _sums(values: Floats, weights: Floats, centres: Floats, slopes: Floats) -> Floats:
    """(K, D + P + 1, D + P + 1): see `regression_sums`."""
    layout, terms = (pad(centres.T, 0.0), pad(-slopes.transpose(1, 2, 0), 0.0)), values.shape[1] + 1

    def piece(first: int) -> Floats:
        sums, rows = np.zeros((terms, terms, padded(len(slopes)))), slice(first, first + _PIECE)
        regression_sums(values[rows], weights[rows], *layout, sums)
        return sums

    lower = np.sum(run_all(piece, range(0, len(values), _PIECE)), axis=0).transpose(2, 0, 1)[: len(slopes)]
    return np.asarray(lower + np.tril(lower, -1).swapaxes(1, 2))


@np.errstate(over="ignore", invalid="ignore")
def least_squares(values: Floats, weights: Floats, intercepts: Floats, slopes: Floats, free: Bools) -> Lines:
    """A row of `values` is D observed features and P regressors. `free` marks the regressors, and then the intercept.

    Each round fits the residuals of the last, and changes nothing that the data leave open.
    """
    width, weights = intercepts.shape[1], np.ascontiguousarray(weights)
    values = np.ascontiguousarray(values).view()
    read_only(values)
    about_zero = sums_about(values, weights, np.zeros((len(slopes), values.shape[1])), full=False)
    mass = about_zero.mass.max(axis=1)
    alive = mass >= LEAST_MASS
    means, shares = about_zero.offset[:, width:], 1 / np.where(alive, mass, np.inf)
    if not 1e-20 < mass.min() <= mass.max() < 1e20:  # The products of such weights could leave the range of floats.
        weights, shares = weights * shares, np.ones(len(mass))
        means = np.einsum("tk,tp->kp", weights, values[:, width:])
    centres = means * free[:-1] * free[-1]
    levels, new = intercepts + np.einsum("kdp,kp->kd", slopes, centres), slopes
    for _ in range(_MOST_ROUNDS):
        sums = _sums(values, weights, np.hstack([levels, centres]), new) * shares[:, None, None]
        if not np.isfinite(sums).all():
            return Lines(intercepts, slopes, sums[:, :width, :width], mass)
        gram, pulls = sums[:, width:, width:], sums[:, width:, :width]
        spreads = np.sqrt(np.diagonal(gram, axis1=1, axis2=2))
        # A regressor that varies only by the rounding of its mean is a constant.
        is_used = free & (spreads > 1e-14 * np.abs(np.pad(centres, [(0, 0), (0, 1)])))
        units = ratio(is_used * 1.0, spreads, 0.0)
        strengths, axes = np.linalg.eigh(gram * units[:, :, None] * units[:, None, :])
        inverses = np.where(strengths > 1e-13, 1 / np.maximum(strengths, 1e-13), 0.0)
        change = units[..., None] * (axes * inverses[:, None] @ axes.swapaxes(1, 2) @ (units[..., None] * pulls))
        levels, new = levels + change[:, -1], new + change[:, :-1].swapaxes(1, 2)
        explained = pulls.swapaxes(1, 2) @ change
        scatter = sums[:, :width, :width] - explained
        left, gained = (np.diagonal(table, axis1=1, axis2=2) for table in (scatter, explained))
        terms = np.abs(levels) + np.einsum("kdp,kp->kd", np.abs(new), np.abs(means) + spreads[:, :-1])
        is_exact = left + gained <= (4 * np.finfo(np.float64).eps * terms) ** 2
        if (is_exact | (gained * inverses.max(axis=1, keepdims=True) <= 1e2 * left)).all():
            break
    moved = levels - np.einsum("kdp,kp->kd", new, centres)
    scatter = scatter * ~(is_exact[:, :, None] | is_exact[:, None, :]) * mass[:, None, None]
    return Lines(np.where(alive[:, None] & free[-1], moved, intercepts), new, scatter, mass)
