"""An array of Gaussians: one a state, or one for each component of each state. Densities, draws and slopes."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ownimpl import validation
from ownimpl.arrays import Floats, Ints
from ownimpl.emissions import moments
from ownimpl.emissions.moments import Moments
from ownimpl.immutable import Immutable, lazy

LOG_TWO_PI = math.log(2 * math.pi)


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

    def log_densities(self, values: Floats) -> Floats:
        """(T, C). The density of a partly missing row is the marginal of its observed features."""
        missing = np.isnan(values)
        if not self.is_full:
            with np.errstate(over="ignore"):
                # Centre first: raw moments lose every digit near 1e8.
                scores = (values[:, None, :] - self.centres) / np.sqrt(self.spreads)
                terms = -0.5 * (scores * scores + np.log(self.spreads) + LOG_TWO_PI)
                return np.asarray(np.where(missing[:, None, :], 0.0, terms).sum(axis=2))
        table = np.zeros((len(values), len(self.centres)))
        for pattern in np.unique(missing, axis=0):
            rows, seen = (missing == pattern).all(axis=1), ~pattern
            if seen.any():
                factors = np.linalg.cholesky(self.spreads[:, seen][:, :, seen])
                scores = np.linalg.solve(factors, values[rows][:, seen].T - self.centres[:, seen, None])
                log_volumes = np.log(np.diagonal(factors, axis1=1, axis2=2)).sum(axis=1)
                table[rows] = -0.5 * ((scores * scores).sum(axis=1).T + seen.sum() * LOG_TWO_PI) - log_volumes
        return table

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
        """The derivatives of sum(weights * log_densities(values))."""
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
        missing = np.isnan(values)
        for pattern in np.unique(missing, axis=0):
            rows, seen = (missing == pattern).all(axis=1), np.flatnonzero(~pattern)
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


def symmetric(matrices: Floats) -> Floats:
    return (matrices + matrices.swapaxes(-1, -2)) / 2


def positive_definite(name: str, value: ArrayLike, shape: tuple[int | str, ...]) -> Floats:
    matrices = validation.numbers(name, value, shape)
    scales = np.sqrt(np.abs(np.diagonal(matrices, axis1=-2, axis2=-1)))
    mirrored = np.abs(matrices - matrices.swapaxes(-1, -2)) <= 1e-12 * scales[..., :, None] * scales[..., None, :]
    validation.require(name, matrices, mirrored, "equal to its mirror image: the matrix must be symmetric")
    for index in np.ndindex(matrices.shape[:-2]):
        try:
            np.linalg.cholesky(matrices[index])
        except np.linalg.LinAlgError:
            raise ValueError(
                f"{name}{''.join(f'[{i}]' for i in index)} must be positive definite, "
                f"but its smallest eigenvalue is {np.linalg.eigvalsh(matrices[index])[0]:.6g}."
            ) from None
    return matrices


def unit_covariances(leading: tuple[int, ...], width: int, kind: str) -> Floats:
    if kind in ("full", "tied"):
        return np.broadcast_to(np.eye(width), (*(leading if kind == "full" else leading[:-1]), width, width))
    return np.ones(leading if kind == "spherical" else (*leading, width))
