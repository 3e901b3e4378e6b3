"""One Gaussian a state, as the lockstep kernels take it, and its plain M-step. Each array is (K, D, some columns)."""

import math

from ownimpl.arrays import Floats
from ownimpl.kernels.compiler import inlined, loop_kernel

# The columns of a layout. LOG_VOLUME is that of all the features, and stands by the first. With a covariance matrix,
# the negated row of its Cholesky factor follows.
CENTRE, INVERSE_SCALE, LOG_VOLUME, FACTORS = range(4)
# The columns of sums. With a covariance matrix, feature d has a second moment with each feature up to d.
MASS, FIRST_MOMENT, SECOND_MOMENTS = range(3)

Pooling = tuple[Floats, bool, bool]
"""(floors, is_spherical, is_tied): how spreads are estimated. There is a floor for each feature, or there are none."""

_LOG_TWO_PI = math.log(2 * math.pi)
_LEAST = 1e-100


@loop_kernel
def lay_out(spreads: Floats, layout: Floats) -> bool:
    """Fill a layout whose centres are in place. `spreads` has one column of variances, or the covariance matrices.

    False if a Cholesky factor would lose three digits.
    """
    size, features, columns = spreads.shape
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
                return False
            layout[k, d, INVERSE_SCALE] = 1 / math.sqrt(pivot)
            volume += math.log(pivot)
        layout[k, 0, LOG_VOLUME] = volume
    return True


@inlined
def _scatter(sums: Floats, k: int, d: int, e: int) -> float:
    """About the new means, of feature d with feature e."""
    second = sums[k, d, SECOND_MOMENTS + min(e, sums.shape[2] - SECOND_MOMENTS - 1)]
    return float(second - sums[k, d, FIRST_MOMENT] * (sums[k, e, FIRST_MOMENT] / sums[k, d, MASS]))


@inlined
def _spread(sums: Floats, k: int, d: int, e: int, pooling: Pooling) -> float:
    floors, is_spherical, is_tied = pooling
    scatter = mass = floor = 0.0
    for j in range(0 if is_tied else k, len(sums) if is_tied else k + 1):
        for f in range(0 if is_spherical else d, sums.shape[1] if is_spherical else d + 1):
            scatter, mass = scatter + _scatter(sums, j, f, f if is_spherical else e), mass + sums[j, f, MASS]
            floor = max(floor, floors[f]) if len(floors) else -math.inf
    return max(scatter / mass, floor)


@loop_kernel
def maximise(sums: Floats, old: Floats, pooling: Pooling, layout: Floats, spreads: Floats) -> bool:
    """Fill `layout` and `spreads`, from sums about the `old` layout's centres.

    False where more care is needed: a state is starved, collapsed or far off centre.
    """
    (size, features, columns), (_, is_spherical, is_tied) = spreads.shape, pooling
    for k in range(size):
        for d in range(features):
            mass, first = sums[k, d, MASS], sums[k, d, FIRST_MOMENT]
            if not (mass > _LEAST and first * (first / mass) < 0.9 * sums[k, d, SECOND_MOMENTS + min(d, columns - 1)]):
                return False
            layout[k, d, CENTRE] = old[k, d, CENTRE] + first / mass
    for k in range(size):
        for d in range(features):
            for column in range(min(d + 1, columns)):
                if (is_tied and k) or (is_spherical and d):
                    spread = spreads[0, d, column] if is_tied else spreads[k, 0, 0]
                else:
                    spread = _spread(sums, k, d, column if columns > 1 else d, pooling)
                spreads[k, d, column] = spread
                if columns > 1:
                    spreads[k, column, d] = spread
            if not _LEAST < spreads[k, d, min(d, columns - 1)] < 1 / _LEAST:
                return False
    return lay_out(spreads, layout)
