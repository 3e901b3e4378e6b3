"""The values in a table's feature columns."""

import re
from collections.abc import Sequence

import numpy as np

from crosscheck.errors import InputError
from crosscheck.spec.family import COUNTS
from crosscheck.spec.tables import Floats
from crosscheck.user_data.cells import MISSING, TRUTH, Vocabulary, as_number, name_key
from crosscheck.user_data.table import Table

GROUPED = re.compile(r"[-+\N{MINUS SIGN}]?[1-9][0-9]{0,2}[.,][0-9]{3}")
TOTALS = ("total", "totals", "grand total", "sum", "mean", "average")


def read_steps(
    table: Table, features: Sequence[int], inputs: Sequence[int], vocabulary: Vocabulary
) -> Sequence[object]:
    """One step for each row."""
    by_index = {index: vocabulary.column(feature) for feature, index in enumerate(features)}
    if any(each.has_lookalikes for each in by_index.values()):
        raise InputError(f"{table.source}: two of the model's symbols differ only in spaces. Give the data as JSON.")
    _refuse_totals(table, features)
    columns = [_values(table, index, each) for index, each in by_index.items()]
    numeric = {index: each for index, each in by_index.items() if not each.labels}
    are_counts = bool(numeric) and not inputs and all(map(_holds_large_counts, numeric.values()))
    _refuse_doubtful_marks(table, [*numeric, *inputs], are_counts)
    return columns[0] if vocabulary.symbols else [list(step) for step in zip(*columns, strict=True)]


def read_inputs(table: Table, inputs: Sequence[int]) -> Floats:
    """A row for each of the table's. True and false are 1 and 0."""

    def number(row: int, index: int) -> float:
        cell = table.rows[row][index]
        if (found := TRUTH.get(cell.lower(), as_number(cell))) is not None:
            return found
        fault = (
            "is missing. Fill it in" if cell.lower() in MISSING else "is not a number. Code it as one, such as 0 or 1"
        )
        raise table.fault(row, f"the input {cell!r:.60} in column {table.names[index]!r} {fault}.")

    return np.array([[number(row, index) for index in inputs] for row in range(len(table.rows))], dtype=float)


def _holds_large_counts(vocabulary: Vocabulary) -> bool:
    return (vocabulary.family.support is COUNTS and vocabulary.family.has_axis("features")) or vocabulary.symbols > 1000


def _values(table: Table, index: int, vocabulary: Vocabulary) -> list[float | None]:
    cells, values = table.column(index), {}
    for cell in dict.fromkeys(cells):
        try:
            values[cell] = vocabulary.read(cell)
        except ValueError as error:
            row = cells.index(cell)
            may_be_header = not any(vocabulary.is_value(each) for above in table.rows[: row + 1] for each in above)
            hint = " If this row is the header, name its columns with --columns." if may_be_header else ""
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


def _refuse_doubtful_marks(table: Table, features: Sequence[int], are_counts: bool) -> None:
    """One table has one decimal mark, and it must not be a thousands separator in disguise."""
    points, commas = ([(n, row[i]) for n, row in enumerate(table.rows) for i in features if m in row[i]] for m in ".,")
    advice = "Save the file with commas between cells, decimal points and no thousands separators."
    if points and commas:
        (first, one), (second, other) = sorted([points[0], commas[0]])
        raise table.fault(second, f"{other!r} has another decimal mark than {one!r} on {table.places[first]}. {advice}")
    marked, mark = points or commas, "." if points else ","
    if not marked or not all(GROUPED.fullmatch(cell) for _, cell in marked):
        return
    # A program that writes 1.120 with its last zero would write 870 as 870.000.
    is_padded = any(cell.endswith("0") for _, cell in marked)
    is_uneven = any(any(map(str.isdigit, cells)) and mark in "".join(cells) for cells in map(table.column, features))
    if mark == table.doubtful_mark or are_counts or (is_padded and is_uneven):
        row, cell = marked[0]
        whole, fraction = cell.replace(mark, ""), cell.replace(",", ".")
        raise table.fault(row, f"{cell!r} could be {fraction} or {whole}, and no other cell tells which. {advice}")
