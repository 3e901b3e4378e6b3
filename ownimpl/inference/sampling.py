"""Drawing a path of states, and observations along it."""

import numpy as np
from numpy.typing import ArrayLike

from ownimpl.arrays import Floats, Ints, Values
from ownimpl.core import validation
from ownimpl.core.probability import draw
from ownimpl.core.timeline import Inputs, Timeline, read_inputs, require_inputs
from ownimpl.emissions.base import Context, Emission, Family
from ownimpl.kernels.compiler import kernel
from ownimpl.transitions.base import exits
from ownimpl.transitions.process import Process

_DRAWS_AT_ONCE = 4096  # With an end, the length is only a cap, and may be far more than is needed.


@kernel
def _walk(edges: Floats, which: Ints, state: int, uniform: Floats) -> Ints:
    path = np.empty(len(uniform), dtype=np.int64)
    for t in range(len(uniform)):
        following = 0
        while edges[which[t], state, following] <= uniform[t]:
            following += 1
        if following == edges.shape[1]:
            return path[:t]
        path[t] = state = following
    return path


def sample_path(process: Process, timeline: Timeline, rng: np.random.Generator) -> Ints:
    """A state for each row of the timeline, or fewer if the end comes first."""
    length, chain = int(timeline.offsets[-1]), None
    pieces = [draw(process.start[None], np.zeros(1, dtype=np.int64), rng)]
    for done in range(1, length, _DRAWS_AT_ONCE):
        wanted, before = min(_DRAWS_AT_ONCE, length - done), chain
        if (chain := process.over(timeline, done, done + wanted)) is not before:
            edges = np.cumsum(exits(chain.matrices, chain.end), axis=2)
            edges = edges / edges[..., -1:]
        which = np.asarray(chain.matrix_at(np.arange(wanted)))
        pieces.append(_walk(edges, which, int(pieces[-1][-1]), rng.random(wanted)))
        if len(pieces[-1]) < wanted:
            break
    return np.concatenate(pieces)


class Draws:
    """The steps of one sequence that is to be drawn. The first of them are given, if the emission has lags."""

    def __init__(
        self, emission: Emission, length: int, inputs: Inputs, input_count: int, given: ArrayLike | None
    ) -> None:
        lags, length = emission.lags, validation.whole_number("length", length, emission.lags + 1)
        table = read_inputs(None if inputs is None else [inputs], [length])
        require_inputs(table, input_count)
        if given is not None and not lags:
            raise ValueError("given was passed, but only a regression with lags begins with given steps.")
        shape = (lags, emission.width if isinstance(emission, Family) else 0)
        rows = np.zeros(shape) if given is None else validation.numbers("given", given)
        self._given = validation.numbers("given", rows[:, None] if rows.ndim == 1 else rows, shape)
        self._emission, self.timeline = emission, Timeline(np.array([0, length - lags]), lags, table[lags:])

    def observations(self, path: Ints, rng: np.random.Generator) -> Values:
        drawn = self._emission.sample_in(Context(self._given, self.timeline.inputs[: len(path)]), path, rng)
        return np.vstack([self._given, drawn]) if len(self._given) else drawn
