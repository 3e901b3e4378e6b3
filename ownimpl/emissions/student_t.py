"""Independent numbers with heavy tails."""

import math
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ownimpl.arrays import Bools, Decimals, Floats, Ints, Logs, Setting, Values
from ownimpl.core import validation
from ownimpl.core.batch import Batch
from ownimpl.core.decimals import decimals, ln
from ownimpl.core.optimise import Local, newton
from ownimpl.core.parameters import Domain, Parameter
from ownimpl.core.priors import Rules
from ownimpl.core.probability import LEAST_MASS, STARVED
from ownimpl.emissions.base import Weighted
from ownimpl.emissions.independent import IndependentFeatures, refuse_collapse
from ownimpl.kernels import student_t
from ownimpl.kernels.poisson import log_peak

MOST_DOFS = 1e8
"""Tails that are no heavier than a Gaussian's have no best number of degrees of freedom, and get this one."""


class StudentT(IndependentFeatures):
    """`(x - locations) / scales` has Student's t distribution with `dofs` degrees of freedom. Each is (K, D)."""

    family = "student_t"
    parameters: ClassVar = {"dofs": Domain.POSITIVE, "locations": Domain.REAL, "scales": Domain.POSITIVE}
    options = ("variance_floor",)
    has_outliers = True

    def __init__(self, dofs: ArrayLike, locations: ArrayLike, scales: ArrayLike) -> None:
        self.dofs = validation.positive("emission.dofs", dofs, ("states", "features"))
        self.locations = validation.numbers("emission.locations", locations, self.dofs.shape)
        self.scales = validation.positive("emission.scales", scales, self.dofs.shape)

    @classmethod
    def blank(cls, size: int, batch: Batch, **settings: Setting) -> Self:
        return super().blank(size, batch, **settings).replace(dofs=np.full((size, batch.width), 5.0))

    def encode(self, batch: Batch) -> Values:
        return batch.rows(self.width)

    def _constants(self, feature: int) -> Floats:
        return np.asarray(_log_peak_height(self.dofs[:, feature]) - np.log(self.scales[:, feature]))

    @np.errstate(over="ignore", divide="ignore")
    def feature_table(self, column: Floats, feature: int) -> Floats:
        dofs, scales, centres = self.dofs[:, feature], self.scales[:, feature], self.locations[:, feature]
        logs = np.log1p(((column - centres) / scales) ** 2 / dofs)
        if logs.max(initial=0) == np.inf:
            far = 2 * (np.log(np.abs(column / 2 - centres / 2)) + math.log(2) - np.log(scales)) - np.log(dofs)
            logs = np.where(logs < np.inf, logs, np.logaddexp(0, far))
        return self._constants(feature) - (dofs + 1) / 2 * logs

    def exact_feature_table(self, column: Floats, feature: int) -> Decimals:
        dofs, centres, scales = (decimals(getattr(self, name)[:, feature]) for name in self.parameters)
        logs = ln(1 + ((decimals(column) - centres) / scales) ** 2 / dofs)
        return np.asarray(decimals(self._constants(feature)) - (dofs + 1) / 2 * logs)

    def feature_tails(self, column: Floats, feature: int) -> tuple[Floats, Floats]:
        from scipy.special import stdtr

        scores = (column - self.locations[:, feature]) / self.scales[:, feature]
        return stdtr(self.dofs[:, feature], scores), stdtr(self.dofs[:, feature], -scores)

    def sample(self, states: Ints, rng: np.random.Generator) -> Values:
        return self.locations[states] + self.scales[states] * rng.standard_t(self.dofs[states])

    def guess(self, values: Values, weights: Floats, rules: Rules, rng: np.random.Generator) -> Self:
        # A rough grouping mixes the states, and their mixture would pass for a very heavy tail.
        return super().guess(values, weights, Rules(rules.priors, frozenset({"dofs"}), rules.variance_floor), rng)

    def statistics(self, values: Values, weights: Floats) -> list[Weighted]:
        return [Weighted(values, weights)]

    def maximise(self, statistics: list[Weighted], rules: Rules) -> Self:
        values, weights = Weighted.joined(statistics)
        free = np.array([name not in rules.frozen for name in ("locations", "scales", "dofs")])
        new, floors = np.dstack([self.locations, self.scales, self.dofs]), np.sqrt(rules.floors(self.width))
        collapsed = np.zeros(self.dofs.shape, dtype=np.bool_)
        for k, d in np.ndindex(collapsed.shape):
            rows = ~np.isnan(values[:, d]) & (weights[:, k] > 0)
            if (mass := weights[rows, k].sum()) >= LEAST_MASS:
                found = _fitted(values[rows, d], weights[rows, k] / mass, new[k, d], free, float(floors[d]))
                collapsed[k, d] = found is None and mass >= STARVED
                new[k, d] = new[k, d] if found is None else np.where(free, found, new[k, d])
        refuse_collapse(collapsed, "are mostly one value")
        return self.replace(locations=new[..., 0], scales=new[..., 1], dofs=new[..., 2])

    def gradient(self, values: Values, weights: Floats, log_slopes: Logs) -> dict[str, Floats]:
        slopes = np.zeros((*self.dofs.shape, 3))
        for k, d in np.ndindex(self.dofs.shape):
            rows = ~np.isnan(values[:, d]) & (weights[:, k] > 0)
            location, scale, tail = self.locations.item(k, d), self.scales.item(k, d), 1 / self.dofs.item(k, d)
            found = _objective(values[rows, d], weights[rows, k], location, scale, tail)
            slopes[k, d] = found.gradient * [1 / scale, 1 / scale, -(tail**2)]
        return {"dofs": slopes[..., 2], "locations": slopes[..., 0], "scales": slopes[..., 1]}

    def coordinates(self, values: Values) -> dict[str, Parameter]:
        return super().coordinates(values) | {"locations": Parameter(self.locations, Domain.REAL, self.scales)}


def _log_peak_height(dofs: Floats) -> Floats:
    """log Gamma((v + 1) / 2) - log Gamma(v / 2) - log(v pi) / 2, in terms that do not cancel for a large v."""
    half = dofs / 2
    return np.asarray(
        (dofs - 1) / 2 * np.log1p(1 / dofs) - math.log(2 * math.pi * math.e) / 2 + log_peak(half) - log_peak(half + 0.5)
    )


def _objective(x: Floats, weights: Floats, location: float, scale: float, tail: float) -> Local:
    """In the location over the scale, the log of the scale, and `tail`, which is 1 / dofs."""
    from scipy.special import digamma, zeta

    gradient, hessian, mass, dofs = np.zeros(3), np.zeros((3, 3)), weights.sum(), 1 / tail
    value = student_t.sums(x, weights, location, scale, tail, gradient, hessian)
    if dofs > 50:
        first, second = -1 / 4 + tail**2 / 8 - tail**4 / 4 + 17 / 16 * tail**6, tail / 4 - tail**3
    else:
        first = -(dofs**2) * (digamma(dofs / 2 + 0.5) - digamma(dofs / 2) - tail) / 2
        second = dofs**4 * ((zeta(2, dofs / 2 + 0.5) - zeta(2, dofs / 2)) / 4 + tail**2 / 2) - 2 * dofs * first
    hessian[2, 2] += mass * second
    height = float(_log_peak_height(np.array([dofs]))[0]) - math.log(scale)
    return Local(value + mass * height, gradient + mass * np.array([0, -1, first]), hessian)


@np.errstate(over="ignore", under="ignore", invalid="ignore")
def _fitted(x: Floats, shares: Floats, old: Floats, free: Bools, floor: float) -> Floats | None:
    """The location, scale and dofs at the maximum above the old ones, or None if the scale shrinks without end."""
    centre, unit, dofs = old.tolist()
    unit = max(unit, floor) if free[1] else unit
    for _ in range(30):  # Reweighting crosses any distance, and Newton's method then ends quickly.
        scores = ((x - centre) / unit).clip(-1e140, 1e140)
        trust = shares / (dofs + scores**2)
        trust /= trust.sum()
        shift = float((trust * scores).sum()) * free[0]
        growth = max(math.sqrt((trust * (scores - shift) ** 2).sum()), floor / unit) if free[1] else 1.0
        centre, unit = centre + shift * unit, unit * growth
        if not unit > 0:
            return None
        if abs(shift) < 0.3 * growth and 0.7 < growth < 1.4:
            break

    def at(point: Floats) -> Local:
        scale = unit * math.exp(point[1])
        value, gradient, hessian = _objective(x, shares, centre + unit * point[0], scale, point[2])
        stretch = np.array([unit / scale, 1, 1])
        return Local(value + math.log(unit), gradient * stretch, hessian * np.outer(stretch, stretch))

    lowest = np.array([-np.inf, math.log(max(floor / unit, 1e-9)), min(1 / MOST_DOFS, 1 / dofs)])
    best = newton(at, np.array([0.0, 0.0, 1 / dofs]), free, lowest)
    location, scale = centre + unit * best[0], max(unit * math.exp(best[1]), floor)
    others = np.abs(x - x[np.abs(x - location).argmin()])
    if free[1] and not floor and scale < 1e-6 * others.min(where=others > 0, initial=np.inf):
        return None
    return np.array([location, scale, 1 / best[2]])
