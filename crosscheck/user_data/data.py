"""The user's data, from a file or from memory, as sequences."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from crosscheck.errors import InputError
from crosscheck.user_data.abridged import spelt_table
from crosscheck.user_data.arrays import PACKED_STEPS, read_array
from crosscheck.user_data.columns import feature_columns, input_columns
from crosscheck.user_data.formats import is_file, read_file, read_text
from crosscheck.user_data.frames import frames_in, table_of_frame
from crosscheck.user_data.grouping import group_rows, refuse_unused_ids
from crosscheck.user_data.order import newest_first, unread_dates
from crosscheck.user_data.table import TIME, Reading, Request, Table, listed
from crosscheck.user_data.values import read_inputs, read_steps


def read_data(given: object, request: Request) -> Reading:
    content = read_file(Path(str(given)), request) if is_file(given) else given
    if isinstance(content, str):
        content = _read_string(content, request)
    if not (isinstance(content, Mapping) and {"sequences", "inputs"} <= set(content)):
        request.require_inputs()
    if not (tables := _tables(content, request)):
        return read_array(content, request)
    stored = content.get("inputs") if isinstance(content, Mapping) and "sequences" in content else None
    if len(tables) > 1:
        request.cut([list[int]() for _ in tables])  # which refuses lengths=
    parts = [_read_table(table, request) for table in tables]
    if any(part.remarks[0] != parts[0].remarks[0] for part in parts):
        raise InputError(f"{request.source}: the tables differ in their columns. Name the features with columns=.")
    return Reading(
        [sequence for part in parts for sequence in part.sequences],
        list(dict.fromkeys(remark for part in parts for remark in part.remarks)),
        [places for part in parts for places in part.places] if all(part.places for part in parts) else (),
        parts[0].columns,
        [table for part in parts for table in part.inputs or ()] or stored,
        any(part.is_reordered for part in parts),
    )


def _read_string(text: str, request: Request) -> object:
    if request.vocabulary.spells(text) and "\n" not in text.strip():
        return spelt_table([("", text.removesuffix("\n"))], request)
    if "\n" in text.strip() or text.lstrip().startswith(("[", "{")):
        return read_text(text, request)
    raise InputError(f"{text!r:.60}: no such file, and not a sequence of the model's symbols either.")


def _tables(content: object, request: Request) -> list[Table]:
    """None if the data is an array."""
    if isinstance(content, Table):
        return [content]
    texts = content.get("sequences") if isinstance(content, Mapping) else content
    if isinstance(texts, list | tuple) and texts and all(isinstance(text, str) for text in texts):
        is_spelt = request.vocabulary.spells(texts[0]) and not all(map(request.vocabulary.is_value, texts))
        return [spelt_table([(f"sequence {n}, ", text) for n, text in enumerate(texts)], request)] if is_spelt else []
    frames = frames_in(content, request)
    return [table_of_frame(frame, request, f"table {n}, " if frames[1:] else "") for n, frame in enumerate(frames)]


def _read_table(table: Table, request: Request) -> Reading:
    if not table.rows:
        raise InputError(f"{table.source}: there is a header, but no data below it: {listed(table.names)}.")
    request.check_rows(len(table.rows))
    is_abridged = table.numbers is not None or table.order is not None
    groups = group_rows(table, replace(request, lengths=None) if is_abridged else request)
    inputs = input_columns(table, request)
    features = feature_columns(table, groups, inputs, request)
    steps, beside = read_steps(table, features, inputs, request.vocabulary), read_inputs(table, inputs)
    unused = [index for index in range(len(table.names)) if index not in (*features, *groups.columns)]
    refuse_unused_ids(table, groups, [index for index in unused if index not in inputs], request)
    columns = [table.names[index] for index in features]
    remarks = [f"from column{'s' if features[1:] else ''} {', '.join(map(repr, columns))}"]
    remarks += [f"with input{'s' if inputs[1:] else ''} {listed([table.names[i] for i in inputs])}"] if inputs else []
    if (numbers := table.numbers) is not None:
        values, beside = (numbers[:, [index - table.row_labels for index in each]] for each in (features, inputs))
        return Reading(request.cut([values]), remarks, (), columns, request.cut([beside]) if inputs else None)
    if table.order is not None:
        order, firsts = request.cut(table.order), np.array(table.places, dtype=object)
        distinct = np.array(steps, dtype=float)
        is_packed = request.vocabulary.symbols and sum(map(len, order)) > PACKED_STEPS
        sequences = [distinct[rows] if is_packed else [steps[row] for row in rows] for rows in order]
        return Reading(sequences, remarks, [firsts[rows] for rows in order], columns)
    if any(rows[-1] - rows[0] >= len(rows) for rows in groups.rows):
        remarks.append("with the scattered rows of each sequence put together in their order")
    ordered = groups.rows
    if (clock := newest_first(table, ordered, unused, request)) is not None:
        ordered = [rows[::-1] for rows in ordered]
        remarks.append(f"from the last row to the first, as {table.names[clock]!r} has the newest first")
    elif request.role(TIME) is None and (unread := unread_dates(table, unused)):
        remarks.append(f"in the order of the rows, as the dates in {listed(unread)} could not be read")
    places = [[table.places[row] for row in rows] for rows in ordered]
    sequences, tables = [[steps[row] for row in rows] for rows in ordered], [beside[rows] for rows in ordered]
    is_reordered = bool((np.diff(np.concatenate(ordered)) < 0).any())
    return Reading(sequences, remarks, places, columns, tables if inputs else None, is_reordered)
