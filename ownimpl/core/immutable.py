"""Objects that never change, so that whatever is derived from them can be kept."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np

T = TypeVar("T")


class Immutable:
    """Each attribute can be set once. Where a tiny call would notice the cost of that check, `vars` are updated."""

    def __setattr__(self, name: str, value: object) -> None:
        if name in self.__dict__ or isinstance(getattr(type(self), name, None), property):
            raise AttributeError(f"{type(self).__name__} is immutable: build a new one to change {name}.")
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, object]:
        return {
            name: kept for name, kept in vars(self).items() if not isinstance(getattr(type(self), name, None), lazy)
        }

    def __setstate__(self, state: dict[str, object]) -> None:
        # Pickling and deep copying forget that an array was read-only.
        for name, value in state.items():
            if isinstance(value, np.ndarray) and not name.startswith("_"):
                value.flags.writeable = False
        self.__dict__.update(state)


class lazy(Generic[T]):
    """A cached property without the lock of Python 3.11's, which a forked child could inherit held."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self.compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        value = instance.__dict__[self.compute.__name__] = self.compute(instance)
        return value
