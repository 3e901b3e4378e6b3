"""Which of a table's columns are the features. An index, an ID or a date is never taken for one unasked."""

import shlex
from collections.abc import Sequence

import numpy as np

from crosscheck.errors import InputError
from crosscheck.user_data.cells import Vocabulary, are_row_labels, as_number, name_key
from crosscheck.user_data.grouping import Groups, is_id
from crosscheck.user_data.order import CALENDAR_NAMES, COUNTER_NAMES, CYCLE_NAMES
from crosscheck.user_data.table import SEQUENCE, TIME, Request, Table, listed

UNNAMED = ("", "unnamed: 0")
INDEX_NAMES = (*UNNAMED, *CALENDAR_NAMES, "index", "idx", "id", "row", "step")
CLOCK_NAMES = (*COUNTER_NAMES, *CYCLE_NAMES, "i", "n", "no")
# How many rises in a row mark an index, when they are all of one size and when they are not.
EVEN_RISES = 3
UNEVEN_RISES = 12


def input_columns(table: Table, request: Request) -> list[int]:
    chosen = list(map(table.find, request.inputs))
    if len(set(chosen)) < len(chosen):
        raise InputError(f"--inputs names a column twice: {listed(request.inputs)}.")
    return chosen


def feature_columns(table: Table, groups: Groups, inputs: Sequence[int], request: Request) -> list[int]:
    if not request.columns:
        return _all_others(table, groups, inputs, request)
    chosen: list[int] = []
    for name in request.columns:
        if (index := table.find(name)) in chosen or index in groups.columns:
            raise InputError(f"--columns: {name!r} is {'named twice' if index in chosen else 'what splits sequences'}.")
        if index in inputs:
            raise InputError(f"{name!r} is named as a feature and as an input. For its earlier values, use lags.")
        chosen.append(index)
    if len(chosen) != request.vocabulary.features:
        raise InputError(f"--columns names {_counted(len(chosen), 'column')}, but {_wants(request.vocabulary)}.")
    return chosen


def _all_others(table: Table, groups: Groups, inputs: Sequence[int], request: Request) -> list[int]:
    vocabulary, taken = request.vocabulary, [*groups.columns, *inputs, *map(table.find, request.role(TIME) or ())]
    others = [index for index in range(table.row_labels, len(table.names)) if index not in taken]
    is_nameless = len(others) == vocabulary.features + 1 and name_key(table.names[others[0]]) in UNNAMED
    if is_nameless and are_row_labels(table.column(others[0])):  # as pandas and R write them
        others = others[1:]
    suspects = [
        index
        for index in others
        if name_key(table.names[index]) in INDEX_NAMES
        or (len(others) > 1 and (_counts_up(table, index, groups) or is_id(table, index, vocabulary)))
    ]
    if len(others) == vocabulary.features and not suspects:
        return others
    names = [table.names[index] for index in others]
    if len(others) == vocabulary.features:
        raise InputError(
            f"{table.source}: column {table.names[suspects[0]]!r} looks like an index or a date, or like an ID, and "
            f"without it there are too few: {_wants(vocabulary)}. If it is a feature, say so with {_option(names)}"
        )
    message = f"{table.source}: {_wants(vocabulary)}, but the table has {_counted(len(others), 'column')}"
    message += f" besides {', '.join(table.names[index] for index in taken)}" if taken else ""
    message += f": {listed(names)}." if names else "."
    if len(others) > vocabulary.features:
        likely = [
            table.names[i] for i in others if i not in suspects and any(map(vocabulary.is_value, table.column(i)))
        ]
        if names[0] == "V1":  # no header shows that the rows were split in the right places
            message += " Pick with --columns.\nIf that splits a number, use decimal points and no thousands separators."
        else:
            message += f" Pick with {_option(likely) if len(likely) == vocabulary.features else '--columns.'}"
        message += "" if groups.columns else f"\nIf a column tells sequences apart, add --columns {SEQUENCE}=NAME."
    raise InputError(message)


def _counts_up(table: Table, index: int, groups: Groups) -> bool:
    numbers = np.array([as_number(cell) for cell in table.column(index)], dtype=float)
    with np.errstate(invalid="ignore"):
        rises = np.concatenate([np.diff(numbers[rows]) for rows in groups.rows])
    if not len(rises) or not ((rises > 0).all() or (rises == -1).all()):
        return False
    is_clock = name_key(table.names[index]) in CLOCK_NAMES
    return len(rises) >= (1 if is_clock else EVEN_RISES if np.allclose(rises, rises[0]) else UNEVEN_RISES)


def _wants(vocabulary: Vocabulary) -> str:
    return (
        f"the model takes {'one column of symbols' if vocabulary.symbols else _counted(vocabulary.features, 'feature')}"
    )


def _option(names: Sequence[str]) -> str:
    return "--columns " + shlex.quote(",".join(f'"{name}"' if "," in name or not name else name for name in names))


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
