"""Which of a table's columns are the features. An index or a date is never taken for one unasked."""

import shlex
from collections.abc import Sequence

import numpy as np

from crosscheck.errors import InputError
from crosscheck.owndata.cells import Vocabulary, as_number, name_key
from crosscheck.owndata.table import SEQUENCE, Table, rows_by_sequence
from crosscheck.report.text import counted

UNNAMED = ("", "unnamed: 0")
INDEX_NAMES = (*UNNAMED, "#", "index", "idx", "id", "row", "step", "date", "datetime", "timestamp", "year")
CLOCK_NAMES = ("t", "time", "i", "n", "no", "frame", "day", "week", "month", "position")
# How many rises in a row mark an index, when they are all of one size and when they are not.
EVEN_RISES = 3
UNEVEN_RISES = 12


def feature_columns(table: Table, wanted: Sequence[str], vocabulary: Vocabulary) -> list[int]:
    if not table.rows:
        raise InputError(f"{table.source}: there is a header, but no data below it.")
    return _named(table, wanted, vocabulary) if wanted else _all_but_sequence(table, vocabulary)


def _named(table: Table, wanted: Sequence[str], vocabulary: Vocabulary) -> list[int]:
    chosen: list[int] = []
    for name in wanted:
        if (index := table.find(name)) is None:
            raise InputError(f"{table.source}: there is no column {name!r}, only {_listed(table.names)}.")
        if index in chosen or index == table.find(SEQUENCE):
            raise InputError(f"--columns: {name!r} is {'named twice' if index in chosen else 'what splits sequences'}.")
        chosen.append(index)
    if len(chosen) != vocabulary.features:
        raise InputError(f"--columns names {counted(len(chosen), 'column')}, but {_wants(vocabulary)}.")
    return chosen


def _all_but_sequence(table: Table, vocabulary: Vocabulary) -> list[int]:
    splitter = table.find(SEQUENCE)
    others = [index for index in range(len(table.names)) if index != splitter]
    if len(others) == vocabulary.features + 1 and _is_row_number(table, others[0]):
        others = others[1:]
    suspects = [index for index in others if _is_index(table, index, by_values=len(others) > 1)]
    if len(others) == vocabulary.features and not suspects:
        return others
    names = [table.names[index] for index in others]
    if len(others) == vocabulary.features:
        raise InputError(
            f"{table.source}: column {table.names[suspects[0]]!r} looks like an index or a date, and without it there "
            f"are too few: {_wants(vocabulary)}. If it is a feature, say so with {_option(names)}"
        )
    message = f"{table.source}: {_wants(vocabulary)}, but the table has {counted(len(others), 'column')}"
    message += f" besides {SEQUENCE}" * (splitter is not None) + f": {_listed(names)}." if names else " of data."
    if len(others) > vocabulary.features:
        likely = [
            table.names[i] for i in others if i not in suspects and any(map(vocabulary.is_value, table.column(i)))
        ]
        message += f" Pick with {_option(likely) if len(likely) == vocabulary.features else '--columns.'}"
        message += f"\nA column that tells sequences apart must be called {SEQUENCE}." * (splitter is None)
    raise InputError(message)


def _is_row_number(table: Table, index: int) -> bool:
    """The nameless first column that pandas and R write."""
    numberings = ([str(first + row) for row in range(len(table.rows))] for first in (0, 1))
    return name_key(table.names[index]) in UNNAMED and table.column(index) in numberings


def _is_index(table: Table, index: int, by_values: bool) -> bool:
    name = name_key(table.names[index])
    if name in INDEX_NAMES or not by_values:
        return name in INDEX_NAMES
    numbers = np.array([as_number(cell) for cell in table.column(index)], dtype=float)
    with np.errstate(invalid="ignore"):
        rises = np.concatenate([np.diff(numbers[rows]) for rows in rows_by_sequence(table)])
    if not len(rises) or not ((rises > 0).all() or (rises == -1).all()):
        return False
    return len(rises) >= (1 if name in CLOCK_NAMES else EVEN_RISES if np.allclose(rises, rises[0]) else UNEVEN_RISES)


def _wants(vocabulary: Vocabulary) -> str:
    wanted = "one column of symbols" if vocabulary.family == "categorical" else counted(vocabulary.features, "feature")
    return f"the model takes {wanted}"


def _listed(names: Sequence[str]) -> str:
    return ", ".join(f"{name!r:.40}" for name in names[:12]) + ", ..." * (len(names) > 12)


def _option(names: Sequence[str]) -> str:
    return "--columns " + shlex.quote(",".join(f'"{name}"' if "," in name or not name else name for name in names))
