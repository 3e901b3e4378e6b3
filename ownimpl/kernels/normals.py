"""One Gaussian a state, as the lockstep kernels take it, and its plain M-step. Each array is (K, D, some columns)."""

import math

import numpy as np

from ownimpl.arrays import Floats
from ownimpl.kernels.compiler import kernel

# The columns of a layout. LOG_VOLUME is that of all the features, and stands by the first. With a covariance matrix,
# the negated row of its Cholesky factor follows.
CENTRE, INVERSE_SCALE, LOG_VOLUME, FACTORS = range(4)
# The columns of sums. With a covariance matrix, feature d has a second moment with each feature up to d.
MASS, FIRST_MOMENT, SECOND_MOMENTS = range(3)

Pooling = tuple[Floats, bool, bool]
"""(floors, is_spherical, is_tied): how spreads are estimated. There is a floor for each feature, or there are none."""

_LOG_TWO_PI = math.log(2 * math.pi)
_LEAST = 1e-100


@kernel
def laid_out(means: Floats, spreads: Floats) -> Floats:
    """`spreads` has one column of variances, or the covariance matrices. Empty if a factor would lose three digits."""
    size, features, columns = spreads.shape
    layout = np.empty((size, features, FACTORS + columns - 1))
    for k in range(size):
        volume = features * _LOG_TWO_PI
        for d in range(features):
            variance = pivot = spreads[k, d, min(d, columns - 1)]
            for e in range(min(d, columns - 1)):
                entry = spreads[k, d, e]
                for f in range(e):
                    entry -= layout[k, d, FACTORS + f] * layout[k, e, FACTORS + f]
                entry *= layout[k, e, INVERSE_SCALE]
                layout[k, d, FACTORS + e], pivot = -entry, pivot - entry * entry
            if not pivot > 1e-3 * variance:
                return layout[:0]
            layout[k, d, CENTRE], layout[k, d, INVERSE_SCALE] = means[k, d], 1 / math.sqrt(pivot)
            volume += math.log(pivot)
        layout[k, 0, LOG_VOLUME] = volume
    return layout


@kernel
def maximised(sums: Floats, old: Floats, pooling: Pooling) -> tuple[Floats, Floats]:
    """The new layout and spreads, from sums about the `old` layout's centres.

    The layout is empty where more care is needed: a state is starved, collapsed or far off centre.
    """
    size, features, columns = sums.shape[0], sums.shape[1], sums.shape[2] - SECOND_MOMENTS
    floors, is_spherical, is_tied = pooling
    means, spreads = np.empty((size, features)), np.empty((size, features, columns))
    for k in range(size):
        for d in range(features):
            mass, first = sums[k, d, MASS], sums[k, d, FIRST_MOMENT]
            if not (mass > _LEAST and first * (first / mass) < 0.9 * sums[k, d, SECOND_MOMENTS + min(d, columns - 1)]):
                return old[:0], spreads
            means[k, d] = old[k, d, CENTRE] + first / mass
    for k in range(size):
        for d in range(features):
            for e in range(min(d + 1, columns)):
                scatter = mass = floor = 0.0
                for j in range(0 if is_tied else k, size if is_tied else k + 1):
                    for f in range(0 if is_spherical else d, features if is_spherical else d + 1):
                        offset = sums[j, e if columns > 1 else f, FIRST_MOMENT] / sums[j, f, MASS]
                        scatter += sums[j, f, SECOND_MOMENTS + e] - sums[j, f, FIRST_MOMENT] * offset
                        mass, floor = mass + sums[j, f, MASS], max(floor, floors[f] if len(floors) else 0.0)
                spread = spreads[k, d, e] = scatter / mass if columns > 1 else max(scatter / mass, floor)
                if columns > 1:
                    spreads[k, e, d] = spread
                if (columns == 1 or e == d) and not _LEAST < spread < 1 / _LEAST:
                    return old[:0], spreads
    return laid_out(means, spreads), spreads
