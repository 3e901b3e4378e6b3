"""Two ways uphill, for the M-steps that have no closed form. Both go on until rounding stops them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ownimpl.arrays import Bools, Floats

_MOST_STEPS = 1000
_LONGEST_STEP = 20.0
_NEARLY_THERE = 1e-13  # After a Newton step that promises less than this, what is left is about its square.


class Local(NamedTuple):
    """An objective near a point. It is for one unit of weight, so its size is about 1."""

    value: float
    gradient: Floats
    hessian: Floats


def newton(
    objective: Callable[[Floats], Local], point: Floats, free: Bools, lowest: Floats | float = -np.inf
) -> Floats:
    """The local maximum above `point`, moving only the `free` coordinates, and none below `lowest`."""
    here = objective(point)
    for _ in range(_MOST_STEPS):
        moving = free & ((point > lowest) | (here.gradient > 0))
        step = _direction(here, moving)
        if (blocked := (point <= lowest) & (step < 0)).any():
            step = _direction(here, moving & ~blocked)
        promise = float(here.gradient @ step)
        if not promise > _NEARLY_THERE**2:
            break
        step *= min(1.0, _LONGEST_STEP / np.abs(step).max())
        rounding = 1e-14 * (1 + abs(here.value))
        for _ in range(60):
            trial = np.maximum(point + step, lowest)
            if (there := objective(trial)).value >= here.value - rounding:
                break
            step /= 2
        else:
            break
        gain, point, here = there.value - here.value, trial, there
        if promise < _NEARLY_THERE or (gain <= 0 and promise < 1e3 * rounding):
            break
    return point


def _direction(here: Local, moving: Bools) -> Floats:
    """Newton's, with each curvature taken as downward. A direction that the objective ignores is left alone."""
    step, hessian = np.zeros(len(moving)), here.hessian[np.ix_(moving, moving)]
    if moving.any() and np.isfinite(hessian).all():
        scales = np.sqrt(np.maximum(np.abs(hessian.diagonal()), 1e-14))
        curvatures, axes = np.linalg.eigh(hessian / scales / scales[:, None])
        pulls, curvatures = axes.T @ (here.gradient[moving] / scales), np.abs(curvatures)
        matters = (curvatures > 1e-13) | (np.abs(pulls) > 1e-7)
        step[moving] = axes @ np.where(matters, pulls / np.maximum(curvatures, 1e-13), 0.0) / scales
    return step


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def uphill(slope: Callable[[Floats], Floats], start: Floats, low: Floats | float, high: Floats | float) -> Floats:
    """For each entry on its own: follow the sign of `slope` from `start` to where it is 0, or to a bound.

    The root is bracketed by doubling steps, and then narrowed by Chandrupatla's method.
    """
    a = b = np.clip(start, low, high)
    at_a = at_b = slope(a)
    direction, reach = np.sign(at_a), 0.125
    while (going := (np.sign(at_b) * direction > 0) & (b != np.where(direction > 0, high, low))).any():
        a, at_a = np.where(going, b, a), np.where(going, at_b, at_a)
        b, reach = np.where(going, np.clip(b + direction * reach, low, high), b), 2 * reach
        at_b = slope(b)
    root, share = b, np.clip(at_a / (at_a - at_b), 0.01, 0.99)
    searching = np.sign(at_a) * np.sign(at_b) < 0
    for _ in range(_MOST_STEPS):
        if not searching.any():
            break
        x = np.where(searching, a + share * (b - a), root)
        at_x = slope(x)
        same = np.sign(at_x) == np.sign(at_a)
        c, at_c, b, at_b = (np.where(same, *pair) for pair in ((a, b), (at_a, at_b), (b, a), (at_b, at_a)))
        a, at_a = x, at_x
        root = np.where(searching, np.where(np.abs(at_a) < np.abs(at_b), a, b), root)
        least = 1e-14 * np.maximum(np.abs(root), 1) / np.abs(b - a)
        searching &= (least < 0.5) & (at_a != 0)
        along, rise = (a - b) / (c - b), (at_a - at_b) / (at_c - at_b)
        parabola = at_a / (at_b - at_a) * at_c / (at_b - at_c)
        parabola += (c - a) / (b - a) * at_a / (at_c - at_a) * at_b / (at_c - at_b)
        share = np.clip(np.where((rise**2 < along) & ((1 - rise) ** 2 < 1 - along), parabola, 0.5), least, 1 - least)
    return root
