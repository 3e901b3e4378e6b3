"""Independent angles, in radians."""

import math
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ownimpl.arrays import Decimals, Floats, Ints, Logs, Values, read_only
from ownimpl.core import validation
from ownimpl.core.batch import Batch
from ownimpl.core.decimals import decimals, versine
from ownimpl.core.optimise import uphill
from ownimpl.core.parameters import Domain, Parameter
from ownimpl.core.priors import Rules
from ownimpl.core.probability import LEAST_MASS, STARVED, ratio
from ownimpl.emissions import moments
from ownimpl.emissions.independent import IndependentFeatures, refuse_collapse
from ownimpl.emissions.moments import Moments

_ONE_POINT = 1e-30  # The spread of equal angles, such as -pi and pi, after rounding.


class VonMises(IndependentFeatures):
    """`directions` and `concentrations` are (K, D). A concentration of 0 is the uniform distribution."""

    family = "von_mises"
    parameters: ClassVar = {"directions": Domain.REAL, "concentrations": Domain.POSITIVE}
    options = ("variance_floor",)
    has_outliers = True

    def __init__(self, directions: ArrayLike, concentrations: ArrayLike) -> None:
        self.directions = validation.numbers("emission.directions", directions, ("states", "features"))
        self.concentrations = validation.non_negative("emission.concentrations", concentrations, self.directions.shape)

    def encode(self, batch: Batch) -> Values:
        return batch.rows(self.width)

    def _log_heights(self, feature: int) -> Floats:
        from scipy.special import i0e

        return np.asarray(-np.log(2 * math.pi * i0e(self.concentrations[:, feature])))

    def feature_table(self, column: Floats, feature: int) -> Floats:
        spreads = _versines(column, self.directions[:, feature])
        return self._log_heights(feature) - self.concentrations[:, feature] * spreads

    def exact_feature_table(self, column: Floats, feature: int) -> Decimals:
        spreads = versine(decimals(column) - decimals(self.directions[:, feature]))
        return np.asarray(decimals(self._log_heights(feature)) - decimals(self.concentrations[:, feature]) * spreads)

    def feature_tails(self, column: Floats, feature: int) -> tuple[Floats, Floats]:
        """The circle is cut at -pi."""
        concentrations, mode = self.concentrations[:, feature], _wrapped(self.directions[:, feature])
        apart, heights = _wrapped(column) - mode, np.exp(self._log_heights(feature))
        below, above = _arc(-math.pi - mode, apart, concentrations), _arc(apart, math.pi - mode, concentrations)
        return heights * below, heights * above

    def sample(self, states: Ints, rng: np.random.Generator) -> Values:
        return rng.vonmises(self.directions[states], self.concentrations[states])

    def points(self, values: Values) -> Floats:
        return np.hstack([np.cos(values), np.sin(values)])

    def statistics(self, values: Values, weights: Floats) -> Moments:
        """Of the points on the unit circle. Their variance keeps the digits that 1 - the mean length would lose."""
        points = self.points(values)
        read_only(points)
        return moments.measure(points, weights, self.points(self.directions), full=False)

    def merge(self, first: Moments, second: Moments) -> Moments:
        return moments.merge(first, second)

    def maximise(self, statistics: Moments, rules: Rules) -> Self:
        mass, (across, up) = statistics.mass[:, : self.width], np.hsplit(statistics.centre + statistics.offset, 2)
        directions, alive = self.directions, mass >= LEAST_MASS
        if "directions" in rules.frozen:
            squares, divisor = statistics.second_about(self.points(directions) - statistics.centre), np.array(2.0)
        else:
            squares, divisor = statistics.second_about(statistics.offset), 1 + np.hypot(across, up)
            directions = np.where(alive & (np.hypot(across, up) > 0), np.arctan2(up, across), directions)
        if "concentrations" in rules.frozen:
            return self.replace(directions=directions)
        spreads, floors = ratio(np.add(*np.hsplit(squares, 2)), mass, 1.0) / divisor, rules.floors(self.width)
        is_point = (spreads < _ONE_POINT) & (floors == 0)
        refuse_collapse(is_point & (mass >= STARVED), "are all equal")
        wanted = spreads.clip(_ONE_POINT, 1)
        guess = np.log((1 - wanted).clip(min=1e-20) * (2 + 1 / wanted) / 1.75)
        best = np.exp(uphill(lambda logs: _mean_versine(np.exp(logs)) / wanted - 1, guess, -50.0, 100.0)) * (wanted < 1)
        best = np.minimum(best, ratio(np.ones(1), floors, np.inf))
        return self.replace(
            directions=directions, concentrations=np.where(alive & ~is_point, best, self.concentrations)
        )

    def gradient(self, values: Values, weights: Floats, log_slopes: Logs) -> dict[str, Floats]:
        x, weighted = values[:, None], weights[:, :, None]
        surplus = _mean_versine(self.concentrations) - _versines(x, self.directions)
        return {
            "directions": self.concentrations * np.nansum(weighted * np.sin(x - self.directions), axis=0),
            "concentrations": np.nansum(weighted * surplus, axis=0),
        }

    def coordinates(self, values: Values) -> dict[str, Parameter]:
        directions = Parameter(self.directions, Domain.REAL, 1 / np.sqrt(1 + self.concentrations))
        return super().coordinates(values) | {"directions": directions}


def _wrapped(angles: Floats) -> Floats:
    return np.where(np.abs(angles) <= math.pi, angles, np.arctan2(np.sin(angles), np.cos(angles)))


def _versines(angles: Floats, directions: Floats) -> Floats:
    """1 - cos(angle - direction), with its digits near 0."""
    return np.asarray(2 * np.sin((_wrapped(angles) - _wrapped(directions)) / 2) ** 2)


def _mean_versine(concentrations: Floats) -> Floats:
    """1 - I1 / I0. For a large concentration the terms cancel, so it comes from the asymptotic series."""
    from scipy.special import i0e, i1e

    s = 1 / np.maximum(concentrations, 1e3)
    series = s * (1 / 2 + s * (1 / 8 + s * (1 / 8 + s * (25 / 128 + s * 13 / 32))))
    return np.where(concentrations > 1e3, series, 1 - i1e(concentrations) / i0e(concentrations))


def _arc(first: Floats, last: Floats, concentrations: Floats) -> Floats:
    """The integral of exp(-concentration (1 - cos)) between two angles within a turn of 0.

    Over each half turn the integrand only falls or only rises, so quadrature can stop where it has fallen by exp(-40).
    """
    nodes, weights = np.polynomial.legendre.leggauss(48)
    total = np.zeros(np.broadcast_shapes(first.shape, last.shape))
    for half_turn in range(-2, 2):
        mode = 2 * math.pi * math.ceil(half_turn / 2)
        ends = (np.abs(angle.clip(half_turn * math.pi, (half_turn + 1) * math.pi) - mode) for angle in (first, last))
        near, far = np.sort(np.broadcast_arrays(*ends), axis=0)
        far = np.minimum(far, 2 * np.arcsin(np.sqrt((np.sin(near / 2) ** 2 + 20 / concentrations).clip(max=1))))
        for node, weight in zip((nodes + 1) / 2, weights / 2, strict=True):
            total += weight * (far - near) * np.exp(-2 * concentrations * np.sin((near + node * (far - near)) / 2) ** 2)
    return total
