"""The Poisson log density in two parts that do not cancel, after Loader's saddle-point form.

k log(rate) - rate - log(k!) loses seven digits at k = 1e6. It equals log_peak(k) - deviance(k, rate), and both
of those are small. The multinomial and gamma densities are built from the same two parts.
"""

import math

import numpy as np

from ownimpl.arrays import Floats
from ownimpl.kernels.compiler import kernel

MOST_COUNT = 1e10
"""A rate that was rounded moves the deviance by 1e-16 (k - rate), so beyond this count it must not be a product."""


@kernel
def _log_peaks(counts: Floats) -> Floats:
    peaks = np.zeros(len(counts))
    for n, k in enumerate(counts):
        if k >= 16:  # Stirling's series; the first term left out is below 2e-18.
            s = 1 / (k * k)
            series = 1 / 12 - s * (1 / 360 - s * (1 / 1260 - s * (1 / 1680 - s * (1 / 1188 - s * 691 / 360360))))
            peaks[n] = -0.5 * (math.log(2 * math.pi) + math.log(k)) - series / k
        elif k > 0:
            peaks[n] = k * math.log(k) - k - math.lgamma(k + 1)
    return peaks


@kernel
def _deviances(counts: Floats, rates: Floats) -> Floats:
    deviances = np.empty(len(counts))
    for n in range(len(counts)):
        k, rate = counts[n], rates[n]
        if k == 0:
            deviances[n] = rate
        elif rate == 0 or rate == np.inf:
            deviances[n] = np.inf
        elif abs(k - rate) < 0.1 * k + 0.1 * rate:  # log(k / rate) = 2 artanh(v), less its first term.
            v = (k - rate) / (k / 2 + rate / 2) / 2 if k > 1 else (k - rate) / (k + rate)  # The sum may overflow.
            series = 0.0
            for odd in range(19, 1, -2):
                series = (series + 1 / odd) * (v * v)
            deviances[n] = v * ((k - rate) + k * (2 * series))
        else:
            log_ratio = math.log(k / rate) if 1e-300 < k / rate < 1e300 else math.log(k) - math.log(rate)
            deviances[n] = k * log_ratio + (rate - k)
    return deviances


def log_peak(counts: Floats) -> Floats:
    """log Poisson(k; rate k), for any real k >= 0."""
    return _log_peaks(counts.flatten()).reshape(counts.shape)


def deviance(counts: Floats, rates: Floats) -> Floats:
    """k log(k / rate) + rate - k, with broadcasting."""
    counts, rates = np.broadcast_arrays(counts, rates)
    return _deviances(counts.flatten(), rates.flatten()).reshape(counts.shape)
