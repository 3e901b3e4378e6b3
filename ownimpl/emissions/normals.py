"""An array of Gaussians: one a state, or one for each component of each state. Densities, draws and slopes."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from ownimpl import validation
from ownimpl.arrays import Bools, Floats, Ints
from ownimpl.densities import FAR, Densities
from ownimpl.emissions import moments
from ownimpl.emissions.moments import Moments
from ownimpl.emissions.refinement import cholesky, relative_exponents
from ownimpl.immutable import Immutable, lazy
from ownimpl.kernels.emissions import normal_log_densities
from ownimpl.kernels.panels import pad
from ownimpl.kernels.simd import LANES
from ownimpl.probability import LEAST_MASS

LOG_TWO_PI = math.log(2 * math.pi)
_REFINED_CELLS = 1 << 16


class Normals(Immutable):
    """`means` is (..., D). Tied Gaussians share a covariance along the last of the leading axes.

    Densities and moments number the Gaussians 0 to C - 1, in the order of the leading axes.
    """

    def __init__(self, means: Floats, covariances: ArrayLike, kind: str) -> None:
        *leading, width = means.shape
        shapes = {
            "spherical": (*leading,),
            "diag": (*leading, width),
            "full": (*leading, width, width),
            "tied": (*leading[:-1], width, width),
        }
        if not isinstance(kind, str) or kind not in shapes:
            raise ValueError(f"emission.covariance_type is {kind!r}, but must be one of {', '.join(shapes)}.")
        self.means, self.kind, self.width = means, kind, width
        self.is_full = kind in ("full", "tied")
        self.centres = means.reshape(-1, width)
        check = positive_definite if self.is_full else validation.positive
        self.covariances = check("emission.covariances", covariances, shapes[kind])

    @lazy
    def spreads(self) -> Floats:
        """Each Gaussian's own variances, (C, D), or covariance matrix, (C, D, D)."""
        if self.is_full:
            matrices = self.covariances[..., None, :, :] if self.kind == "tied" else self.covariances
            return np.broadcast_to(matrices, (*self.means.shape, self.width)).reshape(-1, self.width, self.width)
        return np.broadcast_to(self.covariances.reshape(len(self.centres), -1), self.centres.shape)

    @lazy
    def _layout(self) -> tuple[Floats, Floats, Floats, Floats | None]:
        """The parameters as the kernel takes them, with the Gaussians along the last axis."""
        if self.is_full:
            factors = cholesky(self.spreads)
            scales, lower = np.diagonal(factors, axis1=1, axis2=2), pad(-factors.transpose(1, 2, 0), 0.0)
        else:
            scales, lower = np.sqrt(self.spreads), None
        return pad(self.centres.T, 0.0), pad(1 / scales.T, 0.0), pad(2 * np.log(scales.T) + LOG_TWO_PI, np.inf), lower

    def densities(self, values: Floats) -> Densities:
        """(T, C). The density of a partly missing row is the marginal of its observed features."""
        if self.is_full and np.isnan(values).any():
            return self._marginal_densities(values)
        table = np.empty((len(values), len(self.centres)))
        limit = FAR - 10 * self.width  # With many features an ordinary row is low too.
        if normal_log_densities(values, *self._layout, np.empty((self.width, LANES)), table) >= limit:
            return Densities(table)
        outliers, shifts = np.flatnonzero(table.max(axis=1) < limit), np.zeros(len(values))
        for far in np.array_split(outliers, min(len(outliers), 1 + len(outliers) * self.means.size // _REFINED_CELLS)):
            with np.errstate(over="ignore", invalid="ignore"):
                exponents, moved = relative_exponents(values[far], self.centres, self.spreads)
            volumes = np.einsum("td,dc->tc", ~np.isnan(values[far]), self._layout[2][:, : len(self.centres)])
            kept = np.isfinite(exponents).all(axis=1)  # Near the largest float the plain value has to do.
            table[far[kept]], shifts[far[kept]] = (exponents - volumes / 2)[kept], moved[kept]
        return Densities(table, shifts=shifts)

    def _marginal_densities(self, values: Floats) -> Densities:
        table, shifts = np.zeros((len(values), len(self.centres))), np.zeros(len(values))
        for rows, seen in _patterns(values):
            part = values[np.ix_(rows, seen)]
            part.flags.writeable = False
            found = Normals(self.centres[:, seen], self.spreads[:, seen[:, None], seen], "full").densities(part)
            table[rows], shifts[rows] = found.table, 0.0 if found.shifts is None else found.shifts
        return Densities(table, shifts=shifts if shifts.any() else None)

    def sample(self, which: Ints, rng: np.random.Generator) -> Floats:
        noise = rng.standard_normal((len(which), self.width))
        if self.is_full:
            return np.asarray(
                self.centres[which] + np.einsum("tde,te->td", np.linalg.cholesky(self.spreads)[which], noise)
            )
        return np.asarray(self.centres[which] + np.sqrt(self.spreads)[which] * noise)

    def moments(self, values: Floats, weights: Floats) -> Moments:
        return moments.measure(values, weights, self.centres, self.is_full)

    def gradient(self, values: Floats, weights: Floats) -> dict[str, Floats]:
        """The derivatives of sum(weights * log densities)."""
        if self.is_full:
            by_mean, by_spread = self._full_gradient(values, weights)
        else:
            sums = moments.sums_about(values, weights, self.centres, full=False)
            by_mean, by_spread = (
                sums.first / self.spreads,
                (sums.second / self.spreads - sums.mass) / (2 * self.spreads),
            )
        by_spread = by_spread.reshape(*self.means.shape, *by_spread.shape[2:])
        shared_axes = {"spherical": (-1,), "tied": (-3,)}.get(self.kind, ())
        return {"means": by_mean.reshape(self.means.shape), "covariances": by_spread.sum(axis=shared_axes)}

    def _full_gradient(self, values: Floats, weights: Floats) -> tuple[Floats, Floats]:
        by_mean, by_spread = np.zeros(self.centres.shape), np.zeros(self.spreads.shape)
        for rows, seen in _patterns(values):
            block = (slice(None), seen[:, None], seen)
            precisions = np.linalg.inv(self.spreads[block])
            pulls = np.einsum("cde,tce->tcd", precisions, values[rows][:, None, seen] - self.centres[:, seen])
            by_mean[:, seen] += np.einsum("tc,tcd->cd", weights[rows], pulls)
            outer = np.einsum("tc,tcd,tce->cde", weights[rows], pulls, pulls)
            by_spread[block] += (outer - weights[rows].sum(axis=0)[:, None, None] * precisions) / 2
        return by_mean, symmetric(by_spread)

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
