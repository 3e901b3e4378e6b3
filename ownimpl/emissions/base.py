"""What an emission family is."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, NamedTuple, Self

import numpy as np

from ownimpl.arrays import Bools, Decimals, Fields, Floats, Ints, Logs, Setting, Statistics, Values, read_only
from ownimpl.core import validation
from ownimpl.core.batch import Batch, Steps
from ownimpl.core.decimals import decimals, floats, precision
from ownimpl.core.errors import UnsupportedError
from ownimpl.core.immutable import Immutable
from ownimpl.core.labels import Names
from ownimpl.core.parameters import Domain, Parameter, under, within
from ownimpl.core.priors import Rules
from ownimpl.core.timeline import require_inputs
from ownimpl.emissions.densities import Densities

FAMILIES: dict[str, type["Family"]] = {}


class Weighted(NamedTuple):
    """Observations with each one's weight in each state: the statistics that suffice for any family."""

    values: Values
    weights: Floats

    @classmethod
    def joined(cls, blocks: list["Weighted"]) -> "Weighted":
        return blocks[0] if len(blocks) == 1 else cls(*map(np.concatenate, zip(*blocks, strict=True)))


class Tails(NamedTuple):
    """(T, K, D) logs of each feature's chance of being below its value, at it and above it. NaN where it is missing."""

    below: Floats
    at: Floats
    above: Floats


class Context(NamedTuple):
    """What drawn observations may depend on: the given steps before them (L, D), and their own inputs (T, C)."""

    given: Floats
    inputs: Floats


class Emission(ABC):
    """The distribution of an observation in each state. A family of your own needs the three abstract methods.

    They receive floats, (T,) or (T, D) as the sequences were given, and never a missing step.
    """

    @abstractmethod
    def log_density(self, values: Values) -> Floats:
        """(T, K): the log density of each observation in each state."""

    @abstractmethod
    def sample(self, states: Ints, rng: np.random.Generator) -> Values:
        """One observation for each entry of `states`."""

    @abstractmethod
    def refit(self, values: Values, weights: Floats) -> "Emission":
        """A new emission that maximises sum(weights * log_density(values)). A column of weights may be all 0."""

    # The library calls what follows. The defaults build it from the three methods above.

    dtype: ClassVar[type] = np.float64
    lags = 0
    """How many steps at the start of a sequence are given."""
    input_count = 0
    options: tuple[str, ...] = ()
    """The priors and other training options that apply."""
    alphabet: Names | None = None
    keeps_rows: ClassVar[bool] = False
    """Whether its statistics are the rows themselves, which are then best left in one piece."""
    thread_safe: ClassVar[bool] = False
    """Whether several threads may call the methods at once."""
    may_read_other_steps: ClassVar[bool] = True
    """False promises that a row's density depends on that row alone, so rows can be scored in any blocks."""
    has_outliers = False
    """Whether a log density can be too large for a float to keep its fraction. If so, there are `exact_densities`."""

    def encode(self, batch: Batch) -> Values:
        """Check the data, and return it as the other methods take it."""
        values = batch.numeric()
        self.refuse_partial_rows(batch, values)
        return values

    def snapshot(self, values: Values) -> Values:
        """Encoded values that another thread may change, in a form that is safe for the kernels."""
        return values

    def observed(self, values: Values) -> Bools:
        """Which steps have at least one value."""
        return np.asarray(~np.isnan(values).reshape(len(values), -1).all(axis=1))

    def densities(self, values: Values, size: int) -> Densities:
        """Log densities of encoded values, with 0 for a missing step."""
        observed = self.observed(values)
        table = np.zeros((len(values), size))
        if observed.any():
            name = f"{type(self).__name__}.log_density"
            found = np.asarray(self.log_density(values[observed]), dtype=np.float64)
            if found.shape != (observed.sum(), size):
                raise ValueError(f"{name} returned shape {found.shape}, but must return ({observed.sum()}, {size}).")
            validation.require(f"{name}(values)", found, found < np.inf, "finite or -inf")
            table[observed] = found
        return Densities(table)

    def require_independent_steps(self, values: Values, what: str) -> None:
        """Raise if the density of any of these steps changes with its place or its neighbours."""
        if not self.may_read_other_steps:
            return
        rows = np.asarray(values[self.observed(values)], dtype=np.float64)
        if len(rows) < 2:
            return
        with np.errstate(all="ignore"):
            moved = np.asarray(self.log_density(rows[::-2].copy()))
            in_place = np.asarray(self.log_density(rows))[::-2]
        # Loose, because a product of matrices in float32 rounds differently for each number of rows.
        if moved.shape != in_place.shape or not np.allclose(moved, in_place, rtol=1e-5, atol=1e-5):
            raise UnsupportedError(
                f"{self.unsupported(what)} Its log_density reads other rows than the one that it scores, such as the "
                "previous one. Put what a step depends on into its own row, as more columns."
            )

    def exact_densities(self, values: Floats) -> Decimals:
        """(T, K): `densities`, right to about 1e-13 however large they are."""
        raise self.unsupported("an exact density")

    def statistics(self, values: Values, weights: Floats) -> Statistics:
        """What the M-step needs to know of one block of steps."""
        observed = self.observed(values)
        return [Weighted(values[observed], weights[observed])]

    def merge(self, first: Statistics, second: Statistics) -> Statistics:
        """The statistics of two consecutive blocks together. Lists are joined, and arrays added."""
        return first + second

    def maximise(self, statistics: Statistics, rules: Rules) -> "Emission":
        values, weights = Weighted.joined(statistics)
        refitted = self.refit(values, weights) if len(values) else self
        if not isinstance(refitted, Emission):
            raise ValueError(f"{type(self).__name__}.refit returned {refitted!r:.60}, but must return an Emission.")
        return refitted

    def sample_in(self, context: Context, states: Ints, rng: np.random.Generator) -> Values:
        return self.sample(states, rng)

    def tails(self, values: Values) -> Tails:
        raise self.unsupported("a pseudo-residual")

    def tables(self) -> dict[str, Floats]:
        """The parameters by path, where they can be frozen one by one."""
        return {}

    def gradient(self, values: Values, weights: Floats, log_slopes: Logs) -> dict[str, Floats]:
        """Derivatives of the log-likelihood by path, given the posteriors and the log of its slope in each density."""
        raise self.unsupported("the gradient")

    def free_parameters(self) -> int:
        raise self.unsupported("counting free parameters (define free_parameters() to add it)")

    def to_dict(self) -> Fields:
        raise self.unsupported("saving as JSON")

    def unsupported(self, what: str) -> UnsupportedError:
        return UnsupportedError(f"{what} is not supported for {type(self).__name__} emissions.")

    def refuse_partial_rows(self, batch: Batch, values: Values, what: str = "a partly missing row") -> None:
        if batch.has_missing and values.ndim == 2:
            partial = np.isnan(values).any(axis=1) & self.observed(values)
            if partial.any():
                raise UnsupportedError(f"{batch.place(int(partial.argmax()))}: {self.unsupported(what)}")


class Family(Immutable, Emission):
    """A built-in family. It handles missing values, priors and frozen parameters itself, and has a JSON form."""

    thread_safe = True
    may_read_other_steps = False
    family: ClassVar[str]
    parameters: ClassVar[dict[str, Domain]]
    settings: ClassVar[tuple[str, ...]] = ()
    """The constructor's other arguments."""
    optional: ClassVar[tuple[str, ...]] = ()
    """The arguments that a file may leave out."""
    has_independent_features = False
    is_discrete = False

    def __init_subclass__(cls) -> None:
        if "family" in vars(cls):
            FAMILIES.setdefault(cls.family, cls)

    @property
    def size(self) -> int:
        """The number of states."""
        return len(next(iter(self.tables().values())))

    @property
    def width(self) -> int:
        """The number of columns in the data."""
        return int(next(iter(self.tables().values())).shape[-1])

    @property
    def encoded_width(self) -> int:
        """An encoded row also holds whatever else its density depends on."""
        return self.width

    @property
    def positions(self) -> Ints:
        """Where an encoded row holds the data's own columns."""
        return np.arange(self.width)

    @property
    def discrete_features(self) -> Bools:
        return np.full(self.width, self.is_discrete)

    @property
    def children(self) -> dict[str, "Family"]:
        """The emissions that this one is made of, by path."""
        return {}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        return cls(**fields)

    @abstractmethod
    def densities(self, values: Values, size: int) -> Densities: ...

    @abstractmethod
    def statistics(self, values: Values, weights: Floats) -> Statistics:
        """Their size does not grow with the number of steps, unless the M-step has to go over the data again."""

    @abstractmethod
    def maximise(self, statistics: Statistics, rules: Rules) -> Self: ...

    @classmethod
    @abstractmethod
    def blank(cls, size: int, batch: Batch, **settings: Setting) -> Self:
        """Any valid emission of `size` states that suits these data."""

    def blurs(self, values: Values) -> Floats:
        """(D,): for each feature, the variance that it gets from being recorded to so few digits."""
        return np.array([rounding_variance(column) for column in self.spread_of(values).T])

    def spread_of(self, values: Values) -> Floats:
        """(T, D): the numbers whose variance a `variance_floor` is for."""
        return np.asarray(values, dtype=np.float64).reshape(len(values), -1)[:, : self.width]

    def points(self, values: Values) -> Floats:
        """The rows as points that lie close together if they suit the same state. Symbols have no coordinates."""
        return self.spread_of(values)

    def guess(self, values: Values, weights: Floats, rules: Rules, rng: np.random.Generator) -> Self:
        """Starting values for EM, from a rough assignment of the observations to the states."""
        return self.maximise(self.statistics(values, weights), rules)

    def table(self, values: Values) -> Floats:
        return self.densities(values, self.size).by_step()

    def exact_table(self, values: Values) -> Decimals:
        return self.exact_densities(values) if self.has_outliers else decimals(self.table(values))

    def is_frozen(self, rules: Rules) -> bool:
        return rules.frozen.issuperset(self.tables())

    def slopes_at(self, values: Values, log_slopes: Logs) -> Floats:
        """(T, K): the density of each of these values, times a slope. After an outlier both are huge, and cancel."""
        if log_slopes.dtype != object:
            return np.exp(log_slopes + self.table(values))
        with precision():
            return np.exp(floats(log_slopes + self.exact_table(values)))

    def log_density(self, values: Steps) -> Floats:
        return self.table(self._read(values))

    def refit(self, values: Steps, weights: Floats) -> Self:
        encoded = self._read(values)
        weights = validation.non_negative("weights", weights, (len(encoded), self.size)).copy()
        return self.maximise(self.statistics(encoded, weights), Rules())

    def _read(self, values: Steps) -> Values:
        batch = Batch.of_one(values)
        require_inputs(batch.inputs, self.input_count)
        return self.own_copy(self.encode(batch.after(self.lags)))

    def own_copy(self, encoded: Values) -> Values:
        """As the kernels take it."""
        values: Values = np.array(encoded, dtype=self.dtype, order="C")
        read_only(values)
        return self.snapshot(values)

    def free_parameters(self) -> int:
        own = sum(table.size for table in self._own_tables().values())
        return own + sum(child.free_parameters() for child in self.children.values())

    def _own_tables(self) -> dict[str, Floats]:
        return {name: table for name in self.parameters if (table := getattr(self, name)) is not None}

    def tables(self) -> dict[str, Floats]:
        found = self._own_tables()
        for path, child in self.children.items():
            found |= under(path, child.tables())
        return found

    def coordinates(self, values: Values) -> dict[str, Parameter]:
        """The `tables`, with what an optimiser must know of each."""
        return {name: Parameter(table, self.parameters[name]) for name, table in self._own_tables().items()}

    def placed(self, tables: Mapping[str, Floats]) -> Self:
        """With some of the `tables` replaced."""
        children = {path: child.placed(within(path, tables)) for path, child in self.children.items()}
        return self.replace(
            **{name: tables[name] for name in self.parameters if name in tables}, **self.holding(children)
        )

    def holding(self, children: dict[str, "Family"]) -> Mapping[str, object]:
        """The constructor's arguments for these children."""
        return children

    def replace(self, **changes: object) -> Self:
        return type(self)(**{name: getattr(self, name) for name in (*self.parameters, *self.settings)} | changes)

    def to_dict(self) -> Fields:
        fields = {name: getattr(self, name) for name in (*self.parameters, *self.settings)}
        return {"family": self.family, **{name: _plain(value) for name, value in fields.items() if value is not None}}

    def __repr__(self) -> str:
        return f"<{type(self).__name__} emission, {self.size} states>"


def _plain(value: object) -> object:
    if isinstance(value, tuple):
        return list(map(_plain, value))
    return value.to_dict() if isinstance(value, Family) else np.asarray(value, dtype=object).tolist()


def rounding_variance(column: Floats) -> float:
    """That of a uniform error as wide as the least gap between two values, and at least a millionth of their own."""
    distinct = np.unique(column[~np.isnan(column)])
    if len(distinct) < 2:
        return 1 / 12
    low, high = np.quantile(distinct, [0.25, 0.75])
    return float(max(np.diff(distinct).min() ** 2 / 12, 1e-6 * (high - low) ** 2))


def check_emission(emission: object, size: int) -> None:
    if not isinstance(emission, Emission):
        raise ValueError(f"emission is {emission!r:.60}, but must be an Emission, such as Categorical(probs).")
    if isinstance(emission, Family) and emission.size != size:
        raise ValueError(f"the emission has {emission.size} states, but start has {size}.")
