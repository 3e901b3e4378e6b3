"""Weighted first and second moments, always taken about a centre near the data."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from ownimpl.arrays import Bools, Floats
from ownimpl.core.probability import ratio
from ownimpl.kernels.emissions import normal_sums
from ownimpl.kernels.panels import pad
from ownimpl.kernels.simd import padded

# Each round moves the centre about 15 digits closer to the mean, and floats span 616 digits.
_MOST_ROUNDS = 40


class Centred(Protocol):
    """Sums of w and of w (x - centre)."""

    @property
    def mass(self) -> Floats: ...
    @property
    def centre(self) -> Floats: ...
    @property
    def first(self) -> Floats: ...


class Moments(NamedTuple):
    """Sums of w, w (x - centre) and w (x - centre)^2 over the observed cells, for each Gaussian and feature.

    All are (C, D), except that `second` is (C, D, D) when products of different features are wanted.
    """

    mass: Floats
    centre: Floats
    first: Floats
    second: Floats

    @property
    def is_full(self) -> bool:
        return self.second.ndim > self.first.ndim

    @property
    def offset(self) -> Floats:
        """mean - centre, which holds the digits that a rounded mean would lose."""
        return ratio(self.first, self.mass, 0.0)

    def product(self, left: Floats, right: Floats) -> Floats:
        return left[..., :, None] * right[..., None, :] if self.is_full else left * right

    def second_about(self, shift: Floats) -> Floats:
        """The second moments about centre + shift."""
        cross = self.product(self.first, shift) + self.product(shift, self.first)
        return self.second - cross + self.product(self.mass * shift, shift)

    def about(self, centre: Floats) -> "Moments":
        shift = centre - self.centre
        return Moments(self.mass, centre, self.first - self.mass * shift, self.second_about(shift))

    def off_centre(self) -> Bools:
        """Where the variance would lose more than a digit to cancellation."""
        squares = np.diagonal(self.second, axis1=-2, axis2=-1) if self.is_full else self.second
        offset = self.offset
        return np.asarray((self.first * offset >= 0.9 * squares) & (self.centre + offset != self.centre))


def sums_about(values: Floats, weights: Floats, centre: Floats, full: bool) -> Moments:
    count, features = centre.shape
    sums = np.zeros((features, 3 + (features if full else 0), padded(count)))
    normal_sums(values, np.ascontiguousarray(weights), pad(centre.T, 0.0), sums)
    by_gaussian = sums[..., :count].transpose(2, 0, 1)
    second = by_gaussian[..., 2]
    if full:
        below = by_gaussian[..., 3:]
        second = below + below.swapaxes(1, 2)
        second[:, range(features), range(features)] = by_gaussian[..., 2]
    return Moments(by_gaussian[..., 0], centre, by_gaussian[..., 1], second)


def measure(values: Floats, weights: Floats, guess: Floats, full: bool) -> Moments:
    return centred(sums_about(values, weights, guess, full), lambda centre: sums_about(values, weights, centre, full))


@np.errstate(over="ignore", invalid="ignore")
def centred(moments: Moments, about: Callable[[Floats], Moments]) -> Moments:
    """Moments about guessed means, taken again about better ones for as long as the guess is poor."""
    for _ in range(_MOST_ROUNDS):
        if not moments.off_centre().any():
            break
        moments = about(moments.centre + moments.offset)
    return moments


@np.errstate(over="ignore", invalid="ignore")
def merge(one: Moments, other: Moments) -> Moments:
    """The moments of two blocks together, about their common mean."""
    mass, centre = one.mass + other.mass, one.centre
    if (centre != other.centre).any():
        centre = common_mean(one, other)
        one, other = one.about(centre), other.about(centre)
    return Moments(mass, centre, one.first + other.first, one.second + other.second)


def common_mean(one: Centred, other: Centred) -> Floats:
    """Reached from the heavier block's centre, so that it is exact if all the values are equal."""
    centre = np.where(one.mass >= other.mass, one.centre, other.centre)
    pull = sum(block.first + block.mass * (block.centre - centre) for block in (one, other))
    return centre + ratio(np.asarray(pull), one.mass + other.mass, 0.0)
