"""One of a finite set of symbols."""

from collections.abc import Iterable
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ownimpl.arrays import Bools, Floats, Ints, Logs, Setting, Values, read_only
from ownimpl.core import validation
from ownimpl.core.batch import Batch
from ownimpl.core.decimals import floats
from ownimpl.core.immutable import lazy
from ownimpl.core.labels import Names
from ownimpl.core.parameters import Domain
from ownimpl.core.priors import Rules
from ownimpl.core.probability import draw, log_table, normalised, slope
from ownimpl.emissions.base import Family
from ownimpl.emissions.densities import Densities
from ownimpl.kernels.emissions import count_symbols
from ownimpl.kernels.simd import padded
from ownimpl.kernels.tables import are_indices

MISSING = -1


class Categorical(Family):
    """`probs[state][symbol]`, with optional labels for the symbols."""

    family = "categorical"
    dtype = np.int64
    parameters: ClassVar = {"probs": Domain.SIMPLEX}
    settings = optional = ("symbols",)
    options = ("priors.probs",)
    probs: Floats
    symbols: tuple[str, ...] | None

    def __init__(self, probs: ArrayLike, symbols: Iterable[str] | None = None) -> None:
        table = validation.distributions("emission.probs", probs, ("states", "symbols"))
        vars(self).update(probs=table, symbols=validation.labels("symbols", symbols, table.shape[1]))

    def holding_probs(self, probs: Floats) -> Self:
        """With others that are known to be valid."""
        emission = object.__new__(type(self))
        vars(emission).update(probs=probs, symbols=self.symbols)
        return emission

    @lazy
    def alphabet(self) -> Names:
        return Names("symbol", self.probs.shape[1], self.symbols)

    @property
    def size(self) -> int:
        return len(self.probs)

    @classmethod
    def blank(cls, size: int, batch: Batch, **settings: Setting) -> Self:
        symbols = settings.pop("symbols", None)
        alphabet = Names.given("symbol", occurring(batch) if symbols is None else symbols)
        return cls(np.full((size, alphabet.count), 1 / alphabet.count), alphabet.labels, **settings)

    @property
    def width(self) -> int:
        return 1

    def points(self, values: Values) -> Floats:
        return np.empty((len(values), 0))

    def guess(self, values: Values, weights: Floats, rules: Rules, rng: np.random.Generator) -> Self:
        # Symbols have no distances to cluster by, so chance tells the states apart.
        return self.maximise(self.statistics(values, weights) * rng.exponential(size=self.probs.shape), rules)

    @lazy
    def log_probs(self) -> Floats:
        return log_table(self.probs)

    @lazy
    def _by_symbol(self) -> Floats:
        """A row of log probabilities for each symbol, then a row of zeros, which MISSING indexes."""
        return np.ascontiguousarray(np.vstack([self.log_probs.T, np.zeros(self.size)]))

    def encode(self, batch: Batch) -> Values:
        return read_symbols(batch, self.alphabet)

    def snapshot(self, values: Values) -> Values:
        # The kernels use symbols as addresses, unchecked.
        copy = read_only(values.copy())
        if not are_indices(copy, MISSING, self.alphabet.count):
            raise ValueError(f"the sequence was changed during the call, and {self.alphabet.rule}.")
        return copy

    def observed(self, values: Values) -> Bools:
        return np.asarray(values != MISSING)

    def densities(self, values: Values, size: int) -> Densities:
        shared = Densities(self._by_symbol, values)
        return shared if len(values) > len(self._by_symbol) else Densities(shared.by_step())

    def sample(self, states: Ints, rng: np.random.Generator) -> Values:
        return draw(self.probs, states, rng)

    def statistics(self, values: Values, weights: Floats) -> Floats:
        counts = np.zeros((len(self._by_symbol), padded(self.size)))
        count_symbols(values, np.ascontiguousarray(weights), counts)
        return counts[:MISSING, : self.size].T

    def maximise(self, statistics: Floats, rules: Rules) -> Self:
        return self.replace(probs=probs_from_counts(statistics, self.probs, rules))

    def gradient(self, values: Values, weights: Floats, log_slopes: Logs) -> dict[str, Floats]:
        direct = self.statistics(values, np.exp(floats(log_slopes)))
        return {"probs": slope(self.statistics(values, weights), self.probs, direct)}

    def free_parameters(self) -> int:
        return self.probs.size - self.size


def occurring(batch: Batch) -> int | list[str]:
    """The labels in a batch; or, if it holds indices, how many they imply."""
    if batch.values.dtype == object:
        return sorted({value for value in batch.values.flat if isinstance(value, str)})
    return max(int(np.nan_to_num(batch.values).max()), 0) + 1


def probs_from_counts(counts: Floats, old: Floats, rules: Rules) -> Floats:
    return normalised(counts + rules.priors.extra_counts("probs", old.shape) + rules.pseudocount, old)


def read_symbols(batch: Batch, alphabet: Names) -> Values:
    """Symbol indices, with MISSING for a missing step."""
    if batch.width != 1:
        raise ValueError(
            f"{batch.place(0)} has {batch.width} values, but a categorical step is one symbol. "
            "Several sequences go in a Batch."
        )
    values = batch.values.reshape(-1)
    if values.dtype == np.int64 and values.flags.c_contiguous and are_indices(values, 0, alphabet.count):
        return values
    if values.dtype == object:
        found = [MISSING if value != value else alphabet.find(value) for value in values]
        if None in found:
            row = found.index(None)
            alphabet.index(values[row], batch.place(row))
        return np.array(found, dtype=np.int64)
    if values.dtype.kind == "f" or batch.extremes[0] < 0 or batch.extremes[1] >= alphabet.count:
        batch.require(lambda piece: (piece >= 0) & (piece < alphabet.count) & (piece % 1 == 0), alphabet.rule)
    return np.where(np.isnan(values), MISSING, values).astype(np.int64) if batch.has_missing else values
