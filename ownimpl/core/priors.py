"""What a training step may change, and what it believes beforehand."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, fields, replace

import numpy as np
from numpy.typing import ArrayLike

from ownimpl.arrays import Floats
from ownimpl.core import validation
from ownimpl.core.parameters import selected, within

_NO_COUNT = 0.0


@dataclass(frozen=True, eq=False)
class Priors:
    """Priors for maximum a posteriori training. Each is optional, and is a scalar or an array.

    `start`, `transition` and `probs` are Dirichlet concentrations a >= 1, which add a - 1 to each count. With end
    probabilities, `transition` has one more column, for the end. The others are for Gaussians: `mean_weight`
    observations at `mean`, and `scatter_weight` observations whose scatter is `scatter` times the identity.
    """

    start: ArrayLike | None = None
    transition: ArrayLike | None = None
    probs: ArrayLike | None = None
    mean: ArrayLike | None = None
    mean_weight: ArrayLike | None = None
    scatter: ArrayLike | None = None
    scatter_weight: ArrayLike | None = None

    def __post_init__(self) -> None:
        for name in self.given:
            values = validation.numbers(f"priors.{name}", getattr(self, name))
            if name != "mean":
                least = 1 if name in ("start", "transition", "probs") else 0
                validation.require(f"priors.{name}", values, values >= least, f"at least {least}")
            object.__setattr__(self, name, values)
        if (self.mean is None) != (self.mean_weight is None):
            raise ValueError("priors.mean and priors.mean_weight must be given together: one says where, one how sure.")

    @property
    def given(self) -> list[str]:
        return [entry.name for entry in fields(self) if getattr(self, entry.name) is not None]

    def spread(self, name: str, shape: tuple[int, ...], default: float = 0.0) -> Floats:
        """One prior, broadcast to the shape of what it applies to."""
        value = getattr(self, name)
        if value is None:
            return np.full(shape, default)
        try:
            return np.broadcast_to(value, shape)
        except ValueError:
            raise ValueError(f"priors.{name} has shape {value.shape}, but must be a scalar or fit {shape}.") from None

    def extra_counts(self, name: str, shape: tuple[int, ...]) -> Floats | float:
        return 0.0 if getattr(self, name) is None else self.spread(name, shape) - 1


@dataclass(frozen=True)
class Rules:
    """The options of one M-step."""

    priors: Priors = field(default_factory=Priors)
    frozen: frozenset[str] = frozenset()
    variance_floor: Floats | None = None
    """One number, or one for each feature."""
    pseudocount: float = 0.0

    @classmethod
    def checked(
        cls,
        priors: Priors | None = None,
        frozen: Iterable[str] = (),
        variance_floor: ArrayLike | None = None,
        pseudocount: float = _NO_COUNT,
    ) -> "Rules":
        if (
            priors is None
            and variance_floor is None
            and type(frozen) is tuple
            and not frozen
            and pseudocount is _NO_COUNT
        ):
            return PLAIN
        if priors is not None and not isinstance(priors, Priors):
            raise ValueError(f"priors is {priors!r:.60}, but must be a Priors object.")
        names = list(frozen) if isinstance(frozen, Iterable) and not isinstance(frozen, str) else [frozen]
        if not all(isinstance(name, str) for name in names):
            raise ValueError(f"frozen is {frozen!r}, but must be a list of parameter names.")
        count = validation.amount("pseudocount", pseudocount)
        return cls(priors or Priors(), frozenset(names), _floors(variance_floor), count)

    @property
    def has_priors(self) -> bool:
        return self is not PLAIN and bool(self.priors.given or self.pseudocount)

    def resolved(self, paths: Collection[str]) -> "Rules":
        """With each frozen name replaced by the paths that it stands for."""
        frozen: set[str] = set()
        for name in sorted(self.frozen):
            if not (found := selected(name, paths)):
                names = ", ".join(path.removeprefix("emission.") for path in dict.fromkeys([*paths, "emission"]))
                raise ValueError(f"frozen has {name!r}, but this model's parameters are {names}.")
            if len({path.partition(".")[0] for path in found}) > 1:
                raise ValueError(f"frozen has {name!r}, which could be {' or '.join(found)}: say which.")
            frozen.update(found)
        return replace(self, frozen=frozenset(frozen))

    def within(self, prefix: str, features: slice = slice(None)) -> "Rules":
        """As one part of the model sees them."""
        floor = self.variance_floor
        frozen = frozenset(within(prefix, dict.fromkeys(self.frozen)))
        return Rules(
            self.priors, frozen, floor[features] if floor is not None and floor.ndim else floor, self.pseudocount
        )

    def floors(self, width: int) -> Floats:
        return np.zeros(width) if self.variance_floor is None else np.broadcast_to(self.variance_floor, width)


PLAIN = Rules()


def _floors(given: ArrayLike | None) -> Floats | None:
    if given is None:
        return None
    if validation.is_ordered(given):
        return validation.non_negative("variance_floor", given, ("features",))
    return np.array(validation.amount("variance_floor", given.item() if isinstance(given, np.ndarray) else given))
