"""Arrays and nested lists as sequences. Their shape decides."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from crosscheck.errors import InputError
from crosscheck.user_data import limits
from crosscheck.user_data.cells import Vocabulary
from crosscheck.user_data.table import Reading, Request

PACKED_STEPS = 100_000


def read_array(content: object, request: Request) -> Reading:
    if request.choices or request.inputs:
        option = "--columns" if request.choices else "--inputs"
        raise InputError(f"{request.source} is not a table with named columns, so {option} cannot pick from it.")
    if arrays := _long_arrays(content, request.vocabulary):
        return Reading(request.cut(arrays))
    sequences = _sequences(content, request.source, request.vocabulary)
    _refuse_numbers_that_could_be_labels(sequences, request.source, request.vocabulary)
    return Reading(request.cut(sequences), inputs=content.get("inputs") if isinstance(content, Mapping) else None)


def _long_arrays(content: object, vocabulary: Vocabulary) -> list[np.ndarray]:
    """Sequences that can stay arrays. None where the data is short, or where its shape or its values need a look."""
    is_list = isinstance(content, list | tuple)
    given = content if isinstance(content, list | tuple) else [content]
    if vocabulary.numbered or not all(hasattr(each, "shape") for each in given):
        return []
    arrays = [
        np.ma.filled(each.astype(float), np.nan) if isinstance(each, np.ma.MaskedArray) else np.asarray(each)
        for each in given
    ]
    is_one_value = vocabulary.features == 1
    if not is_list and (arrays[0].ndim == 3 or (is_one_value and len(shape := arrays[0].shape) == 2 and shape[1] > 1)):
        arrays = list(arrays[0]) if arrays[0].ndim == 3 or shape[0] <= shape[1] else []
    are_sequences = all(each.dtype.kind in "iuf" and each.ndim in ((1, 2) if is_one_value else (2,)) for each in arrays)
    return arrays if are_sequences and sum(map(len, arrays)) > max(PACKED_STEPS, len(arrays)) else []


def plain(value: object, source: str, depth: int = 0) -> object:
    """Arrays and tensors as lists, with None for NaN."""
    if hasattr(value, "tolist"):
        limits.check_count(source, math.prod(getattr(value, "shape", ())), limits.ROW_VALUES, "values")
        value = value.tolist()
    if isinstance(value, list | tuple):
        if depth > limits.NESTING:
            raise InputError(f"{source}: nested more than {limits.NESTING} levels deep, which no data is.")
        limits.check_count(source, len(value), limits.ROWS, "steps")
        return [plain(item, source, depth + 1) for item in value]
    return None if isinstance(value, float) and math.isnan(value) else value


def _sequences(content: Any, source: str, vocabulary: Vocabulary) -> list[list[object]]:
    is_declared = isinstance(content, Mapping) and "sequences" in content
    data = plain(content["sequences"] if is_declared else content, source)
    if not isinstance(data, list) or not data:
        raise InputError(f"{source}: expected a sequence or a list of sequences, not {data!r:.60}.")
    rows = [item for item in data if isinstance(item, list)]
    if is_declared or any(isinstance(cell, list) for row in rows for cell in row):
        return data
    widths = {len(row) for row in rows}
    if vocabulary.features > 1 or widths <= {1}:
        return [data]
    could_be_columns = hasattr(content, "shape") or (not vocabulary.family.is_categorical and type(content[0]) is list)
    if could_be_columns and len(widths) == 1 and len(rows) > (width := widths.pop()):
        raise InputError(
            f"{source} has {len(rows)} rows of {width} values, and the model takes one value a step. If each row is "
            f'a sequence, give the shape ({len(rows)}, {width}, 1), or {{"sequences": [...]}}. If not, pick one column.'
        )
    return data


def _refuse_numbers_that_could_be_labels(sequences: Sequence[object], source: str, vocabulary: Vocabulary) -> None:
    steps = (step for sequence in sequences if isinstance(sequence, list) for step in sequence)
    cells = (pair for step in steps for pair in enumerate(step if isinstance(step, list) else [step]))
    found = {pair for pair in cells if isinstance(pair[1], int | float)} if vocabulary.numbered else set()
    for feature in {feature for feature, _ in found}:
        labels, numbers = vocabulary.column(feature).numbered, {number for own, number in found if own == feature}
        if numbers <= set(labels) and (moved := [number for number in numbers if labels[number] != number]):
            raise InputError(
                f'{source}: {moved[0]} could be the symbol "{moved[0]}" or an index among the symbols. '
                "Give the symbols as strings."
            )
