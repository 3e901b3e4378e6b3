"""Names for the types that appear in signatures, and the way to protect an array."""

from collections.abc import Iterable
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]
Decimals: TypeAlias = NDArray[np.object_]
Logs: TypeAlias = NDArray[Any]
"""Floats, or Decimals where an outlier calls for them."""
Values: TypeAlias = NDArray[Any]
"""Observations, one row a step. A missing number is NaN and a missing symbol is -1."""
NO_INDICES: Ints = np.empty(0, dtype=np.int64)
"""Tells a kernel that the rows of a table need no looking up."""

Array = TypeVar("Array", bound=Values)
Seed: TypeAlias = int | np.random.Generator | None
Fields: TypeAlias = dict[str, Any]
"""A model's JSON, or a gradient in the same layout."""
Setting: TypeAlias = Any
"""An emission's argument that is not trained, such as its covariance type."""
Statistics: TypeAlias = Any
"""What an M-step needs to know of the data. Each family has a form of its own."""
KnownStates: TypeAlias = Any
"""For each step, a state, a collection of states or None; and for a batch, that for each sequence."""
Paths: TypeAlias = Iterable[Iterable[int | str]]


def read_only(array: Array) -> Array:
    array.setflags(False)  # type: ignore[call-arg]  # Several times as quick as the keyword, or as `flags`.
    return array
