"""The M-step of an array of Gaussians, with priors, frozen parameters and a variance floor."""

import numpy as np

from ownimpl.arrays import Bools, Floats
from ownimpl.core.errors import CollapseError
from ownimpl.core.priors import Rules
from ownimpl.core.probability import LEAST_MASS, STARVED, ratio
from ownimpl.emissions.moments import Moments
from ownimpl.emissions.normals import Normals, is_singular, symmetric

OPTIONS = ("priors.mean", "priors.mean_weight", "priors.scatter", "priors.scatter_weight", "variance_floor")


@np.errstate(over="ignore", invalid="ignore")
def updated(normals: Normals, flat: Moments, rules: Rules) -> dict[str, Floats]:
    """The new means and covariances."""
    shape = normals.means.shape
    moments = Moments(*(part.reshape(*shape, *part.shape[2:]) for part in flat))
    pull = rules.priors.spread("mean_weight", shape[:-1])[..., None]
    to_prior = np.where(pull > 0, rules.priors.spread("mean", shape) - moments.centre, 0.0)

    # The new mean is handled as a shift from the centre: rounded to a float it could be 1e-8 off.
    means, shift = normals.means, normals.means - moments.centre
    if "means" not in rules.frozen:
        shift = ratio(moments.first + pull * to_prior, moments.mass + pull, shift)
        means = np.where(moments.mass + pull >= LEAST_MASS, moments.centre + shift, means)
    if "covariances" in rules.frozen:
        return {"means": means}

    scatter = moments.second_about(shift) + moments.product(pull * (shift - to_prior), shift - to_prior)
    return {"means": means, "covariances": new_covariances(normals, scatter, moments.mass, rules)}


def new_covariances(normals: Normals, scatter: Floats, mass: Floats, rules: Rules) -> Floats:
    """From the weighted sums of the squared residuals, and of 1, for each Gaussian and feature."""
    if not np.isfinite(scatter).all():
        raise ValueError(
            f"the variance of state {np.argwhere(~np.isfinite(scatter))[0][0]} is beyond the largest float: it "
            "explains an observation about 1e154 or more from its mean. Mark a fill value as missing."
        )
    estimate = _matrices if normals.is_full else _variances
    covariances, mass, collapsed = estimate(normals, scatter, mass, rules)
    if (collapsed & (mass >= STARVED)).any():
        raise _collapse(normals, np.argwhere(collapsed & (mass >= STARVED))[0].tolist())
    keep = collapsed | (mass < LEAST_MASS)
    keep = keep[..., None, None] if normals.is_full else keep
    return np.where(keep, normals.covariances, covariances)


def _variances(normals: Normals, scatter: Floats, mass: Floats, rules: Rules) -> tuple[Floats, Floats, Bools]:
    scatter = scatter + rules.priors.spread("scatter", mass.shape[:-1])[..., None]
    mass = mass + rules.priors.spread("scatter_weight", mass.shape[:-1])[..., None]
    floors = rules.floors(normals.width)
    if normals.kind == "spherical":
        scatter, mass, floors = scatter.sum(axis=-1), mass.sum(axis=-1), floors.max()
    variances = np.maximum(ratio(scatter, mass, 1.0), floors)
    return variances, mass, variances < LEAST_MASS


def _matrices(normals: Normals, scatter: Floats, mass: Floats, rules: Rules) -> tuple[Floats, Floats, Bools]:
    identity, mass = np.eye(normals.width), mass[..., 0]
    if normals.kind == "tied":
        scatter, mass = scatter.sum(axis=-3), np.asarray(mass.sum(axis=-1))
    scatter = symmetric(scatter) + rules.priors.spread("scatter", mass.shape)[..., None, None] * identity
    mass = np.asarray(mass + rules.priors.spread("scatter_weight", mass.shape))
    matrices = ratio(scatter, mass[..., None, None], identity)
    if (floors := rules.floors(normals.width)).any():
        matrices = matrices + _shortfall(matrices, np.diag(floors))
    return matrices, mass, is_singular(matrices)


def _shortfall(matrices: Floats, floor: Floats) -> Floats:
    """What the best matrix that is nowhere narrower than `floor` adds to each. It is 0 for one that is wide enough."""
    # Along the axes that make their sum the identity both are diagonal, whatever the features' units.
    sums = matrices + floor
    is_lost = is_singular(sums)[..., None, None]
    roots = np.linalg.cholesky(np.where(is_lost, np.eye(len(floor)), sums))
    halfway = np.linalg.solve(roots, np.broadcast_to(floor, roots.shape))
    shares, axes = np.linalg.eigh(np.linalg.solve(roots, halfway.swapaxes(-1, -2)))
    axes = roots @ axes
    return symmetric(np.einsum("...ik,...k,...jk->...ij", axes, np.maximum(2 * shares - 1, 0.0), axes)) * ~is_lost


def _collapse(normals: Normals, index: list[int]) -> CollapseError:
    axes = [*["state", "component"][: normals.means.ndim - 1], "feature"]
    place = ", ".join(f"{axis} {position}" for axis, position in zip(axes, index, strict=False)) or "every state"
    what, why = ("covariance", "lie in a flat subspace") if normals.is_full else ("variance", "are all equal")
    return CollapseError(
        f"the {what} of {place} collapsed: the observations that it explains {why}, so the likelihood has no "
        "maximum. Pass variance_floor= (or a larger one) to keep it positive."
    )
