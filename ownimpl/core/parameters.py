"""A model's parameters by path, such as `start`, `transition.weights` or `emission.parts.0.means`."""

from collections.abc import Iterable, Mapping
from enum import Enum, auto
from typing import NamedTuple, TypeVar

import numpy as np

from ownimpl.arrays import Bools, Fields, Floats

T = TypeVar("T")


class Domain(Enum):
    SIMPLEX = auto()  # along the last axis
    POSITIVE = auto()
    UNIT = auto()
    REAL = auto()
    POSITIVE_DEFINITE = auto()


class Parameter(NamedTuple):
    """What an optimiser must know to move it. The last three fields are for real ones."""

    value: Floats
    domain: Domain
    unit: Floats | float = 1.0
    """About the change that makes a difference."""
    centres: Floats | None = None
    """For the weights of some inputs: their means, along this table's axes. The `intercepts` beside it offset them."""
    held: Bools | bool = False
    """Entries that stay as they are, since only differences from them matter."""


def under(prefix: str, named: Mapping[str, T]) -> dict[str, T]:
    return {f"{prefix}.{name}": item for name, item in named.items()}


def within(prefix: str, named: Mapping[str, T]) -> dict[str, T]:
    return {path.removeprefix(f"{prefix}."): item for path, item in named.items() if path.startswith(f"{prefix}.")}


def selected(name: str, paths: Iterable[str]) -> list[str]:
    """The paths that a name, or a run of names with dots between, is part of."""
    return [path for path in paths if f".{name}." in f".{path}."]


def nested(tables: Mapping[str, Floats]) -> Fields:
    """In the layout of a model's JSON."""
    fields: Fields = {}
    for head in dict.fromkeys(path.partition(".")[0] for path in tables):
        fields[head] = tables[head] if head in tables else nested(within(head, tables))
        if head == "parts":
            fields[head] = list(fields[head].values())
    return fields


def centre_and_spread(columns: Floats) -> tuple[Floats, Floats]:
    """Of each column, without its missing values. A constant one has its own size as its spread, or 1."""
    cells = np.ma.masked_invalid(columns)
    centres, is_constant = np.ma.filled(cells.mean(axis=0), 0.0), np.ma.filled(cells.min(0) == cells.max(0), True)
    spreads = np.where(is_constant, np.abs(centres), np.ma.filled(cells.std(axis=0), 0.0))
    return centres, np.where(spreads > 0, spreads, 1.0)
