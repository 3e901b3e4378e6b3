"""What the methods of a model return."""

from dataclasses import dataclass, field
from typing import Generic, TypeVar

from ownimpl.arrays import Ints, Values
from ownimpl.core.labels import Names

Model = TypeVar("Model")


@dataclass(slots=True, eq=False)
class Decoding:
    """A path of states, and the log of its joint probability with the observations."""

    path: Ints
    log_probability: float
    names: Names = field(repr=False)

    @property
    def states(self) -> list[str] | list[int]:
        """The path as labels, or as indices if the states have none."""
        return self.names.of(self.path)


@dataclass(frozen=True, eq=False)
class Sample:
    """A drawn sequence. `observations` and `path` hold indices; `symbols` and `states` hold labels."""

    observations: Values
    path: Ints
    names: Names = field(repr=False)
    alphabet: Names | None = field(repr=False)

    @property
    def states(self) -> list[str] | list[int]:
        return self.names.of(self.path)

    @property
    def symbols(self) -> list[str] | list[int]:
        if self.alphabet is None:
            raise AttributeError("only a categorical emission has symbols: use .observations.")
        return self.alphabet.of(self.observations)


@dataclass(frozen=True, eq=False)
class Fit(Generic[Model]):
    """The outcome of training. `history[i]` is the objective after i steps, so the last entry is `model`'s."""

    model: Model
    history: list[float]
    converged: bool
    notes: tuple[str, ...] = ()
    """In sentences, whatever was done that the caller did not ask for."""
