"""What the data say about the states: a (steps, K) table of log densities, made a block at a time."""

import math
from collections.abc import Iterator, Set, Sized
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ownimpl.arrays import Bools, Floats, Ints, Values
from ownimpl.batch import Batch, Steps
from ownimpl.densities import Densities
from ownimpl.emissions.base import Emission
from ownimpl.labels import Names
from ownimpl.validation import is_ordered

BLOCK_CELLS = 1 << 17  # A block of the table this large stays in the processor's cache.


class Group(NamedTuple):
    """Consecutive whole sequences: the unit of work. `offsets` are their bounds, counted from step `first`."""

    sequences: slice
    first: int
    stop: int
    offsets: Ints

    @property
    def steps(self) -> slice:
        return slice(self.first, self.stop)


class Evidence:
    """A batch as one emission sees it, with whatever is known of its states."""

    def __init__(self, emission: Emission, size: int, batch: Batch, values: Values, allowed: Bools | None) -> None:
        self.emission, self.size, self.batch, self.values, self.allowed = emission, size, batch, values, allowed

    @classmethod
    def read(cls, emission: Emission, states: Names, batch: Batch, known_states: Any = None) -> "Evidence":
        allowed = None if known_states is None else _allowed_states(known_states, states, batch)
        return cls(emission, states.count, batch, emission.encode(batch), allowed)

    @classmethod
    def of(cls, emission: Emission, states: Names, given: Steps | Batch, known_states: Any) -> "Evidence":
        """For the calls that take either one sequence or a Batch."""
        if isinstance(given, Batch):
            return cls.read(emission, states, given, known_states)
        return cls.read(emission, states, Batch.of_one(given), None if known_states is None else [known_states])

    def under(self, emission: Emission) -> "Evidence":
        """The same data under other parameters of the same family, without reading it again."""
        return Evidence(emission, self.size, self.batch, self.values, self.allowed)

    def observations(self, first: int = 0, stop: int | None = None) -> Values:
        # Always read-only, so that each kernel is compiled for one type of array.
        values: Values = np.ascontiguousarray(self.values[first:stop], dtype=self.emission.dtype).view()
        values.flags.writeable = False
        return values

    def densities(self, first: int = 0, stop: int | None = None) -> Densities:
        found = self.emission.densities(self.observations(first, stop), self.size)
        if self.allowed is None:
            return found
        return Densities(np.where(self.allowed[first:stop], found.relative(), -np.inf), shifts=found.shifts)

    def table(self) -> Floats:
        return self.densities().absolute()

    def statistics(self, first: int, stop: int, weights: Floats) -> Any:
        return self.emission.statistics(self.observations(first, stop), weights)

    def blocks(self, group: Group) -> Iterator[tuple[int, int]]:
        steps = max(BLOCK_CELLS // self.size, 1)
        for first in range(group.first, group.stop, steps):
            yield first, min(first + steps, group.stop)

    def groups(self) -> list[Group]:
        offsets = self.batch.offsets
        blocks = int(offsets[-1]) * self.size / BLOCK_CELLS
        if blocks < 0.5 or len(offsets) == 2:
            return [self.group(0, len(self.batch))]
        count = 2 * math.ceil(blocks / 1.9)  # Even, to share out well; and each a little under a block.
        cuts = sorted({*np.searchsorted(offsets, np.arange(count) * offsets[-1] // count).tolist(), len(self.batch)})
        return [self.group(first, stop) for first, stop in pairwise(cuts)]

    def group(self, first: int, stop: int) -> Group:
        offsets = self.batch.offsets[first : stop + 1]
        return Group(slice(first, stop), int(offsets[0]), int(offsets[-1]), offsets - offsets[0])


def _has_length(entries: object, length: int) -> bool:
    return is_ordered(entries) and isinstance(entries, Sized) and len(entries) == length


def _allowed_states(known_states: Any, states: Names, batch: Batch) -> Bools:
    allowed = np.ones((len(batch.values), states.count), dtype=np.bool_)
    if not _has_length(known_states, len(batch)):
        raise ValueError(f"known_states must have one entry for each of the {len(batch)} sequence(s).")
    for index, (rows, known) in enumerate(zip(batch.split(allowed), known_states, strict=True)):
        if known is None:
            continue
        place = f"known_states of sequence {index}"
        if not _has_length(known, len(rows)):
            raise ValueError(f"{place} is {known!r:.60}, but must have one entry for each of its {len(rows)} steps.")
        for step, entry in enumerate(known):
            if entry is None or entry is np.ma.masked:
                continue
            options = entry if isinstance(entry, Set) or is_ordered(entry) else [entry]
            rows[step] = False
            for option in options:
                if isinstance(option, bool | np.bool_):
                    raise ValueError(f"{place}, step {step} has {option}, but must list states, not mask them.")
                rows[step, states.index(option, f"{place}, step {step}")] = True
    return allowed
