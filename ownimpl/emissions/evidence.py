"""What the data say about the states: a (steps, K) table of log densities, made a block at a time."""

import math
from collections.abc import Callable, Iterator, Set, Sized
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ownimpl.arrays import Bools, Decimals, Floats, Ints, KnownStates, Statistics, Values, read_only
from ownimpl.core.batch import Batch, Sequences, Steps, as_batch
from ownimpl.core.decimals import decimals, floats, precision
from ownimpl.core.immutable import lazy
from ownimpl.core.labels import Names
from ownimpl.core.probability import peak
from ownimpl.core.timeline import Inputs, Timeline, require_inputs
from ownimpl.core.validation import is_ordered
from ownimpl.emissions.base import Emission, Family
from ownimpl.emissions.densities import Densities, SplitDensities, outlier_limit
from ownimpl.kernels.emissions import contested

BLOCK_CELLS = 1 << 17  # A block of the table this large stays in the processor's cache.
MOST_BLOCK_STEPS = 1 << 14  # With more, a few states' tables would come fresh from the system in every call.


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
        self.limit = outlier_limit(values.shape[-1] if values.ndim > 1 else 1)

    @property
    def timeline(self) -> Timeline:
        return self.batch.timeline

    @classmethod
    def read(
        cls,
        emission: Emission,
        states: Names,
        sequences: Sequences,
        known_states: KnownStates = None,
        inputs: Inputs = None,
        input_count: int = 0,
    ) -> "Evidence":
        """`input_count` is how many inputs the transitions read."""
        batch = as_batch(sequences, inputs, not isinstance(emission, Family))
        if (count := input_count or emission.input_count) != batch.inputs.shape[1]:
            require_inputs(batch.inputs, count)
        batch = batch.after(emission.lags) if emission.lags else batch
        allowed = None if known_states is None else _allowed_states(known_states, states, batch)
        return cls(emission, states.count, batch, emission.encode(batch), allowed)

    @classmethod
    def of(
        cls,
        emission: Emission,
        states: Names,
        given: Steps | Batch,
        known_states: KnownStates,
        inputs: Inputs = None,
        input_count: int = 0,
    ) -> "Evidence":
        """For the calls that take either one sequence or a Batch."""
        if not isinstance(given, Batch):
            given, known_states, inputs = (
                Batch.of_one(given, inputs),
                None if known_states is None else [known_states],
                None,
            )
        return cls.read(emission, states, given, known_states, inputs, input_count)

    def under(self, emission: Emission) -> "Evidence":
        """The same data under other parameters of the same family, without reading it again."""
        return Evidence(emission, self.size, self.batch, self.values, self.allowed)

    def rows(self, first: int = 0, stop: int | None = None) -> Values:
        """Contiguous, and always read-only, so that each kernel is compiled for one type of array."""
        values: Values = np.ascontiguousarray(self.values[first:stop], self.emission.dtype)
        return read_only(values)

    def observations(self, first: int = 0, stop: int | None = None) -> Values:
        values = self.rows(first, stop)
        return self.emission.snapshot(values) if self.batch.is_borrowed else values

    @property
    def is_unbroken(self) -> bool:
        """Whether each row that the emission is given follows the one before it in time."""
        return len(self.batch) == 1 and not self.batch.has_missing

    @lazy
    def _by_sequence(self) -> Floats:
        """The whole table, for an emission that may read other steps: it must see one whole sequence at a time."""
        if self.batch.has_missing:
            self.emission.require_independent_steps(self.values, "a missing step")
        parts = self.batch.split(self.observations())
        return np.concatenate([self.emission.densities(part, self.size).table for part in parts])

    def densities(self, first: int = 0, stop: int | None = None) -> Densities:
        """As floats. That is enough for a likelihood, but an outlier rounds away the odds between states."""
        if self.emission.may_read_other_steps:
            found = Densities(self._by_sequence[first:stop])
        else:
            found = self.emission.densities(self.observations(first, stop), self.size)
        if self.allowed is None:
            return found
        return Densities(np.where(self.allowed[first:stop], found.by_step(), -np.inf))

    def table(self) -> Floats:
        return self.densities().by_step()

    def exact(self, steps: Ints, rounded: Floats) -> Decimals:
        """The log densities of some steps with all their digits, given them as floats."""
        if not self.emission.has_outliers:
            return decimals(rounded)
        exact = self.emission.exact_densities(np.asarray(self.values[steps], dtype=np.float64))
        return exact if self.allowed is None else np.where(self.allowed[steps], exact, decimals(np.array([-np.inf])))

    def outliers(self, first: int, table: Floats) -> Ints:
        """The rows of a table, which begins at step `first`, that have an entry too large for a float."""
        large = np.abs(table) > self.limit
        if not self.emission.has_outliers:  # Then -inf is no overflow.
            large &= table > -np.inf
        elif self.allowed is not None:
            large &= self.allowed[first : first + len(table)]
        return np.flatnonzero(large.any(axis=1))

    def split(self, first: int, table: Floats, among: Bools | None = None) -> SplitDensities:
        """A table that begins at step `first`, with every digit restored in all rows, or in those `among`."""
        rows = self.outliers(first, table)
        rows = rows if among is None else rows[among[rows]]
        if not len(rows):
            return SplitDensities(table)
        return SplitDensities.of(table, rows, self.exact(first + rows, table[rows]))

    def shifted(self, first: int, stop: int) -> tuple[Densities, Floats | None]:
        """With the right odds among each step's leading states, for the fast kernels; and what each row lost."""
        found = self.densities(first, stop)
        if not self.emission.has_outliers or found.lowest >= -self.limit:
            return found, None
        rows = np.flatnonzero(contested(found.table, self.limit))
        if not len(rows):
            return found, None
        exact, shifts = self.exact(first + rows, found.table[rows]), np.zeros(stop - first)
        with precision():
            best = peak(exact)
            found.table[rows], shifts[rows] = floats(exact - best), floats(best[:, 0])
        return found, shifts

    def statistics(self, first: int, stop: int, weights: Floats) -> Statistics:
        return self.emission.statistics(self.observations(first, stop), weights)

    def gather(self, first: int, stop: int, weights: Callable[[int, int], Floats]) -> Statistics:
        """The emission's statistics of these rows, given each block's weights."""
        blocks = [(first, stop)] if self.emission.keeps_rows else self.blocks(first, stop)
        return reduce(self.emission.merge, (self.statistics(a, b, weights(a, b)) for a, b in blocks))

    def blocks(self, first: int, stop: int) -> Iterator[tuple[int, int]]:
        steps = min(max(BLOCK_CELLS // self.size, 1), MOST_BLOCK_STEPS)
        for begin in range(first, stop, steps):
            yield begin, min(begin + steps, stop)

    def groups(self, first: int, stop: int) -> list[Group]:
        """Of these sequences."""
        offsets = self.batch.offsets[first : stop + 1] - self.batch.offsets[first]
        blocks = int(offsets[-1]) * self.size / BLOCK_CELLS
        if blocks < 0.5 or len(offsets) == 2:
            return [self.group(first, stop)]
        count = 2 * math.ceil(blocks / 1.9)  # Even, to share out well; and each a little under a block.
        cuts = sorted({*(first + np.searchsorted(offsets, np.arange(count) * offsets[-1] // count)).tolist(), stop})
        return [self.group(*pair) for pair in pairwise(cuts)]

    def group(self, first: int, stop: int) -> Group:
        offsets = self.batch.offsets[first : stop + 1]
        return Group(slice(first, stop), int(offsets[0]), int(offsets[-1]), offsets - offsets[0])


def _has_length(entries: object, length: int) -> bool:
    return is_ordered(entries) and isinstance(entries, Sized) and len(entries) == length


def _allowed_states(known_states: KnownStates, states: Names, batch: Batch) -> Bools:
    allowed = np.ones((len(batch.values), states.count), dtype=np.bool_)
    if not _has_length(known_states, len(batch)):
        raise ValueError(f"known_states must have one entry for each of the {len(batch)} sequence(s).")
    for index, (rows, known) in enumerate(zip(batch.split(allowed), known_states, strict=True)):
        if known is None:
            continue
        place = f"known_states of sequence {index}"
        if batch.lags and _has_length(known, batch.lags + len(rows)):
            if any(entry is not None for entry in list(known)[: batch.lags]):
                raise ValueError(
                    f"{place} must begin with None: the first {batch.lags} step(s) are given, and have no state."
                )
            known = list(known)[batch.lags :]
        if not _has_length(known, len(rows)):
            raise ValueError(f"{place} is {known!r:.60}, but must have one entry for each of its {len(rows)} steps.")
        for step, (row, entry) in enumerate(zip(rows, known, strict=True), batch.lags):
            if entry is None or entry is np.ma.masked:
                continue
            options = entry if isinstance(entry, Set) or is_ordered(entry) else [entry]
            row[:] = False
            for option in options:
                if isinstance(option, bool | np.bool_):
                    raise ValueError(f"{place}, step {step} has {option}, but must list states, not mask them.")
                row[states.index(option, f"{place}, step {step}")] = True
    return allowed
