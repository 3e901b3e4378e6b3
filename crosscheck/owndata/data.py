"""The user's data, from a file or from memory, as sequences."""

import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from crosscheck.errors import InputError
from crosscheck.owndata import limits
from crosscheck.owndata.cells import Vocabulary, cleaned
from crosscheck.owndata.columns import feature_columns
from crosscheck.owndata.csv_file import read_csv
from crosscheck.owndata.model import PICKLES
from crosscheck.owndata.table import Reading, Table, read_table

NOT_READ = (*PICKLES, ".npz", ".xlsx", ".xls", ".ods", ".parquet", ".feather", ".h5", ".mat", ".zip", ".gz", ".jsonl")


def read_data(given: Any, source: str, columns: Sequence[str], vocabulary: Vocabulary) -> Reading:
    content = _read_file(Path(given), columns, vocabulary) if isinstance(given, str | os.PathLike) else given
    if tables := _tables(content, source):
        parts = [read_table(table, feature_columns(table, columns, vocabulary), vocabulary) for table in tables]
        sequences = [sequence for part in parts for sequence in part.sequences]
        if any(part.remarks[0] != parts[0].remarks[0] for part in parts):
            raise InputError(f"{source}: the tables differ in their columns. Name the features with columns=.")
        return Reading(sequences, parts[0].remarks, [places for part in parts for places in part.places])
    if columns:
        raise InputError(f"{source} is not a table with named columns, so --columns cannot pick from it.")
    sequences = _sequences(content, source, vocabulary)
    _refuse_numbers_that_could_be_labels(sequences, source, vocabulary)
    return Reading(sequences)


def _read_file(path: Path, columns: Sequence[str], vocabulary: Vocabulary) -> Any:
    suffix = path.suffix.lower()
    if suffix in NOT_READ:
        raise InputError(f"{path}: data must be CSV, JSON or .npy. Save it as one of those.")
    if suffix == ".json":
        return limits.read_limited_json(path)
    if suffix != ".npy":
        return read_csv(path, columns, vocabulary)
    limits.check_file(path)
    try:
        return np.lib.format.open_memmap(path, mode="r")  # which cannot unpickle
    except (OSError, ValueError, EOFError) as error:
        raise InputError(
            f"{path} is not a plain .npy array ({str(error).rstrip('.')}). crosscheck never unpickles a file: "
            "give sequences of unequal lengths as CSV or JSON."
        ) from None


def _tables(content: Any, source: str) -> list[Table]:
    """Data frames, a list of records, or named columns; none if the data is of another kind."""
    if isinstance(content, Table):
        return [content]
    if _is_frame(content):
        return [_from_frame(content, source)]
    if isinstance(content, np.ndarray) and content.dtype.names:
        return [_table(source, content.dtype.names, content.ravel().tolist())]
    if isinstance(content, Mapping) and content and "sequences" not in content:
        columns = [_plain(column, source) for column in content.values()]
        if not all(isinstance(column, list) and len(column) == len(columns[0]) for column in columns):
            raise InputError(f'{source}: an object must hold "sequences", or columns that are all equally long.')
        return [_table(source, list(content), list(zip(*columns, strict=True)))]
    if not isinstance(content, list | tuple) or not content:
        return []
    if all(map(_is_frame, content)):
        return [_from_frame(frame, source, f"table {n}, ") for n, frame in enumerate(content)]
    if all(isinstance(record, Mapping) for record in content):
        names = list(dict.fromkeys(name for record in content for name in record))
        limits.check_count(source, len(names) * len(content), 10 * limits.VALUES, "cells")
        return [_table(source, names, [[record.get(name) for name in names] for record in content])]
    return []


def _is_frame(content: Any) -> bool:
    return hasattr(content, "iloc")


def _from_frame(frame: Any, source: str, prefix: str = "") -> Table:
    frame = frame.to_frame() if frame.ndim == 1 else frame
    if splitters := [name for name in frame.index.names if str(name).lower() == "sequence"]:
        frame = frame.reset_index(splitters)
    limits.check_count(source, len(frame), limits.STEPS, "steps")
    return _table(source, frame.columns, frame.astype(object).where(frame.notna(), None).to_numpy().tolist(), prefix)


def _table(source: str, names: Sequence[Any], rows: Sequence[Sequence[Any]], prefix: str = "") -> Table:
    # A float's text holds all of its digits, so cells of any origin can be read in one way.
    cells = [["" if cell is None else cleaned(str(cell)) for cell in row] for row in rows]
    places = [f"{prefix}row {row}" for row in range(len(rows))]
    return Table(source, [cleaned(str(name)) for name in names], cells, places, doubtful_mark=",")


def _plain(value: Any, source: str, depth: int = 0) -> Any:
    """Arrays and tensors as lists, with None for NaN."""
    if hasattr(value, "tolist"):
        limits.check_count(source, math.prod(getattr(value, "shape", ())), limits.VALUES, "values")
        value = value.tolist()
    if isinstance(value, list | tuple):
        if depth > limits.NESTING:
            raise InputError(f"{source}: nested more than {limits.NESTING} levels deep, which no data is.")
        limits.check_count(source, len(value), limits.STEPS, "steps")
        return [_plain(item, source, depth + 1) for item in value]
    return None if isinstance(value, float) and math.isnan(value) else value


def _sequences(content: Any, source: str, vocabulary: Vocabulary) -> list[list[Any]]:
    is_declared = isinstance(content, Mapping) and "sequences" in content
    data = _plain(content["sequences"] if is_declared else content, source)
    if not isinstance(data, list) or not data:
        raise InputError(f"{source}: expected a sequence or a list of sequences, not {data!r:.60}.")
    rows = [item for item in data if isinstance(item, list)]
    if is_declared or any(isinstance(cell, list) for row in rows for cell in row):
        return data
    widths = {len(row) for row in rows}
    if vocabulary.features > 1 or widths <= {1}:
        return [data]
    could_be_columns = hasattr(content, "shape") or (vocabulary.family != "categorical" and type(content[0]) is list)
    if could_be_columns and len(widths) == 1 and len(rows) > (width := widths.pop()):
        raise InputError(
            f"{source} has {len(rows)} rows of {width} values, and the model takes one value a step. If each row is "
            f'a sequence, give the shape ({len(rows)}, {width}, 1), or {{"sequences": [...]}}. If not, pick one column.'
        )
    return data


def _refuse_numbers_that_could_be_labels(sequences: list[Any], source: str, vocabulary: Vocabulary) -> None:
    steps = (step for sequence in sequences if isinstance(sequence, list) for step in sequence)
    cells = (cell for step in steps for cell in (step if isinstance(step, list) else [step]))
    numbers = {cell for cell in cells if isinstance(cell, int | float)} if vocabulary.numbered else set()
    if numbers <= set(vocabulary.numbered) and (moved := [n for n in numbers if vocabulary.numbered[n] != n]):
        raise InputError(
            f'{source}: {moved[0]} could be the symbol "{moved[0]}" or an index among the symbols. '
            "Give the symbols as strings."
        )
