"""Where an M-step has no closed form, the referee finds good parameters in floats.

They are a witness and need no proof: verdicts rest on the objective, which is worked out in balls wherever it is asked.
"""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from crosscheck.referee.columns import Column, Weights
from crosscheck.spec.tables import Floats

STEP = 2e-4  # of a finite difference
LONGEST_MOVE = 3.0
LEAST_GAIN = 1e-13
MOST_MOVES = 150


class Local(NamedTuple):
    """Of several separate problems, one along the first axis for each."""

    value: Floats
    gradient: Floats
    hessian: Floats


@np.errstate(all="ignore")
def climb(
    local: Callable[[Floats], Local], start: Floats, low: Floats | float = -np.inf, high: Floats | float = np.inf
) -> Floats:
    """Newton's method, damped as Levenberg's is. No problem's value ever falls."""
    points, here, damping = start, local(start), np.full(len(start), 1e-9)
    for _ in range(MOST_MOVES if start.size else 0):
        is_free = ~(((points <= low) & (here.gradient < 0)) | ((points >= high) & (here.gradient > 0)))
        slopes = np.nan_to_num(here.gradient * is_free, posinf=0, neginf=0)
        bends, axes = np.linalg.eigh(
            np.nan_to_num(here.hessian * is_free[:, None] * is_free[:, :, None], posinf=0, neginf=0)
        )
        moves = np.einsum("nij,nj->ni", axes, np.einsum("nij,ni->nj", axes, slopes) / (abs(bends) + damping[:, None]))
        moves *= LONGEST_MOVE / abs(moves).max(axis=1, keepdims=True).clip(min=LONGEST_MOVE)
        if not ((moves * slopes).sum(axis=1) > LEAST_GAIN).any():
            break
        trial = np.clip(points + moves, np.minimum(low, points), np.maximum(high, points))
        there = local(trial)
        gains = there.value > here.value
        points, damping = np.where(gains[:, None], trial, points), np.where(gains, damping / 10, (damping + 1e-4) * 10)
        here = Local(
            *(
                np.where(gains.reshape(-1, *[1] * (new.ndim - 1)), new, old)
                for new, old in zip(there, here, strict=True)
            )
        )
    return points


def by_differences(objective: Callable[[Floats], Floats]) -> Callable[[Floats], Local]:
    def local(points: Floats) -> Local:
        steps, value = np.eye(points.shape[1]) * STEP, objective(points)
        up, down = (np.transpose([objective(points + sign * step) for step in steps]) for sign in (1, -1))
        hessian = (up + down - 2 * value[:, None])[:, None] * np.eye(len(steps))
        for a, b in itertools.combinations(range(len(steps)), 2):
            both = objective(points + steps[a] + steps[b]) + objective(points - steps[a] - steps[b]) - 2 * value
            hessian[:, a, b] = hessian[:, b, a] = (both - hessian[:, a, a] - hessian[:, b, b]) / 2
        return Local(value, (up - down) / (2 * STEP), hessian / STEP**2)

    return local


def as_floats(rows: Sequence[Sequence[Any]], lengths: Sequence[int] = ()) -> Floats:
    """Rows of balls, or of `Column`s, as one table. None is NaN. `lengths` are those of the columns."""
    blocks = []
    for row, length in itertools.zip_longest(rows, lengths, fillvalue=1):
        columns = [np.nan if x is None else x.middle if isinstance(x, Column) else float(x) for x in row]  # type: ignore[union-attr]
        blocks.append(np.column_stack(np.broadcast_arrays(np.empty(length), *columns)[1:]))
    return np.vstack(blocks)


def lengths_of(weights: Iterable[Sequence[Any]]) -> list[int]:
    return [len(row[0].values) if isinstance(row[0], Weights) else 1 for row in weights]


def as_shares(weights: Iterable[Sequence[Any]], masses: Sequence[arb]) -> Floats:
    """Rows of weights as one table, each column over its mass."""

    def share(weight: arb | Weights, mass: arb) -> Floats | float:
        if isinstance(weight, Weights):
            return weight.values / max(float(mass), 1e-300)
        return 0.0 if mass.is_zero() else float(weight / mass)

    return np.vstack([np.column_stack(list(map(share, row, masses))) for row in weights])
