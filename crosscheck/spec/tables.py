"""Tables of numbers, and the rules that their entries can be held to. Each error names the place and the rule."""

from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from enum import Enum, auto
from typing import Annotated, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import GetPydanticSchema

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Dtype = Literal["float64", "float32"]
Tables = dict[str, Floats]
Json = dict[str, object]
# Has pydantic pass a value through as it is: turning 1 into 1.0 would change a fixture's hash.
AS_GIVEN = GetPydanticSchema(lambda _, handler: handler(object))
GivenTable = Annotated[ArrayLike | Sequence[object], AS_GIVEN]


class Strictness(NamedTuple):
    row_sum: float
    symmetry: float  # in correlations, as is the next, so that the features' units do not matter
    least_eigenvalue: float


# Loose enough for probabilities that were stored as float32. They are used as given, never renormalised.
GIVEN = Strictness(row_sum=1e-6, symmetry=1e-12, least_eigenvalue=1e-14)
# A model that a target fitted may have been computed in float32 throughout.
FITTED = Strictness(row_sum=1e-4, symmetry=1e-4, least_eigenvalue=0)
# What a library holds is judged as it is, even where its rows are no distributions.
AS_HELD = FITTED._replace(row_sum=np.inf)


class Constraint(Enum):
    REAL = auto()
    NON_NEGATIVE = auto()
    POSITIVE = auto()
    PROBABILITY = auto()
    DISTRIBUTION = auto()  # along the last axis
    POSITIVE_DEFINITE = auto()  # in the last two axes

    def check(self, name: str, table: Floats, strictness: Strictness = GIVEN) -> None:
        """Raises ValueError."""
        if self is Constraint.POSITIVE:
            require(name, table, table > 0, "positive")
        elif self is Constraint.POSITIVE_DEFINITE:
            _require_positive_definite(name, table, strictness)
        elif self is not Constraint.REAL:
            require(name, table, table >= 0, "0 or more; it cannot be negative")
        if self is Constraint.PROBABILITY:
            require(name, table, table <= 1, "at most 1")
        if self is Constraint.DISTRIBUTION and (abs(table.sum(axis=-1) - 1) > strictness.row_sum).any():
            raise ValueError(worst_sum(name, table) + transposition_hint(table, strictness.row_sum))

    def free_entries(self, table: Floats) -> int:
        width = table.shape[-1]
        if self is Constraint.POSITIVE_DEFINITE:
            return table.size // width * (width + 1) // 2
        return table.size // width * (width - 1) if self is Constraint.DISTRIBUTION else table.size


def checked_table(
    name: str, value: object, shape: tuple[int | str, ...] | None = None, constraint: Constraint = Constraint.REAL
) -> Floats:
    """A string in `shape` names an axis of any positive size. Raises ValueError."""
    try:
        table = np.array(value, dtype=float) if (kind := np.asarray(value).dtype.kind) in "biufOU" else None
        # JSON has no NaN, so one comes as text.
        if table is None or np.ma.is_masked(value) or (kind == "U" and np.isfinite(table).all()):
            raise TypeError
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"{name} must be a rectangular array of real numbers, not {value!r:.80}.") from None
    sizes = zip(table.shape, shape or (), strict=False)
    fits = all(size > 0 if isinstance(wanted, str) else size == wanted for size, wanted in sizes)
    if shape is not None and not (fits and table.ndim == len(shape)):
        raise ValueError(f"{name} has shape {table.shape}, but must have shape ({', '.join(map(str, shape))}).")
    require(name, table, np.isfinite(table), "finite")
    constraint.check(name, table)
    return table


def checked_fields(name: str, fields: object, required: Collection[str], optional: Collection[str] = ()) -> Json:
    """Without the optional ones that are null. Raises ValueError."""
    if not isinstance(fields, Mapping):
        raise ValueError(f"{name} must be an object with the keys {', '.join(required)}, not {fields!r:.80}.")
    if unknown := [key for key in fields if key not in (*required, *optional)]:
        raise ValueError(
            f"{name} has the unknown key {unknown[0]!r}. Its keys are {', '.join([*required, *optional])}."
        )
    if absent := [key for key in required if key not in fields]:
        raise ValueError(f"{name} lacks the key {absent[0]!r}.")
    return {key: value for key, value in fields.items() if value is not None or key in required}


def require(name: str, table: Floats, holds: Bools, rule: str) -> None:
    if not holds.all():
        index = first_index(~holds)
        raise ValueError(f"{name}{subscript(index)} is {table[index]}, but must be {rule}.")


def first_index(marked: Bools) -> tuple[int, ...]:
    return tuple(np.argwhere(marked)[0].tolist())


def subscript(index: tuple[int, ...]) -> str:
    return "".join(f"[{position}]" for position in index)


def worst_sum(name: str, rows: Floats) -> str:
    sums = rows.sum(axis=-1)
    index = np.unravel_index(abs(sums - 1).argmax(), sums.shape)
    row = f" row {', '.join(map(str, index))}" if index else ""
    return f"{name}{row} sums to {sums[index]:.10g}, not 1."


def transposition_hint(rows: Floats, within: float) -> str:
    if rows.ndim != 2 or (abs(rows.sum(axis=0) - 1) > within).any():
        return ""
    return "\nThe columns do sum to 1: is the matrix transposed? Each state has one row, which says what follows it."


def _require_positive_definite(name: str, matrices: Floats, strictness: Strictness) -> None:
    variances = np.diagonal(matrices, axis1=-2, axis2=-1)
    scales = np.sqrt(np.where(variances >= np.finfo(float).tiny, variances, 1))
    correlations = matrices / scales[..., :, None] / scales[..., None, :]
    is_mirrored = abs(correlations - correlations.swapaxes(-1, -2)) <= strictness.symmetry
    require(name, matrices, is_mirrored, "equal to its mirror image: the matrix must be symmetric")
    if (is_singular := np.linalg.eigvalsh(correlations)[..., 0] <= strictness.least_eigenvalue).any():
        index = first_index(is_singular)
        raise ValueError(
            f"{name}{subscript(index)} must be positive definite, by more than rounding, "
            f"but its smallest eigenvalue is {np.linalg.eigvalsh(matrices[index])[0]:.6g}."
        )


def checked_labels(name: str, given: object, count: int) -> list[str]:
    if not isinstance(given, Iterable) or isinstance(given, str | bytes | Mapping | Set):
        raise ValueError(f"{name} is {given!r:.60}, but must be a list of strings, in order.")
    if len(labels := list(given)) != count:
        raise ValueError(f"{name} has {len(labels)} labels, but the model has {count} {name}.")
    firsts: dict[str, int] = {}
    for index, label in enumerate(labels):
        if not isinstance(label, str):
            raise ValueError(f"{name}[{index}] is {label!r}, but a label must be a string: integers are indices.")
        if firsts.setdefault(label, index) != index:
            raise ValueError(f"{name}[{index}] is {label!r} again, but labels must be distinct.")
    return list(map(str, labels))
