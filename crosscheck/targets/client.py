"""One call shape for every library, from Python."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, cast

import numpy as np

from crosscheck.spec.model import Model
from crosscheck.spec.operations import OPERATIONS, Returns
from crosscheck.targets.connection import Connection
from crosscheck.targets.protocol import Call
from crosscheck.targets.registry import one_target
from crosscheck.targets.worker.wire import encode


class TargetError(RuntimeError):
    """The library raised, crashed or ran out of time."""


class Client:
    """Has every adapter operation as a method: `client.viterbi(model, sequence)`."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if not (operation := OPERATIONS.get(name)):
            raise AttributeError(f"There is no operation {name!r}. Choose from {', '.join(OPERATIONS)}.")

        def call(model: object, *arguments: object, **options: object) -> object:
            named = [options.pop(name) for name in operation.arguments[len(arguments) :] if name in options]
            if len(arguments) + len(named) != len(operation.arguments):
                raise TypeError(f"{operation}() takes {', '.join(('model', *operation.arguments))}")
            request = Call.of(operation, Model(encode(model)), *encode([*arguments, *named]), **encode(options))
            request = replace(request, inputs=request.options.pop("inputs", None))  # type: ignore[arg-type]
            symbols = {label: index for index, label in enumerate(request.model.emission.symbols)}
            for sequence in cast(list[list[object]], request.sequences) if symbols else ():
                sequence[:] = [symbols.get(step, step) if isinstance(step, str) else step for step in sequence]
            answer = self._connection.ask(request)
            if answer.outcome != "returned":
                failure = NotImplementedError if answer.outcome == "unsupported" else TargetError
                raise failure(f"{self._connection.target.name}: {answer.message}")
            if operation.returns is Returns.PATH and not isinstance(answer.value[0], list):
                return _decoded(answer.value), None
            return _decoded(answer.value)

        return call


def open_target(name: str, python: str | Path | None = None) -> Client:
    """Start a target such as "hmmlearn-log", an adapter file or a manifest's folder. Close it, or use a `with`."""
    return Client(Connection(one_target(name, python)).open())


def _decoded(value: object) -> object:
    """Models stay JSON, tables become arrays, and a pair such as (path, score) a tuple."""
    if not isinstance(value, list):
        return float(value) if isinstance(value, str) else value
    try:
        array = np.array(value)
    except ValueError:
        return tuple(_decoded(item) for item in value)
    return array.astype(float) if array.dtype.kind == "U" else array
