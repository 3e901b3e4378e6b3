"""The model and the sequences, as an adapter receives them."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, Callable, Dict, List, NoReturn, Tuple

import numpy as np

from .densities import features_of, is_counted, lags_of, log_densities_of

# For annotating adapters. An option reaches one as plain JSON.
Tables = Dict[str, Any]
KnownStates = List[Any]
Inputs = Any  # None, a (T, C) array beside a sequence, or a list of those beside several
Prepared = Tuple[Callable[[], object], Callable[[Any], Any]]  # the call that is timed, and how to read its result

LOG_RANGE = -float(np.log(np.finfo(float).tiny))


class AdapterModel:
    """The JSON's fields as attributes that hold numpy arrays. A model without labels gets s0, s1... and o0, o1..."""

    __slots__ = ("__dict__", "_given")  # so that vars() gives the model's fields alone

    def __init__(self, fields: Tables) -> None:
        self.start: np.ndarray = np.array(fields["start"], dtype=float)
        self.transition: Any = _as_attributes("transition", fields["transition"])
        self.end: np.ndarray | None = None if fields.get("end") is None else np.array(fields["end"], dtype=float)
        self.states = list(fields.get("states") or (f"s{k}" for k in range(len(self.start))))
        self._given = fields
        self.emission = _as_attributes("emission", fields["emission"])
        if self.emission.family == "categorical":
            unnamed = (f"o{s}" for s in range(self.emission.probs.shape[-1]))
            self.emission.symbols = list(fields["emission"].get("symbols") or unnamed)

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(
            f"the model has no {name!r}. It has start, transition, end, states, emission, by_label, "
            "labels(sequence), densities(sequence), log_densities(sequence) and matrices(sequence)"
        )

    @property
    def by_label(self) -> SimpleNamespace:
        """start[state], transition[state][state], end[state] and emission[state][symbol], as dicts."""
        states, symbols = self.states, getattr(self.emission, "symbols", None)
        return SimpleNamespace(
            start=keyed(self.start, states),
            transition=keyed(self.transition, states, states),
            end=None if self.end is None else keyed(self.end, states),
            emission=None if symbols is None else keyed(self.emission.probs, states, symbols),
        )

    def labels(self, sequence: np.ndarray) -> list[str]:
        """A categorical sequence, spelt with the model's symbols."""
        return [self.emission.symbols[symbol] for symbol in sequence]

    def matrices(self, sequence: np.ndarray, inputs: np.ndarray | None = None) -> np.ndarray:
        """(T - 1, K, K): the transition matrix that leads into each step but the first. Given steps are left out."""
        steps, moves = np.arange(lags_of(self.emission) + 1, len(sequence)), self.transition
        if not isinstance(moves, SimpleNamespace):
            return np.tile(moves, (len(steps), 1, 1))
        if moves.family == "periodic":
            return moves.matrices[(steps - 1) % len(moves.matrices)]
        logits = moves.intercepts + np.einsum("ijc,tc->tij", moves.weights, np.asarray(inputs)[steps])
        going_on = 1 if self.end is None else 1 - self.end[:, None]
        return np.exp(logits - np.logaddexp.reduce(logits, axis=2, keepdims=True)) * going_on

    def log_densities(self, sequence: np.ndarray, inputs: np.ndarray | None = None) -> np.ndarray:
        """The (T, K) table of log P(observation t | state k). Given steps are left out."""
        sequence, categorical = np.asanyarray(sequence), self.emission.family == "categorical"
        with np.errstate(all="ignore"), contextlib.suppress(IndexError, ValueError):
            fits = sequence.min() >= 0 if categorical else sequence.shape[1] == features_of(self.emission)
            if fits and np.isfinite(sequence).all() and not np.ma.is_masked(sequence):
                table = log_densities_of(self.emission, np.asarray(sequence), inputs)
                if not np.isnan(table).any() or self._is_edited():
                    return table
        # Neither an answer nor an error from here says anything about the code under test.
        raise NotImplementedError("the ready-made density table does not cover missing values or invalid input")

    def _is_edited(self) -> bool:
        """If so, a NaN comes from the code under test, and goes back to it."""
        given = vars(AdapterModel(self._given).emission)
        tables = [name for name, table in given.items() if isinstance(table, np.ndarray)]
        return any(np.asarray(getattr(self.emission, name)).tobytes() != given[name].tobytes() for name in tables)

    def densities(self, sequence: np.ndarray, inputs: np.ndarray | None = None) -> np.ndarray:
        logs = self.log_densities(sequence, inputs)
        likeliest = logs.max(axis=1)
        if (abs(likeliest[np.isfinite(likeliest)]) > LOG_RANGE).any():
            raise NotImplementedError("model.densities() cannot hold these densities; model.log_densities() can")
        return np.exp(logs)

    def to_dict(self) -> dict[str, object]:
        """Back to the JSON's shape. An adapter may have replaced any table by a dict keyed by label."""
        emission = _as_fields(self.emission)
        if "symbols" in emission:
            emission["probs"] = listed(emission["probs"], self.states, emission["symbols"])
        fields = {"start": listed(self.start, self.states), "emission": emission, "states": self.states}
        fields["transition"] = listed(_as_fields(self.transition), self.states, self.states)
        return fields if self.end is None else {**fields, "end": listed(self.end, self.states)}


def _as_attributes(name: str, value: Any) -> Any:
    if isinstance(value, dict):
        return SimpleNamespace(**{key: _as_attributes(key, item) for key, item in value.items() if item is not None})
    if name == "parts":
        return [_as_attributes("part", part) for part in value]
    return value if name in ("family", "covariance_type", "symbols") else np.array(value, dtype=float)


def _as_fields(value: Any) -> Any:
    if not isinstance(value, SimpleNamespace):
        return value
    return {
        name: [*map(_as_fields, item)] if name == "parts" else _as_fields(item) for name, item in vars(value).items()
    }


def keyed(table: np.ndarray, *axes: Sequence[object]) -> Any:
    """Nested dicts, with these keys along each axis."""
    return {label: keyed(row, *axes[1:]) for label, row in zip(axes[0], table)} if axes else float(table)


def listed(table: Any, *axes: list[str]) -> Any:
    """Dicts, series and data frames that are keyed by the labels of each axis, as lists in the labels' order."""
    if not axes:
        return table
    if hasattr(table, "iterrows") and set(table.index) == set(axes[0]):
        table = dict(table.iterrows())
    if hasattr(table, "keys") and not hasattr(table, "columns") and set(table.keys()) == set(axes[0]):
        return [listed(table[label], *axes[1:]) for label in axes[0]]
    return table


def by_state(answer: Any, states: list[str]) -> object:
    """Wherever an answer is labelled with the states, they come in the model's order, and last."""
    if isinstance(answer, (list, tuple)):
        return [by_state(item, states) for item in answer]
    if hasattr(answer, "columns") and hasattr(answer, "loc"):
        has_rows, has_columns = (set(labels) == set(states) for labels in (answer.index, answer.columns))
        answer = answer.loc[states] if has_rows else answer
        return answer[states] if has_columns else answer.T if has_rows else answer
    rows = listed(answer, states)
    return rows if rows is answer else [listed(row, states) for row in rows]


def as_sequence(values: Sequence[object] | np.ndarray, model: AdapterModel) -> np.ndarray:
    """T integers when categorical, else (T, D); a masked array when values are missing."""
    family = model.emission.family
    if isinstance(values, np.ndarray):
        missing = values < 0 if family == "categorical" else np.isnan(values)
    else:
        if family != "categorical":
            width = max((len(step) for step in values if isinstance(step, list)), default=features_of(model.emission))
            values = [step if isinstance(step, list) else [step] * (width if step is None else 1) for step in values]
        values = np.array(values, dtype=object)
        missing = values == None  # noqa: E711 - element by element
    data = np.where(missing, 0, values).astype(float)
    if is_counted(model.emission) and (data % 1 == 0).all():
        data = data.astype(np.int64)
    return np.ma.masked_array(data, missing) if missing.any() else data
