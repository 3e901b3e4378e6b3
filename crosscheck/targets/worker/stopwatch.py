"""Time one call inside the worker, where no pipe or conversion is counted."""

from __future__ import annotations

import contextlib
import copy
import ctypes
import inspect
import re
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .model import AdapterModel, Inputs, Prepared
from .wire import Message, encode

SHORTEST_ROUND = 0.03
FIT_STEPS = 30


class Stopwatch:
    """An adapter's optional `prepare(operation, model, sequences)` gives (call, read). Only `call` is timed.

    `read` turns the call's result into a log-likelihood, a path or a table for each sequence, or the new model. One
    that takes `steps` is also asked for "fit", which ends by decoding, and gives the model and the paths.
    """

    def __init__(self, adapter: object, model: AdapterModel, request: Message) -> None:
        with np.load(request["data"]) as data:
            sequences, inputs = (np.split(data[name], np.cumsum(data["lengths"])[:-1]) for name in ("steps", "inputs"))
        sequences, inputs = ([rows[: len(rows) // request["part"]] for rows in each] for each in (sequences, inputs))
        self._operation = request["timed"]
        beside: dict[str, Any] = {"inputs": inputs} if inputs[0].size else {}
        beside.update({"steps": FIT_STEPS} if self._operation == "fit" else {})
        prepare = getattr(adapter, "prepare", None)
        if not prepare or not set(beside) <= set(inspect.signature(prepare).parameters):
            prepare = partial(_plain, adapter)
        prepared: Prepared = prepare(self._operation, model, sequences, **beside)
        self._call, self._read = prepared

    def first(self) -> dict[str, object]:
        """The first call, with its answer."""
        started = time.perf_counter()
        result = self._call()
        seconds = time.perf_counter() - started
        return {"seconds": seconds, "answer": summarised(self._operation, self._read(result))}

    def warm_up(self) -> int | None:
        """The memory that one call adds, where Linux can tell."""
        with contextlib.suppress(OSError, AttributeError, TypeError):
            ctypes.CDLL(None).malloc_trim(0)  # or the call would reuse the first one's memory
            Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
            before = _status("VmRSS")
            self._call()
            return max(_status("VmHWM") - before, 0)
        self._call()
        return None

    def round(self) -> float:
        """Seconds a call, over enough calls for the clock to be exact."""
        calls, started = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - started) < SHORTEST_ROUND or not calls:
            self._call()
            calls += 1
        return elapsed / calls


def summarised(operation: str, answer: Any) -> object:
    """The total log-likelihood, the model, or the first and last sequences' answers."""
    if operation == "log_likelihood":
        return encode(np.sum(np.asarray(answer, dtype=float)))
    if operation == "fit":
        return encode([answer[0], answer[1][0]])
    return encode(answer if operation == "em_step" else [answer[0], answer[-1]])


def _plain(
    adapter: object,
    operation: str,
    model: AdapterModel,
    sequences: list[np.ndarray],
    inputs: Inputs = None,
    steps: int = 1,
) -> Prepared:
    function = getattr(adapter, operation, None)
    if function is None:
        raise NotImplementedError(f"no {operation}()")
    if operation == "fit":

        def fit_and_decode() -> object:
            fitted = function(copy.deepcopy(model), sequences, steps)
            return fitted, _plain(adapter, "viterbi", fitted, sequences)[0]()

        return fit_and_decode, lambda result: result
    if operation == "em_step":
        step = partial(function, inputs=inputs) if inputs else function
        return lambda: step(copy.deepcopy(model), sequences), lambda result: result
    functions = [partial(function, inputs=table) for table in inputs] if inputs else [function] * len(sequences)
    return lambda: [each(model, sequence) for each, sequence in zip(functions, sequences)], lambda result: result


def _status(field: str) -> int:
    return int(re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())[0]) * 1024
