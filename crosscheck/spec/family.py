"""What the suite needs to know of an emission family. `families.py` says it of each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Literal, Self, get_args

import numpy as np

from crosscheck.spec.distributions import Distribution
from crosscheck.spec.tables import Bools, Constraint, Floats

Axis = Literal["states", "components", "features", "symbols", "inputs", "lags", "period"]
CovarianceType = Literal["spherical", "diag", "full", "tied"]
COVARIANCE_TYPES: tuple[CovarianceType, ...] = get_args(CovarianceType)


class Role(Enum):
    """It decides what an error in a trained value is measured against."""

    PROBABILITY = auto()  # against 1
    MEAN = auto()  # against the spread of the data
    VARIANCE = auto()
    RATE = auto()  # against its own size
    SHAPE = auto()
    SCALE = auto()
    SLOPE = auto()  # of a mean or a logit, in an input or an earlier step


@dataclass(frozen=True)
class Parameter:
    name: str
    role: Role
    constraint: Constraint
    axes: tuple[Axis, ...] = ("states", "features")
    ordinary: tuple[float, float] | None = None  # the range that random models draw it from
    in_unit: Callable[[Floats, float], Floats] | None = None  # its value once the data are multiplied by a factor
    is_optional: bool = False

    @property
    def is_matrix(self) -> bool:
        return self.constraint is Constraint.POSITIVE_DEFINITE

    def shape(self, states: int, width: int, components: int) -> tuple[int, ...]:
        return tuple({"states": states, "components": components}.get(axis, width) for axis in self.axes)

    def taking(self, table: Floats, axis: Axis, indices: Sequence[int]) -> Floats:
        return table[
            np.ix_(*(indices if own == axis else range(size) for own, size in zip(self.axes, table.shape, strict=True)))
        ]

    def of_type(self, covariance_type: CovarianceType | None) -> "Parameter":
        """A variance is declared in its diagonal form."""
        if self.role is not Role.VARIANCE or covariance_type in (None, "diag"):
            return self
        if covariance_type == "spherical":
            return replace(self, axes=self.axes[:-1])
        owners = self.axes[:-2] if covariance_type == "tied" else self.axes[:-1]
        return replace(self, axes=(*owners, "features", "features"), constraint=Constraint.POSITIVE_DEFINITE)


@dataclass(frozen=True)
class Support:
    """The values that can be observed."""

    rule: str
    lowest: float = -np.inf
    highest: float = np.inf
    is_whole: bool = False

    def holds(self, values: Floats) -> Bools:
        within = np.isfinite(values) & (values >= self.lowest) & (values <= self.highest)
        return within & (values == np.floor(values)) if self.is_whole else within


REALS = Support("a number")
ANGLES = Support("an angle in radians")
NON_NEGATIVE_REALS = Support("0 or more", lowest=0)
POSITIVE_REALS = Support("positive", lowest=float(np.nextafter(0, 1)))
COUNTS = Support("a count: an integer, 0 or more", lowest=0, is_whole=True)
FLAGS = Support("0 or 1", lowest=0, highest=1, is_whole=True)
SYMBOLS = Support("one of the model's symbols", lowest=0, is_whole=True)


@dataclass(frozen=True, eq=False, repr=False)
class FamilySpec:
    name: str
    support: Support
    parameters: tuple[Parameter, ...]
    distribution: Callable[..., Distribution]  # of one state, from that state's parameters
    covariance_types: tuple[CovarianceType, ...] = ()
    priors: tuple[str, ...] = ()  # those that it takes, besides the chain's
    takes_logs: bool = False  # of the observations, which therefore must not underflow
    has_closed_form: bool = True  # for its M-step
    has_independent_features: bool = True  # unless a covariance matrix or a lag joins them
    holds: Literal["parts", "base", None] = None  # the field with the emissions that it is made of

    def __repr__(self) -> str:
        return self.name

    def __deepcopy__(self, _: object) -> Self:
        return self  # families are told apart by identity

    @property
    def is_categorical(self) -> bool:
        """Then a step is one symbol, and otherwise a row of values."""
        return self.support is SYMBOLS

    @property
    def is_plain(self) -> bool:
        """Then its tables follow from the numbers of states and features, and a density from one step."""
        return not (self.holds or self.has_axis("inputs"))

    @property
    def location(self) -> Parameter:
        """The parameter that says where a state's data lie. Its last axis is as wide as the data."""
        places = (Role.MEAN, Role.RATE, Role.PROBABILITY)
        return next(parameter for role in places for parameter in self.parameters if parameter.role is role)

    def has_axis(self, axis: Axis) -> bool:
        return any(axis in parameter.axes for parameter in self.parameters)
