"""For each family: yes-or-no questions about a drawn observation, and the chance of yes in a state."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from crosscheck.checks.tolerances import Floats

# What happened, for which of the draws, and how probable it is.
Event = tuple[str, Any, float]
QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)


def _stats() -> Any:
    from scipy import stats  # a second to import, and only samplers need it

    return stats


def _symbols(emission: Any, k: int, draws: Floats) -> Iterator[Event]:
    for symbol, probability in enumerate(emission.probs[k]):
        yield f"symbol {symbol}", draws[:, 0] == symbol, probability


def _each_feature(distribution: Callable[[Any, int, int], Any]) -> Callable[[Any, int, Floats], Iterator[Event]]:
    def events(emission: Any, k: int, draws: Floats) -> Iterator[Event]:
        features = [distribution(emission, k, d) for d in range(draws.shape[1])]
        for d, feature in enumerate(features):
            for bound in np.unique(feature.ppf(QUANTILES)):
                yield f"feature {d} at most {bound:.3g}", draws[:, d] <= bound, feature.cdf(bound)
        medians = np.array([feature.median() for feature in features])
        low = np.prod([feature.cdf(median) for feature, median in zip(features, medians, strict=True)])
        yield "every feature at most its median", (draws <= medians).all(axis=1), low

    return events


def _projections(weights: Floats, means: Floats, covariances: list[Floats], draws: Floats) -> Iterator[Event]:
    """Sums and differences of two features show their correlation."""
    axes = np.eye(draws.shape[1])
    directions = {f"feature {d}": axis for d, axis in enumerate(axes)}
    for d, e in itertools.combinations(range(len(axes)), 2):
        directions |= {f"feature {d} + feature {e}": axes[d] + axes[e], f"feature {d} - feature {e}": axes[d] - axes[e]}
    for name, direction in directions.items():
        components = _stats().norm(means @ direction, np.sqrt([direction @ c @ direction for c in covariances]))
        for bound in components.ppf(np.array(QUANTILES)[:, None]).ravel():
            yield f"{name} at most {bound:.3g}", draws @ direction <= bound, weights @ components.cdf(bound)


def _matrix(covariances: Floats, kind: str, index: int, features: int) -> Floats:
    stored = covariances if kind == "tied" else covariances[index]
    return stored if kind in ("full", "tied") else np.eye(features) * stored


def _gaussian(e: Any, k: int, draws: Floats) -> Iterator[Event]:
    covariance = _matrix(e.covariances, e.covariance_type, k, draws.shape[1])
    return _projections(np.ones(1), e.means[k : k + 1], [covariance], draws)


def _mixture(e: Any, k: int, draws: Floats) -> Iterator[Event]:
    covariances = [_matrix(e.covariances[k], e.covariance_type, m, draws.shape[1]) for m in range(len(e.weights[k]))]
    return _projections(e.weights[k], e.means[k], covariances, draws)


# A multinomial model does not say how many trials to draw.
EVENTS: dict[str, Callable[[Any, int, Floats], Iterator[Event]]] = {
    "categorical": _symbols,
    "gaussian": _gaussian,
    "gaussian_mixture": _mixture,
    "poisson": _each_feature(lambda e, k, d: _stats().poisson(e.rates[k, d])),
    "bernoulli": _each_feature(lambda e, k, d: _stats().bernoulli(e.probs[k, d])),
    "exponential": _each_feature(lambda e, k, d: _stats().expon(scale=1 / e.rates[k, d])),
    "gamma": _each_feature(lambda e, k, d: _stats().gamma(e.shapes[k, d], scale=1 / e.rates[k, d])),
}
