"""A library's own model, live or saved, as our JSON. The library's folder says how, in `exchange.py` and `saved.py`."""

from collections.abc import Callable, Mapping
from importlib import import_module
from types import ModuleType

import numpy as np

from crosscheck.errors import InputError
from crosscheck.spec.tables import Json
from crosscheck.targets.registry import ADAPTERS

# A check, and a call of the user's object that answers it.
Use = tuple[str, Callable[[], object]]


def exchange_for(model: object) -> ModuleType:
    readable = [path.parent.name for path in sorted(ADAPTERS.glob("*/exchange.py"))]
    for library in (kind.__module__.partition(".")[0] for kind in type(model).__mro__):
        if library in readable:
            return import_module(f"crosscheck.adapters.{library}.exchange")
    raise InputError(
        f"A {type(model).__name__} is not a model of {', '.join(readable[:-1])} or {readable[-1]}, nor a model's JSON."
    )


def read_object(model: object) -> Json:
    return dict(exchange_for(model).read(model))


def read_saved(content: object) -> object:
    """As it is, unless it is a library's own JSON."""
    for path in sorted(ADAPTERS.glob("*/saved.py")) if isinstance(content, Mapping) else ():
        if (reader := import_module(f"crosscheck.adapters.{path.parent.name}.saved")).recognises(content):
            return reader.read(content)
    return content


def as_json(model_of: Callable[..., Mapping[str, object]], model: object) -> Json:
    """With a recorder's way to read the model, which gives arrays and declines with NotImplementedError."""
    try:
        return listed(model_of(model))
    except NotImplementedError as reason:
        raise InputError(str(reason)) from None


def listed(fields: Mapping[str, object]) -> Json:
    def plain(name: str, value: object) -> object:
        if name == "parts" and isinstance(value, list):
            return [*map(listed, value)]
        return (
            listed(value) if isinstance(value, Mapping) else value.tolist() if isinstance(value, np.ndarray) else value
        )

    return {name: plain(name, value) for name, value in fields.items()}
