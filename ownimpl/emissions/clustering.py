"""A rough grouping of observations, for starting values: k-means from spread-out random centres."""

import numpy as np

from ownimpl.arrays import Floats, Ints

_ROUNDS = 3  # Few, so that restarts stay different from one another.
_MOST_POINTS = 5000
_DOUBT = 0.05


def softened(assigned: Ints, count: int) -> Floats:
    """(T, count) weights. Every group keeps a little of every observation, so none starts empty or collapsed."""
    return np.asarray(np.eye(count)[assigned] * (1 - _DOUBT) + _DOUBT / count)


def soft_clusters(values: Floats, count: int, rng: np.random.Generator, weights: Floats | None = None) -> Floats:
    if not values.shape[1]:
        return np.full((len(values), count), 1 / count)
    cells = np.ma.masked_invalid(values)
    centred = np.ma.filled(cells - cells.mean(axis=0), 0.0)
    spread = centred.std(axis=0)
    points = centred / np.where(spread > 0, spread, 1.0)
    chances = None if weights is None else weights / weights.sum()
    chosen = points[rng.choice(len(points), _MOST_POINTS, p=chances)]
    centres = chosen[:1]
    for _ in range(count - 1):
        distances = _distances(chosen, centres).min(axis=1)
        far = rng.choice(len(chosen), p=distances / distances.sum() if distances.any() else None)
        centres = np.vstack([centres, chosen[far]])
    for _ in range(_ROUNDS):
        nearest = _distances(chosen, centres).argmin(axis=1)
        centres = np.array([chosen[nearest == k].mean(axis=0) if k in nearest else centres[k] for k in range(count)])
    return softened(_distances(points, centres).argmin(axis=1), count)


def _distances(points: Floats, centres: Floats) -> Floats:
    return np.column_stack([((points - centre) ** 2).sum(axis=1) for centre in centres])
