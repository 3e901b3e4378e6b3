"""Small operations on probabilities and their logs that stay quiet and exact at zero."""

import math
from collections.abc import Iterable

import numpy as np

from ownimpl.arrays import Floats, Ints, Logs, read_only
from ownimpl.core.decimals import floats, like
from ownimpl.kernels.tables import take_logs

# Below the smallest normal float a count has lost digits, and is treated as no count at all.
LEAST_MASS = float(np.finfo(np.float64).tiny)
# With less mass than this, a spread of zero shows only that its terms underflowed, not that a state collapsed.
STARVED = 1e-150
TINY_PARAMETER = 1e-100


def log(probabilities: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(probabilities)


def log_table(table: Floats) -> Floats:
    """The same, read-only. On a small table numpy takes longer to be quiet about zeros than to work."""
    if table.size < 128:
        take_logs(logs := table.copy())
    else:
        logs = log(table)
    return read_only(logs)


def peak(logs: Logs, axis: int = -1) -> Logs:
    """The largest log along an axis, which is kept; 0 where all are -inf, so that it can be subtracted."""
    largest = logs.max(axis=axis, keepdims=True)
    return np.where(largest > -np.inf, largest, 0)


def log_sum(logs: Logs, axis: int = -1) -> Logs:
    largest = peak(logs, axis)
    total: Logs = like(logs, log(np.exp(floats(logs - largest)).sum(axis=axis))) + largest.squeeze(axis)
    return total


def shares(logs: Logs, axis: int = -1) -> Floats:
    """exp(logs), scaled to sum to 1 along an axis; zeros where all are -inf."""
    weights = np.exp(floats(logs - peak(logs, axis)))
    return ratio(weights, weights.sum(axis=axis, keepdims=True), 0.0)


def ratio(numerator: Floats, mass: Floats, otherwise: Floats | float) -> Floats:
    """numerator / mass, and `otherwise` where there is no mass."""
    present = mass >= LEAST_MASS
    return np.where(present, numerator / np.where(present, mass, 1.0), otherwise)


def normalised(counts: Floats, otherwise: Floats) -> Floats:
    """Each row of counts as a distribution. A row with no count takes its values from `otherwise`."""
    return ratio(counts, counts.sum(axis=-1, keepdims=True), otherwise)


def slope(counts: Floats, parameters: Floats, direct: Floats) -> Floats:
    """A derivative of the log-likelihood: the expected count over the parameter.

    For a zero or tiny parameter that count is zero or may have underflowed, so the `direct` value serves.
    """
    return np.where(parameters < TINY_PARAMETER, direct, counts / np.maximum(parameters, TINY_PARAMETER))


def exact_sum(logs: Iterable[float]) -> float:
    try:
        return math.fsum(logs)
    except OverflowError:
        return -math.inf


def draw(weights: Floats, rows: Ints, rng: np.random.Generator) -> Ints:
    """One column index for each entry of `rows`, drawn in proportion to that row of `weights`."""
    uniform = rng.random(len(rows))
    drawn = np.empty(len(rows), dtype=np.int64)
    for row in np.unique(rows):
        edges = np.cumsum(weights[row])
        chosen = rows == row
        drawn[chosen] = np.searchsorted(edges / edges[-1], uniform[chosen], side="right")
    return drawn
