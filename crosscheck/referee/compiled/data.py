"""All the sequences, end to end in one array."""

from collections.abc import Sequence

import numpy as np

from crosscheck.spec.model import Model
from crosscheck.spec.sequences import ObservedSequence, joined
from crosscheck.spec.tables import Bools

BLOCK_CELLS, MOST_ROWS = 2**16, 2**13


class Rows:
    def __init__(self, model: Model, sequences: Sequence[ObservedSequence]) -> None:
        self.values = joined(model, [each.steps for each in sequences])
        self.lengths = np.array([len(each.steps) for each in sequences])
        self.offsets = np.append(0, np.cumsum(self.lengths))
        tables = [each.inputs for each in sequences if each.inputs is not None]
        self.inputs = np.concatenate(tables) if tables else np.empty((len(self.values), 0))
        self.weights = np.array([each.weight for each in sequences], dtype=float)
        self.allowed = _allowed(model.states, sequences) if any(each.known_states for each in sequences) else None
        # Entry t says whether a sequence starts at step t, and so also whether one ends just before it.
        self.breaks = np.zeros(len(self.values) + 1, dtype=bool)
        self.breaks[self.offsets] = True
        self._block_rows = min(max(BLOCK_CELLS // model.states ** (1 + (model.kind == "logistic")), 2**8), MOST_ROWS)
        self.blocks = self.blocks_of(slice(0, len(self.values)))

    def span(self, sequence: int) -> slice:
        return slice(int(self.offsets[sequence]), int(self.offsets[sequence + 1]))

    def blocks_of(self, steps: slice) -> list[slice]:
        firsts = range(steps.start, steps.stop, self._block_rows)
        return [slice(first, min(first + self._block_rows, steps.stop)) for first in firsts]

    def owners(self, steps: slice) -> np.ndarray:
        """The sequence of each step."""
        return np.searchsorted(self.offsets, np.arange(steps.start, steps.stop), side="right") - 1

    def is_first(self, steps: slice) -> Bools:
        return self.breaks[steps]

    def is_last(self, steps: slice) -> Bools:
        return self.breaks[steps.start + 1 : steps.stop + 1]


def _allowed(states: int, sequences: Sequence[ObservedSequence]) -> Bools:
    known = [state for each in sequences for state in each.known_states or [None] * len(each.steps)]
    allowed = np.zeros((len(known), states), dtype=bool)
    for row, state in zip(allowed, known, strict=True):
        row[slice(None) if state is None else state] = True
    return allowed
