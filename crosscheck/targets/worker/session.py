"""Answer requests by calling an adapter."""

from __future__ import annotations

import copy
import traceback
from collections.abc import Container, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Callable

import numpy as np

from .declaration import declare
from .experiments import Bench
from .model import AdapterModel, as_sequence, by_state
from .own_files import confine
from .stopwatch import Stopwatch
from .tables import outputs
from .wire import Message, encode, encode_probability

PATH_OPERATIONS = ("viterbi", "posterior_decode", "n_best", "posterior_sample", "batch_viterbi", "higher_order")


class Session:
    def __init__(self, load: Callable[[], object]) -> None:
        self._load = load
        self._adapter: object = None
        self._stopwatch: Stopwatch | None = None
        self._timed: AdapterModel
        self._bench = Bench(self.reply)
        self._fields: Message = {}
        self._model: AdapterModel | None = None
        self._pristine: dict[str, np.ndarray] = {}

    def reply(self, request: Message) -> dict[str, object]:
        handlers = {"hello": self._hello, "stopwatch": self._time, "experiment": self._experiment, "probe": self._probe}
        try:
            body = handlers.get(request["operation"], self._call)(request)
        except NotImplementedError as reason:
            body = {"unsupported": str(reason)[:500] or "not implemented"}
        except (Exception, SystemExit) as error:
            frames = "" if request.get("brief") else _frames(error)
            body = {"error": {"type": type(error).__name__, "message": str(error)[:2000], "traceback": frames}}
        return {"id": request.get("id"), **body}

    def _hello(self, request: Message) -> dict[str, object]:
        self._adapter = self._load()
        declaration = declare(self._adapter, request["operations"])
        if request.get("scratch"):
            confine(request["scratch"])
        return {"value": declaration}

    def _experiment(self, request: Message) -> dict[str, object]:
        return {"value": self._bench.run(request)}

    def _probe(self, request: Message) -> dict[str, object]:
        """Runs statements that might become an adapter's function, and gives all that the `wanted` names then hold."""
        model = AdapterModel(request["model"])
        sequences = [as_sequence(sequence, model) for sequence in request["sequences"]]
        names = {**vars(self._adapter), "model": model, "sequence": sequences[0], "sequences": sequences, "steps": 1}
        exec(request["statements"], names)
        return {"value": outputs({name: eval(name, names) for name in request["wanted"]}, model)}

    def _time(self, request: Message) -> dict[str, object]:
        if request["action"] == "first":
            self._stopwatch = None  # frees the last workload's data first
            self._timed = AdapterModel(request["model"]) if request["model"] else self._timed
            self._stopwatch = Stopwatch(self._adapter, copy.deepcopy(self._timed), request)
        return {"value": getattr(self._stopwatch, request["action"])()}

    def _call(self, request: Message) -> dict[str, object]:
        """A null model is the one from before. While no call changes it, the adapter gets the very same object."""
        if request["model"] is not None:
            self._fields, self._model = request["model"], None
        if self._model is None:
            self._model = AdapterModel(self._fields)
            self._pristine = copy.deepcopy(_tables(self._model))
        model, self._model = self._model, None
        states, symbols, tables = list(model.states), list(getattr(model.emission, "symbols", ())), _tables(model)
        arguments = {name: as_argument(name, value, model) for name, value in request["arguments"].items()}
        options = {name: as_option(name, value, arguments) for name, value in request.get("options", {}).items()}
        given = {**arguments, **options}
        lent = {name: given[name] for name in ("sequence", "sequences", "batch", "inputs") if name in given}
        before = {**copy.deepcopy(lent), **self._pristine}
        may_train = "sequences" in arguments or "batch" in arguments  # and so may update the model in place
        lent.update({} if may_train else tables)

        value = getattr(self._adapter, request["operation"])(model, *arguments.values(), **options)

        value = as_answer(request["operation"], value, states, symbols, request.get("binary", False))
        modified = [name for name in lent if not _same(lent[name], before[name])]
        if not (may_train or modified) and [*map(id, _tables(model).values())] == [*map(id, tables.values())]:
            self._model = model
        return {"value": value, "modified": modified}


def _tables(model: AdapterModel) -> dict[str, np.ndarray]:
    def within(path: str, value: object) -> Iterator[tuple[str, np.ndarray]]:
        if isinstance(value, np.ndarray):
            yield path, value
        for name, item in vars(value).items() if isinstance(value, (AdapterModel, SimpleNamespace)) else ():
            yield from within(f"{path}.{name}", item)
            for n, part in enumerate(item if name == "parts" else ()):
                yield from within(f"{path}.parts[{n}]", part)

    return dict(within("model", model))


def as_option(name: str, value: Any, arguments: Container[str]) -> object:
    if name != "inputs":
        return value
    return (
        [np.array(table, dtype=float) for table in value] if "sequences" in arguments else np.array(value, dtype=float)
    )


def as_argument(name: str, value: Any, model: AdapterModel) -> object:
    if name in ("sequence", "values"):
        return as_sequence(value, model)
    if name == "sequences":
        return [as_sequence(sequence, model) for sequence in value]
    if name == "batch":
        rows = [as_sequence(sequence, model) for sequence in value]
        return np.ma.stack(rows) if any(map(np.ma.is_masked, rows)) else np.stack(rows)
    if name == "rivals":
        return [AdapterModel(rival) for rival in value]
    if name in ("paths", "transitions"):
        return [np.array(item) for item in value]
    return np.array(value) if isinstance(value, list) else value


def as_answer(operation: str, value: object, states: list[str], symbols: list[str], binary: bool = False) -> object:
    """Plain lists and numbers, with the states in the model's order."""
    value = encode_probability(value) if operation == "likelihood" else encode(by_state(value, states), binary)
    if operation == "sample" and isinstance(value, list) and all(type(v) is list and len(v) == 2 for v in value):
        return [[_indexed(observations, symbols), _indexed(path, states)] for observations, path in value]
    return _indexed(value, states) if operation in PATH_OPERATIONS else value


def _indexed(value: object, labels: list[str]) -> object:
    if isinstance(value, list):
        return [_indexed(item, labels) for item in value]
    return labels.index(value) if isinstance(value, str) and value in labels else value


def _same(now: Any, before: Any) -> bool:
    if isinstance(before, list):
        return len(now) == len(before) and all(map(_same, now, before))
    now, before = np.asarray(now), np.asarray(before)
    return np.array_equal(now, before) or (now.shape == before.shape and now.tobytes() == before.tobytes())


def _frames(error: BaseException) -> str:
    """The traceback without the worker's own frames."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if Path(frame.filename).parent != Path(__file__).parent]
    shown = theirs if len(theirs) <= 12 else theirs[:4] + theirs[-8:]
    return "".join(traceback.format_list(shown) + traceback.format_exception_only(type(error), error))[-6000:]
