"""A model's tables by path, such as `start`, `transition.weights`, `means` or `parts.0.base.rates`."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar, cast

import numpy as np

from crosscheck.spec.tables import Floats, GivenTable, Json

T = TypeVar("T")
CHAIN = ("start", "transition", "end")
WORDS = ("family", "covariance_type", "symbols")  # the fields that hold no table


def is_chain(path: str) -> bool:
    return path.partition(".")[0] in CHAIN


def under(prefix: str, named: Mapping[str, T]) -> dict[str, T]:
    return {prefix + name: item for name, item in named.items()}


def within(prefix: str, named: Mapping[str, T]) -> dict[str, T]:
    return {path.removeprefix(prefix): item for path, item in named.items() if path.startswith(prefix)}


def selected(name: str, paths: Iterable[str]) -> list[str]:
    """The paths that a name, or a run of names with dots between, is part of. The end goes with the transitions."""
    whole = {path: "transition" if path == "end" else path if is_chain(path) else f"emission.{path}" for path in paths}
    return [path for path, spelt in whole.items() if f".{name}." in f".{spelt}."]


def flattened(fields: Json) -> Json:
    """The tables in any JSON with the outline of an emission or of a transition, such as a target's answer."""
    found: Json = {}
    for name, value in fields.items():
        if name == "parts" and isinstance(value, list):
            value = dict(enumerate(value))
        if name in ("parts", "base", "transition") or isinstance(name, int):
            found |= under(f"{name}.", flattened(value)) if isinstance(value, dict) else {name: value}
        elif name not in WORDS:
            found[name] = value
    return found


def tables_in(model: Json) -> Json:
    chain = {name: model[name] for name in CHAIN if model.get(name) is not None}
    return flattened(chain) | flattened(cast(Json, model["emission"]))


def replaced(fields: Any, tables: Mapping[str, GivenTable]) -> Any:
    """A copy of some JSON, with these tables at their paths."""
    new = fields.copy()
    for head in dict.fromkeys(path.partition(".")[0] for path in tables):
        key = int(head) if isinstance(new, list) else head
        table = tables[head] if head in tables else replaced(new[key], within(f"{head}.", tables))
        new[key] = table.tolist() if isinstance(table, np.ndarray) else table
    return new


def as_table(value: object) -> Floats:
    array = np.array(value, dtype=float)
    array.flags.writeable = False
    return array
