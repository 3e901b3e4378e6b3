"""A table with named columns, from a CSV file or a data frame, as sequences."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from crosscheck.errors import InputError
from crosscheck.owndata.cells import NUMBER, Vocabulary, name_key
from crosscheck.owndata.limits import check_work

SEQUENCE = "sequence"
TITLE_ROWS = 40
GROUPED = re.compile(r"[-+\N{MINUS SIGN}]?[1-9][0-9]{0,2}[.,][0-9]{3}")
TOTALS = ("total", "totals", "grand total", "sum", "mean", "average")


class Reading(NamedTuple):
    """Sequences, how they were read, and the place of each step in its table, if there was one."""

    sequences: list[list[Any]]
    remarks: Sequence[str] = ()
    places: Sequence[Sequence[str]] = ()


@dataclass(frozen=True)
class Table:
    """Every cell is cleaned text, and every row as long as `names`."""

    source: str
    names: list[str]
    rows: list[list[str]]
    places: list[str]  # of each row, such as "line 7"
    doubtful_mark: str = ""  # the decimal mark that, in such a file, could as well stand between thousands

    def column(self, index: int) -> list[str]:
        return [row[index] for row in self.rows]

    def find(self, name: str) -> int | None:
        found = [index for index, own in enumerate(self.names) if own == name]
        found = found or [index for index, own in enumerate(self.names) if name_key(own) == name_key(name)]
        if len(found) > 1:
            raise InputError(f"{self.source}: {len(found)} columns are called {name!r}. Rename one.")
        return found[0] if found else None

    def fault(self, row: int, message: str) -> InputError:
        return InputError(f"{self.source}, {self.places[row]}: {message}")


def read_table(table: Table, features: Sequence[int], vocabulary: Vocabulary) -> Reading:
    check_work(table.source, vocabulary.states, len(table.rows), len(features))
    if vocabulary.has_lookalikes:
        raise InputError(f"{table.source}: two of the model's symbols differ only in spaces. Give the data as JSON.")
    _refuse_totals(table, features)
    columns = [_values(table, index, vocabulary) for index in features]
    if not vocabulary.labels:
        _refuse_doubtful_marks(table, features)
    steps = columns[0] if vocabulary.family == "categorical" else [list(step) for step in zip(*columns, strict=True)]
    groups = rows_by_sequence(table)
    remarks = [f"from column{'s' * (len(features) > 1)} {', '.join(repr(table.names[i]) for i in features)}"]
    if any(rows[-1] - rows[0] >= len(rows) for rows in groups):
        remarks.append("with the scattered rows of each sequence put together in their order")
    return Reading(
        [[steps[row] for row in rows] for rows in groups],
        remarks,
        [[table.places[row] for row in rows] for rows in groups],
    )


def rows_by_sequence(table: Table) -> list[list[int]]:
    if (index := table.find(SEQUENCE)) is None:
        return [list(range(len(table.rows)))]
    groups: dict[str, list[int]] = {}
    for row, label in enumerate(table.column(index)):
        if not label:
            raise table.fault(row, f"the {SEQUENCE} cell is empty. Every row must say which sequence it belongs to.")
        groups.setdefault(label, []).append(row)
    _refuse_mistyped_labels(table, groups)
    return list(groups.values())


def _refuse_mistyped_labels(table: Table, groups: dict[str, list[int]]) -> None:
    """A slip in one row's label would split off a sequence of one step."""
    seen: dict[str, str] = {}
    for label in sorted(groups, key=lambda label: -len(groups[label])):
        alike = seen.setdefault(name_key(unicodedata.normalize("NFKC", label)).rstrip("."), label)
        if alike != label and len(groups[label]) == 1:
            raise table.fault(groups[label][0], f"is sequence {label!r:.60} the same as {alike!r:.60}? Rename one.")


def _values(table: Table, index: int, vocabulary: Vocabulary) -> list[Any]:
    cells, values = table.column(index), {}
    for cell in dict.fromkeys(cells):
        try:
            values[cell] = vocabulary.read(cell)
        except ValueError as error:
            row = cells.index(cell)
            may_be_header = row < TITLE_ROWS and not any(map(vocabulary.is_value, table.rows[row]))
            hint = " If this row is the header, name its columns with --columns." * may_be_header
            raise table.fault(row, f"{cell!r:.60} in column {table.names[index]!r} {error}.{hint}") from None
    if all(value is None for value in values.values()):
        raise InputError(f"{table.source}: column {table.names[index]!r} has no values.")
    if not vocabulary.numbered and any(map(vocabulary.is_label, values)):
        for cell in (cell for cell in values if cell and not vocabulary.is_label(cell)):
            raise table.fault(cells.index(cell), f"{cell!r:.60} is a number, but other rows give symbols by label.")
    return [values[cell] for cell in cells]


def _refuse_totals(table: Table, features: Sequence[int]) -> None:
    for index, cell in enumerate(table.rows[-1]):
        if index not in features and name_key(cell).rstrip(":") in TOTALS and table.column(index).count(cell) == 1:
            raise table.fault(-1, f"{cell!r} looks like a row of totals, not like a step. Delete the row.")


def _refuse_doubtful_marks(table: Table, features: Sequence[int]) -> None:
    """One table has one decimal mark, and it must not be a thousands separator in disguise."""
    marked = {
        mark: [(n, row[i]) for n, row in enumerate(table.rows) for i in features if mark in row[i]] for mark in ".,"
    }
    advice = "Save the file with commas between cells, decimal points and no thousands separators."
    if marked["."] and marked[","]:
        (first, one), (second, other) = sorted(cells[0] for cells in marked.values())
        raise table.fault(second, f"{other!r} has another decimal mark than {one!r} on {table.places[first]}. {advice}")
    doubtful = marked.get(table.doubtful_mark)
    if doubtful and all(GROUPED.fullmatch(cell) for _, cell in doubtful if NUMBER.fullmatch(cell)):
        row, cell = doubtful[0]
        whole, fraction = cell.replace(table.doubtful_mark, ""), cell.replace(",", ".")
        raise table.fault(row, f"{cell!r} could be {fraction} or {whole}, and no other cell tells which. {advice}")
