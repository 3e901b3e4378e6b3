"""An array of Gaussians: one a state, or one for each component of each state. Densities, draws and slopes."""

import decimal
import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from ownimpl.arrays import Bools, Decimals, Floats, Ints, read_only
from ownimpl.core import validation
from ownimpl.core.decimals import decimals, evaluate
from ownimpl.core.immutable import Immutable, lazy
from ownimpl.core.parameters import Domain, Parameter
from ownimpl.core.probability import LEAST_MASS
from ownimpl.emissions import moments
from ownimpl.emissions.base import Tails
from ownimpl.emissions.cholesky import cholesky, exact_factors
from ownimpl.emissions.densities import Densities
from ownimpl.emissions.moments import Moments
from ownimpl.kernels.emissions import normal_log_densities
from ownimpl.kernels.normals import CENTRE, FACTORS, lay_out
from ownimpl.kernels.panels import pad
from ownimpl.kernels.simd import LANES

LOG_TWO_PI = math.log(2 * math.pi)


class Normals(Immutable):
    """`means` is (..., D). Tied Gaussians share a covariance along the last of the leading axes.

    Densities and moments number the Gaussians 0 to C - 1, in the order of the leading axes. With `slopes` (C, D, P),
    each row of values ends in P regressors, which move the means.
    """

    means: Floats
    centres: Floats
    covariances: Floats
    slopes: Floats | None
    kind: str
    width: int
    is_full: bool

    def __init__(self, means: Floats, covariances: ArrayLike, kind: str, slopes: Floats | None = None) -> None:
        *leading, width = means.shape
        shapes = {
            "spherical": (*leading,),
            "diag": (*leading, width),
            "full": (*leading, width, width),
            "tied": (*leading[:-1], width, width),
        }
        if not isinstance(kind, str) or kind not in shapes:
            raise ValueError(f"emission.covariance_type is {kind!r}, but must be one of {', '.join(shapes)}.")
        is_full = kind in ("full", "tied")
        check = positive_definite if is_full else validation.positive
        checked = check("emission.covariances", covariances, shapes[kind])
        vars(self).update(means=means, centres=means.reshape(-1, width), covariances=checked, slopes=slopes)
        vars(self).update(kind=kind, width=width, is_full=is_full)

    @lazy
    def spreads(self) -> Floats:
        """Each Gaussian's own variances, (C, D), or covariance matrix, (C, D, D)."""
        if self.is_full:
            matrices = self.covariances[..., None, :, :] if self.kind == "tied" else self.covariances
            return np.broadcast_to(matrices, (*self.means.shape, self.width)).reshape(-1, self.width, self.width)
        variances = self.covariances.reshape(len(self.centres), -1)
        return variances if self.kind == "diag" else np.broadcast_to(variances, self.centres.shape)

    @property
    def deviations(self) -> Floats:
        """(C, D) standard deviations."""
        return np.sqrt(np.diagonal(self.spreads, axis1=1, axis2=2) if self.is_full else self.spreads)

    def coordinates(self) -> tuple[Parameter, Parameter]:
        """The means and the covariances."""
        means = Parameter(self.means, Domain.REAL, self.deviations.reshape(self.means.shape))
        return means, Parameter(self.covariances, Domain.POSITIVE_DEFINITE if self.is_full else Domain.POSITIVE)

    @lazy
    def _layout(self) -> tuple[Floats, Floats | None, Floats, Floats, Floats | None]:
        """The parameters as the kernel takes them, with the Gaussians along the last axis."""
        if self.is_full:
            factors = cholesky(self.spreads)
            scales, lower = np.diagonal(factors, axis1=1, axis2=2), pad(-factors.transpose(1, 2, 0), 0.0)
        else:
            scales, lower = np.sqrt(self.spreads), None
        slopes = None if self.slopes is None else pad(-self.slopes.transpose(1, 2, 0), 0.0)
        volumes = pad(2 * np.log(scales.T) + LOG_TWO_PI, np.inf)
        return pad(self.centres.T, 0.0), slopes, pad(1 / scales.T, 0.0), volumes, lower

    @lazy
    def lockstep_layout(self) -> Floats | None:
        """None if the factors need more care."""
        spreads = self.spreads.reshape(*self.centres.shape, -1).copy()
        layout = np.empty((*self.centres.shape, FACTORS + spreads.shape[2] - 1))
        layout[..., CENTRE] = self.centres
        return layout if lay_out(spreads, layout) else None

    def densities(self, values: Floats) -> Densities:
        """(T, C). The density of a partly missing row is the marginal of its observed features."""
        if self.is_full and np.isnan(values).any():
            table = np.zeros((len(values), len(self.centres)))
            for rows, part, marginal in self._marginals(values):
                table[rows] = marginal.densities(part).table
            return Densities(table)
        table = np.empty((len(values), len(self.centres)))
        lowest = normal_log_densities(values, *self._layout, np.empty((self.width, LANES)), table)
        return Densities(table, lowest=lowest)

    def exact_densities(self, values: Floats) -> Decimals:
        if self.is_full and np.isnan(values).any():
            table = decimals(np.zeros((len(values), len(self.centres))))
            for rows, part, marginal in self._marginals(values):
                table[rows] = marginal.exact_densities(part)
            return table
        sizes = [self.centres, self.covariances]
        if self.slopes is not None:  # A term of a mean is the product of a slope and a regressor.
            sizes.append(
                1 / np.maximum(np.abs(self.slopes), 1).clip(max=1e150) ** 2 * self.covariances.max().clip(max=1)
            )
        return evaluate(self._exact_formula, values, len(self.centres), *sizes)

    def _exact_formula(self, rows: Floats) -> Decimals:
        values, observed = rows[:, : self.width], ~np.isnan(rows[:, : self.width])
        centres, weights, lower = self._exact_layout(decimal.getcontext().prec)
        apart = decimals(values)[:, None] - centres
        if self.slopes is not None:
            apart -= (decimals(self.slopes) * decimals(rows[:, None, None, self.width :])).sum(axis=3)
        apart = np.where(observed[:, None], apart, 0)
        if lower is not None:
            for d in range(self.width - 1):
                apart[..., d + 1 :] -= lower[:, d + 1 :, d] * apart[..., d, None]
        volumes = np.einsum("td,dc->tc", observed, self._layout[3][:, : len(centres)])
        return np.asarray((apart * apart * weights).sum(axis=2) - decimals(volumes / 2))

    def _exact_layout(self, digits: int) -> tuple[Decimals, Decimals, Decimals | None]:
        """The centres; the weight of each squared residual; and the unit triangles that give the residuals."""
        if digits not in self._exact_layouts:
            pivots, lower = exact_factors(self.spreads) if self.is_full else (decimals(self.spreads), None)
            self._exact_layouts[digits] = decimals(self.centres), -1 / (2 * pivots), lower
        return self._exact_layouts[digits]

    @lazy
    def _exact_layouts(self) -> dict[int, tuple[Decimals, Decimals, Decimals | None]]:
        return {}

    def _marginals(self, values: Floats) -> Iterator[tuple[Ints, Floats, "Normals"]]:
        """For each set of observed features: the rows that have it, their values, and the Gaussians over it."""
        for rows, seen in _patterns(values[:, : self.width]):
            part = values[np.ix_(rows, np.append(seen, np.arange(self.width, values.shape[1])))]
            read_only(part)
            slopes = None if self.slopes is None else self.slopes[:, seen]
            yield rows, part, Normals(self.centres[:, seen], self.spreads[:, seen[:, None], seen], "full", slopes)

    def residuals(self, values: Floats) -> Floats:
        """(T, C, D): the values less each Gaussian's mean."""
        apart = values[:, None, : self.width] - self.centres
        return apart if self.slopes is None else apart - np.einsum("cdp,tp->tcd", self.slopes, values[:, self.width :])

    def tails(self, values: Floats) -> Tails:
        from scipy.special import log_ndtr

        scores = self.residuals(values) / self.deviations
        return Tails(log_ndtr(scores), np.where(np.isnan(scores), np.nan, -np.inf), log_ndtr(-scores))

    def lacks_part_of_a_row(self, values: Floats) -> bool:
        missing = np.isnan(values[:, : self.width])
        return bool(missing.any() and (missing.any(axis=1) & ~missing.all(axis=1)).any())

    def completed(self, values: Floats, weights: Floats) -> Iterator[tuple[Floats, Floats]]:
        """For each Gaussian: the rows with what it expects in place of their missing values, given the others; and
        the weighted sum of the covariances that those values still have. This is the E-step for the missing values.
        """
        patterns = [(rows, seen) for rows, seen in _patterns(values[:, : self.width]) if len(seen) < self.width]
        for c, (centre, covariance) in enumerate(zip(self.centres, self.spreads, strict=True)):
            filled, doubt = values.copy(), np.zeros(covariance.shape)
            for rows, seen in patterns:
                unseen = np.setdiff1d(np.arange(self.width), seen)
                gains = np.linalg.solve(covariance[np.ix_(seen, seen)], covariance[np.ix_(seen, unseen)])
                means = np.tile(centre, (len(rows), 1))
                if self.slopes is not None:
                    means += np.einsum("dp,tp->td", self.slopes[c], values[rows, self.width :])
                apart = values[np.ix_(rows, seen)] - means[:, seen]
                filled[np.ix_(rows, unseen)] = means[:, unseen] + np.einsum("ts,su->tu", apart, gains)
                left = covariance[np.ix_(unseen, unseen)] - covariance[np.ix_(unseen, seen)] @ gains
                doubt[np.ix_(unseen, unseen)] += weights[rows, c].sum() * left
            read_only(filled)
            yield filled, doubt

    def sample(self, which: Ints, rng: np.random.Generator) -> Floats:
        noise = rng.standard_normal((len(which), self.width))
        if self.is_full:
            return np.asarray(
                self.centres[which] + np.einsum("tde,te->td", np.linalg.cholesky(self.spreads)[which], noise)
            )
        return np.asarray(self.centres[which] + np.sqrt(self.spreads)[which] * noise)

    def moments(self, values: Floats, weights: Floats) -> Moments:
        if not (self.is_full and self.lacks_part_of_a_row(values)):
            return moments.measure(values, weights, self.centres, self.is_full)
        each = []
        for c, (filled, doubt) in enumerate(self.completed(values, weights)):
            found = moments.measure(filled, weights[:, c, None], self.centres[c, None], full=True)
            each.append(found._replace(second=found.second + doubt))
        return Moments(*map(np.concatenate, zip(*each, strict=True)))

    def gradient(self, values: Floats, weights: Floats) -> dict[str, Floats]:
        """The derivatives of sum(weights * log densities), in the means, the covariances and any slopes."""
        by_mean, by_spread = np.zeros(self.centres.shape), np.zeros(self.spreads.shape)
        by_slope = np.zeros((*self.centres.shape, values.shape[1] - self.width))
        for rows, seen in _patterns(values[:, : self.width]):
            own = weights[rows]
            apart = np.where(own[..., None] > 0, self.residuals(values[rows])[..., seen], 0.0)
            if self.is_full:
                block = (slice(None), seen[:, None], seen)
                precisions = np.linalg.inv(self.spreads[block])
                pulls = np.einsum("cde,tce->tcd", precisions, apart)
                outer = np.einsum("tc,tcd,tce->cde", own, pulls, pulls)
                by_spread[block] += symmetric(outer - own.sum(axis=0)[:, None, None] * precisions) / 2
            else:
                pulls = apart / self.spreads[:, seen]
                by_spread[:, seen] += np.einsum("tc,tcd->cd", own, pulls * apart - 1) / (2 * self.spreads[:, seen])
            by_mean[:, seen] += np.einsum("tc,tcd->cd", own, pulls)
            by_slope[:, seen] += np.einsum("tcd,tp->cdp", own[..., None] * pulls, values[rows, self.width :])
        by_spread = by_spread.reshape(*self.means.shape, *by_spread.shape[2:])
        shared_axes = {"spherical": (-1,), "tied": (-3,)}.get(self.kind, ())
        found = {"means": by_mean.reshape(self.means.shape), "covariances": by_spread.sum(axis=shared_axes)}
        return found if self.slopes is None else found | {"slopes": by_slope}

    def free_parameters(self) -> int:
        if self.is_full:
            return int(self.means.size + self.covariances.size // self.width * (self.width + 1) // 2)
        return self.means.size + self.covariances.size


def _patterns(values: Floats) -> Iterator[tuple[Ints, Ints]]:
    """For each set of features that some rows have observed: those rows, and those features."""
    observed = ~np.isnan(values)
    keys = np.packbits(observed, axis=1)
    _, firsts, which = np.unique(keys.view(f"V{keys.shape[1]}").ravel(), return_index=True, return_inverse=True)
    for pattern, first in enumerate(firsts):
        if observed[first].any():
            yield np.flatnonzero(which == pattern), np.flatnonzero(observed[first])


def symmetric(matrices: Floats) -> Floats:
    return (matrices + matrices.swapaxes(-1, -2)) / 2


def positive_definite(name: str, value: ArrayLike, shape: tuple[int | str, ...]) -> Floats:
    matrices = validation.numbers(name, value, shape)
    scales = np.sqrt(np.abs(np.diagonal(matrices, axis1=-2, axis2=-1)))
    mirrored = np.abs(matrices - matrices.swapaxes(-1, -2)) <= 1e-12 * scales[..., :, None] * scales[..., None, :]
    validation.require(name, matrices, mirrored, "equal to its mirror image: the matrix must be symmetric")
    for index in np.argwhere(is_singular(matrices)):
        raise ValueError(
            f"{name}{''.join(f'[{i}]' for i in index)} must be positive definite, by more than rounding, "
            f"but its smallest eigenvalue is {np.linalg.eigvalsh(matrices[tuple(index)])[0]:.6g}."
        )
    return matrices


def is_singular(matrices: Floats) -> Bools:
    """Judged on the correlations, so that the features' units do not matter."""
    variances = np.diagonal(matrices, axis1=-2, axis2=-1)
    usable = np.asarray((variances >= LEAST_MASS).all(axis=-1))
    scales = np.sqrt(np.where(usable[..., None], variances, 1.0))
    least = np.linalg.eigvalsh(matrices / scales[..., :, None] / scales[..., None, :])[..., 0]
    return np.asarray(~(usable & (least >= 1e-14)))


def unit_covariances(leading: tuple[int, ...], width: int, kind: str) -> Floats:
    if kind in ("full", "tied"):
        return np.broadcast_to(np.eye(width), (*(leading if kind == "full" else leading[:-1]), width, width))
    return np.ones(leading if kind == "spherical" else (*leading, width))
