"""Starting values for chains with a structure. Training keeps their zeros."""

from typing import NamedTuple

import numpy as np

from ownimpl.arrays import Bools, Floats
from ownimpl.core import validation


class Topology(NamedTuple):
    start: Floats
    transition: Floats
    end: Floats | None = None


def left_to_right(size: int, stay: float = 0.5, reach: int = 1, end: bool = False) -> Topology:
    """Start in state 0, and stay or move up to `reach` states ahead. The last state keeps the chain, or ends it."""
    size, reach = validation.whole_number("size", size, 1), validation.whole_number("reach", reach, 1)
    ahead = np.arange(size + end) - np.arange(size)[:, None]
    allowed = (ahead > 0) & (ahead <= reach)
    if end:
        allowed[:-1, -1] = False
    exits = _spread(allowed, stay)
    return Topology(np.eye(size)[0], exits[:, :size], exits[:, size] if end else None)


def banded(size: int, width: int = 1, stay: float = 0.5) -> Topology:
    """Start anywhere, and stay or move up to `width` states either way."""
    size, width = validation.whole_number("size", size, 1), validation.whole_number("width", width, 1)
    apart = np.abs(np.arange(size) - np.arange(size)[:, None])
    return Topology(np.full(size, 1 / size), _spread((apart > 0) & (apart <= width), stay))


def _spread(moves: Bools, stay: float) -> Floats:
    """`stay` on the diagonal, and the rest shared evenly among the allowed moves."""
    if validation.amount("stay", stay) >= 1:
        raise ValueError(f"stay is {stay}, but must be below 1, or no state would ever be left.")
    choices = moves.sum(axis=1)
    exits = moves * (1 - stay) / np.maximum(choices, 1)[:, None]
    np.fill_diagonal(exits, np.where(choices > 0, stay, 1.0))
    return np.asarray(exits)
