"""Markov chains of any order, whose states are observed."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from ownimpl.arrays import Floats, Ints, Seed
from ownimpl.core import validation
from ownimpl.core.immutable import Immutable
from ownimpl.core.labels import Names
from ownimpl.core.probability import exact_sum, log, normalised


class MarkovChain(Immutable):
    """`transitions` is [A1 (K, K), A2 (K, K, K), ..., Ak] for a chain of order k.

    Aj gives state j from states 0 to j - 1, oldest first; its last index is "to". Ak serves all later steps.
    """

    def __init__(self, start: ArrayLike, transitions: Sequence[ArrayLike], states: Iterable[str] | None = None) -> None:
        self.start = validation.distributions("start", start, ("states",))
        self.size = len(self.start)
        if not isinstance(transitions, list | tuple) or not transitions:
            raise ValueError("transitions must be a list with one array for each order: [A1 (K, K), A2 (K, K, K)].")
        self.transitions = tuple(
            validation.distributions(f"transitions[{index}]", table, (self.size,) * (index + 2))
            for index, table in enumerate(transitions)
        )
        self.order = len(self.transitions)
        self.states = validation.labels("states", states, self.size)
        self.names = Names("state", self.size, self.states)

    @classmethod
    def uniform(cls, states: int | Iterable[str], order: int = 1) -> Self:
        """The chain in which everything is equally likely: a start for `supervised`."""
        names = Names.given("state", states)
        orders = range(validation.whole_number("order", order, 1) + 1)
        start, *transitions = (np.full((names.count,) * (memory + 1), 1 / names.count) for memory in orders)
        return cls(start, transitions, names.labels)

    @property
    def tables(self) -> tuple[Floats, ...]:
        """Entry j gives a state from the j before it."""
        return (self.start, *self.transitions)

    def with_tables(self, tables: Sequence[Floats]) -> Self:
        return type(self)(tables[0], list(tables[1:]), self.states)

    def _path(self, states: Iterable[int | str], place: str) -> Ints:
        path = self.names.indices(states, place)
        if not len(path):
            raise ValueError(f"{place} is empty, but must have at least one state.")
        return path

    def _uses(self, path: Ints) -> list[tuple[Ints, ...]]:
        """For each table that a path gets as far as, the index of every entry that it uses."""
        spans = [path[: memory + 1] for memory in range(self.order)] + [path]
        return [tuple(sliding_window_view(span, memory + 1).T) for memory, span in enumerate(spans[: len(path)])]

    def log_likelihood(self, states: Iterable[int | str]) -> float:
        uses = self._uses(self._path(states, "the sequence"))
        return exact_sum(np.concatenate([log(table[used]) for table, used in zip(self.tables, uses, strict=False)]))

    def supervised(self, sequences: Iterable[Iterable[int | str]], pseudocount: float = 0.0) -> Self:
        """The chain that these sequences give by counting. A row with no count keeps its values."""
        counts = [np.full(table.shape, validation.amount("pseudocount", pseudocount)) for table in self.tables]
        paths = [self._path(states, f"sequence {index}") for index, states in enumerate(sequences)]
        if not paths:
            raise ValueError("there are no sequences, but at least one is needed.")
        for path in paths:
            for table, used in zip(counts, self._uses(path), strict=False):
                np.add.at(table, used, 1.0)
        return self.with_tables(list(map(normalised, counts, self.tables)))

    def sample(self, length: int, seed: Seed = None) -> Ints:
        """`length` state indices."""
        edges = [np.cumsum(table, axis=-1) for table in self.tables]
        edges = [table / table[..., -1:] for table in edges]
        path: list[int] = []
        for uniform in np.random.default_rng(seed).random(validation.whole_number("length", length, 1)):
            history = tuple(path[-self.order :])
            path.append(bisect_right(edges[len(history)][history], uniform))
        return np.array(path, dtype=np.int64)
