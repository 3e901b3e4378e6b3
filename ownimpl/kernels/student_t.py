"""The sums that fit a Student t, in terms of 1 / dofs, where the Gaussian limit is an ordinary point."""

import math

from ownimpl.arrays import Floats
from ownimpl.kernels.compensated import add
from ownimpl.kernels.compiler import kernel


@kernel
def sums(
    values: Floats, weights: Floats, location: float, scale: float, tail: float, gradient: Floats, hessian: Floats
) -> float:
    """The weighted sum of -(1 + tail) / (2 tail) log(1 + tail z^2). Fills its gradient and its Hessian.

    Their coordinates are the location in units of `scale`, the log of the scale, and `tail`.
    """
    high = low = 0.0
    for t in range(len(values)):
        w, z = weights[t], min(max((values[t] - location) / scale, -1e140), 1e140)
        q = z * z
        y = tail * q
        v, log = 1 / (1 + y), math.log1p(y)
        # The first two derivatives of log / tail. For a small y their terms cancel, and the series serves.
        if y < 0.01:
            first = second = 0.0
            for n in range(7, -1, -1):
                first, second = -y * first - (n + 1) / (n + 2), -y * second + (n + 1) * (n + 2) / (n + 3)
            first, second = first * q * q, second * q * q * q
        else:
            first, second = (y * v - log) / tail**2, (2 * log - y * v * (2 + y * v)) / tail**3
        pull, bend = w * (1 + tail) * v, w * (v - q * v)
        high, low = add(high, low, -w * (1 + tail) / 2 * (log / tail))
        gradient[0] += pull * z
        gradient[1] += pull * q
        gradient[2] -= w * (log / tail + (1 + tail) * first) / 2
        hessian[0, 0] -= pull * (1 - 2 * y * v)
        hessian[0, 1] -= 2 * pull * z * v
        hessian[1, 1] -= 2 * pull * q * v
        hessian[0, 2] += bend * z * v
        hessian[1, 2] += bend * (q * v)
        hessian[2, 2] -= w * (first + (1 + tail) * second / 2)
    hessian[1, 0], hessian[2, 0], hessian[2, 1] = hessian[0, 1], hessian[0, 2], hessian[1, 2]
    return high + low
