"""A chain of order k as a first-order chain whose states are the last k states, or fewer near the start."""

import numpy as np

from ownimpl.arrays import Decimals, Floats, Ints, Statistics
from ownimpl.emissions.densities import Densities
from ownimpl.emissions.evidence import Evidence
from ownimpl.transitions.constant import Constant
from ownimpl.transitions.markov_chain import MarkovChain
from ownimpl.transitions.process import Counts, Process

MOST_HISTORIES = 6000


class Histories:
    """Histories are numbered shortest first, then as base-K numerals, so a history's last state is its number % K."""

    def __init__(self, markov: MarkovChain) -> None:
        size, self.markov = markov.size, markov
        self.bounds = np.cumsum([0, *(size**length for length in range(1, markov.order + 1))])
        count = int(self.bounds[-1])
        if count > MOST_HISTORIES:
            raise ValueError(
                f"{size} states at order {markov.order} make {count:,} histories, but the limit is {MOST_HISTORIES:,}."
            )
        following = [
            self.bounds[min(length, markov.order - 1)] + np.arange(size ** (length + 1)) % size**markov.order
            for length in range(1, markov.order + 1)
        ]
        self.moves = (np.arange(count).repeat(size), np.concatenate(following))
        start, transition = np.zeros(count), np.zeros((count, count))
        start[:size] = markov.start
        transition[self.moves] = np.concatenate([table.ravel() for table in markov.transitions])
        self.process = Process(start, Constant(transition))

    def tables(self, counts: Counts) -> list[Floats]:
        """Counts over histories, in the shapes of the chain's own tables."""
        size = self.markov.size
        flat = [counts.start[:size], *np.split(counts.moves[0][self.moves], self.bounds[1:-1] * size)]
        return [part.reshape(table.shape) for part, table in zip(flat, self.markov.tables, strict=True)]


class HistoryEvidence(Evidence):
    """Each history emits as its last state does."""

    def __init__(self, plain: Evidence, histories: Histories) -> None:
        super().__init__(plain.emission, histories.process.size, plain.batch, plain.values, plain.allowed)
        self.plain = plain

    def densities(self, first: int = 0, stop: int | None = None) -> Densities:
        found = self.plain.densities(first, stop)
        return found._replace(table=np.ascontiguousarray(np.tile(found.table, self.size // self.plain.size)))

    def exact(self, steps: Ints, rounded: Floats) -> Decimals:
        return np.tile(self.plain.exact(steps, rounded[:, : self.plain.size]), self.size // self.plain.size)

    def outliers(self, first: int, table: Floats) -> Ints:
        return self.plain.outliers(first, table[:, : self.plain.size])

    def by_last_state(self, weights: Floats) -> Floats:
        return np.asarray(weights.reshape(len(weights), -1, self.plain.size).sum(axis=1))

    def statistics(self, first: int, stop: int, weights: Floats) -> Statistics:
        return self.plain.statistics(first, stop, self.by_last_state(weights))
