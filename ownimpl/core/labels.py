"""States and symbols by label or by index. Labels are strings; integers are always indices."""

from collections.abc import Iterable
from numbers import Real

import numpy as np

from ownimpl.arrays import Ints
from ownimpl.core import validation


class Names:
    """The `count` states or symbols of a model, with or without labels."""

    def __init__(self, kind: str, count: int, labels: tuple[str, ...] | None) -> None:
        self.kind, self.count, self.labels = kind, count, labels
        self._indices = {label: index for index, label in enumerate(labels)} if labels else {}

    @classmethod
    def given(cls, kind: str, value: int | Iterable[str]) -> "Names":
        """From a count, or from a list of labels."""
        if isinstance(value, Iterable) and validation.is_ordered(value) and (listed := list(value)):
            return cls(kind, len(listed), validation.labels(f"{kind}s", listed, len(listed)))
        return cls(kind, validation.whole_number(f"{kind}s", value, 1), None)

    def find(self, value: object) -> int | None:
        if isinstance(value, str):
            return self._indices.get(value)
        if isinstance(value, Real) and not value < 0 and value < self.count and value % 1 == 0:
            return int(float(value))
        return None

    @property
    def rule(self) -> str:
        rule = f"a {self.kind} must be an integer from 0 to {self.count - 1}"
        if self.labels is None:
            return f"{rule} (the model has no {self.kind} labels)"
        return f"{rule} or one of {', '.join(map(repr, self.labels[:8]))}{', ...' if self.count > 8 else ''}"

    def index(self, value: object, place: str) -> int:
        found = self.find(value)
        if found is None:
            shown = value.item() if isinstance(value, np.generic) else value
            raise ValueError(f"{place} is {shown!r:.60}, but {self.rule}.")
        return found

    def indices(self, values: Iterable[object], place: str, length: int | None = None) -> Ints:
        if not validation.is_ordered(values):
            raise ValueError(f"{place} is {values!r:.60}, but must be a list with one {self.kind} a step.")
        if type(values) is np.ndarray and values.ndim == 1 and values.dtype.kind in "iu" and self._spans(values):
            found = values.astype(np.int64)
        else:
            found = np.array([self.index(value, f"{place}, step {t}") for t, value in enumerate(values)], np.int64)
        if length is not None and len(found) != length:
            raise ValueError(f"{place} has {len(found)} steps, but its sequence has {length}.")
        return found

    def _spans(self, values: Ints) -> bool:
        return bool(((values >= 0) & (values < self.count)).all())

    def of(self, indices: Ints) -> list[str] | list[int]:
        """The labels of these indices, or the indices themselves where there are no labels."""
        plain: list[int] = indices.tolist()
        return plain if self.labels is None else [self.labels[index] for index in plain]
