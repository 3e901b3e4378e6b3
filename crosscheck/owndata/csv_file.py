"""A CSV file, as people and spreadsheets save it."""

import contextlib
import csv
import io
import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import charset_normalizer

from crosscheck.errors import InputError
from crosscheck.owndata import limits
from crosscheck.owndata.cells import Vocabulary, as_number, cleaned, name_key
from crosscheck.owndata.table import SEQUENCE, TITLE_ROWS, Table

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
SEPARATORS = ["\t", ";", ","]  # the comma last, as it may be a decimal mark


class Row(NamedTuple):
    line: int
    cells: list[str]
    is_quoted: bool

    @property
    def width(self) -> int:
        """Without the empty cells at its end."""
        return next((index + 1 for index in reversed(range(len(self.cells))) if self.cells[index]), 0)

    @property
    def is_empty(self) -> bool:
        """A line of just "" is how pandas writes a gap in a single column."""
        return not any(self.cells) and not (self.is_quoted and len(self.cells) == 1)


def read_csv(path: Path, wanted: Sequence[str], vocabulary: Vocabulary) -> Table:
    lines = _lines(path)
    # Counted before parsing, so that a refusal is quick.
    filled = sum(bool(line.strip(" \n\t;,")) for line in lines)
    limits.check_work(path, vocabulary.states, filled - 1, vocabulary.features)
    separator = _separator(lines)
    rows = _rows(path, lines, separator)
    if separator == "," and vocabulary.features == 1 and _is_one_column_of_decimal_commas(rows):
        rows = _rows(path, lines, separator := ";")
    while rows and rows[-1].is_empty:
        rows.pop()
    if not any(row.width for row in rows):
        raise InputError(f"{path} is empty.")
    header, *body = rows[_header_index(path, rows, wanted, vocabulary) :]
    width = header.width
    for row in body:
        _check_row(path, row, width, vocabulary.features)
    body = [row for row in body if not row.is_empty]
    # A column with neither a name nor a value is only a spacer.
    kept = [index for index in range(width) if header.cells[index] or any(row.cells[index] for row in body)]
    return Table(
        str(path),
        [header.cells[index] for index in kept],
        [[row.cells[index] for index in kept] for row in body],
        [f"line {row.line}" for row in body],
        doubtful_mark="." if separator == ";" else ",",
    )


def _lines(path: Path) -> list[str]:
    limits.check_file(path)
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    limits.check_count(path, max(content.count(b"\n"), content.count(b"\r")), 2 * limits.STEPS, "lines")
    readings = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS, threshold=math.inf)
    if not readings:
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    # Not best(), which ranks by likeness to prose, and so takes some tables in UTF-8 for Windows-1252.
    text = min(readings, key=lambda reading: ENCODINGS.index(reading.encoding))
    return io.StringIO(str(text), newline=None).readlines()


def _separator(lines: list[str]) -> str:
    """From lines in the middle, away from titles and totals. Every row is checked against the header afterwards."""
    filled = [line[:4000] for line in lines if line.strip()]
    middle = filled[len(filled) // 2 :][:10]
    sniffer = csv.Sniffer()
    sniffer.preferred = SEPARATORS
    for sample in (middle, middle[:1]):
        with contextlib.suppress(csv.Error):
            return sniffer.sniff("".join(sample), "".join(SEPARATORS)).delimiter
    return ","


def _rows(path: Path, lines: list[str], separator: str) -> list[Row]:
    reader = csv.reader((line.rstrip(" \n") + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    rows, line = [], 1
    try:
        for cells in reader:
            if reader.line_num > line and sum(each.count('"') for each in lines[line - 1 : reader.line_num]) % 2:
                raise csv.Error("a quotation mark is never closed")
            rows.append(Row(line, [cleaned(cell) for cell in cells], '"' in lines[line - 1]))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}.") from None
    return rows


def _is_one_column_of_decimal_commas(rows: list[Row]) -> bool:
    """A single name above lines such as 1,5."""
    is_number = [not row.is_quoted and as_number(",".join(row.cells)) is not None for row in rows]
    above = [row for row in rows[: is_number.index(True)] if row.width] if any(is_number) else []
    has_commas = any(number and row.width == 2 for number, row in zip(is_number, rows, strict=True))
    return has_commas and bool(above) and len(above[-1].cells) == 1


def _header_index(path: Path, rows: list[Row], wanted: Sequence[str], vocabulary: Vocabulary) -> int:
    """What stands above the header is a title. No row that could be data is ever taken for either."""
    width = Counter(row.width for row in reversed(rows) if row.width).most_common(1)[0][0]
    names = {name_key(name) for name in wanted} or {SEQUENCE}
    worded: list[int] = []
    for index, row in enumerate(rows[:TITLE_ROWS]):
        if names <= set(map(name_key, row.cells)) and (wanted or row.width > 1):
            return index
        is_data = row.width and vocabulary.is_value(next(filter(None, row.cells)))
        if is_data and (row.width >= width or any(rows[above].width >= width for above in worded)):
            break
        if row.width and not any(map(vocabulary.is_value, row.cells)):
            worded.append(index)
    # A header that is too narrow is still the best guess: the first row below it will be refused.
    candidates = [i for i in worded if rows[i].width >= width] or [i for i in worded[-1:] if rows[i].width > 1]
    if not candidates:
        first = next(row for row in rows if row.width >= width)
        raise InputError(
            f"{path}, line {first.line}: {', '.join(first.cells)!r:.60} looks like data, and there is no header above "
            "it with a name for each column. Add one or, if this line is the header, name its columns with --columns."
        )
    after_gap = [index for index in candidates if index and not rows[index - 1].width]
    return after_gap[-1] if after_gap else candidates[0]


def _check_row(path: Path, row: Row, width: int, features: int) -> None:
    place = f"{path}, line {row.line}"
    if row.is_empty and width == 1:
        raise InputError(
            f"{place} is blank. In a file of one column that could be a missing value, the end of a sequence or "
            f'nothing. Write "" for a missing value, add a {SEQUENCE} column, or delete the line.'
        )
    if row.is_empty and len(row.cells) > 1 and width == features:
        raise InputError(
            f"{place} has only empty cells. That could be a missing step, the end of a sequence or nothing. "
            f"Write NA for a missing value, add a {SEQUENCE} column, or delete the line."
        )
    if not row.is_empty and (row.width > width or len(row.cells) < width):
        hint = " With decimal commas, put semicolons between the cells." * (row.width > width)
        raise InputError(f"{place}: the header has {width} cells, and this row {max(row.width, len(row.cells))}.{hint}")
