"""Which rows of a text file or a sheet are a title, the header and the data."""

import re
from statistics import mode
from typing import NamedTuple, TypeVar

from crosscheck.errors import InputError
from crosscheck.user_data.cells import are_row_labels, name_key
from crosscheck.user_data.table import SEQUENCE, TITLE_ROWS, Request, Table

# Above a column these are likely to be names, even where the model has a symbol that is spelt alike.
USUAL_NAMES = ("word", "words", "token", "symbol", "label", "tag", "value", "obs", "observation", "text")

T = TypeVar("T")


class Row(NamedTuple):
    place: str
    cells: list[str]
    text: str = ""
    is_comment: bool = False  # as numpy.savetxt writes its header and footer

    @property
    def width(self) -> int:
        """Without the empty cells at its end."""
        return next((index + 1 for index in reversed(range(len(self.cells))) if self.cells[index]), 0)

    @property
    def is_empty(self) -> bool:
        """A line of just "" is how pandas writes a gap in a single column."""
        return not any(self.cells) and self.text != '""'


def lower_third(rows: list[T]) -> list[T]:
    """A sample of a table, away from its titles and its last line."""
    return rows[-2:] if len(rows) < 5 else rows[-max(3, len(rows) // 3) : -1][:100]


def table_of_rows(rows: list[Row], request: Request, doubtful_mark: str = ",") -> Table:
    if not (filled := lower_third([row for row in rows if not row.is_empty and not row.is_comment])[::-1]):
        raise InputError(f"{request.source} is empty.")
    while rows[-1].is_empty or rows[-1].is_comment:
        rows.pop()
    width, length = mode(row.width for row in filled), mode(len(row.cells) for row in filled)
    top = [_as_names(row, length) if row.is_comment else row for row in rows[:TITLE_ROWS]]
    if (index := _header_index(top, width, length, request)) is None:
        names, body, has_row_names = [""] * length, _below_titles(rows, length, request), False
    else:
        names, body = top[index].cells[: top[index].width], rows[index + 1 :]
        has_row_names = _has_row_names(top[index], body)
        names = ["row name", *names] if has_row_names else names
    for row in body:
        _check_row(row, names, request)
    body = [row for row in body if not row.is_empty]
    # A column with neither a name nor a value is only a spacer.
    kept = [index for index, name in enumerate(names) if name or any(row.cells[index] for row in body)]
    names = [names[index] for index in kept] if any(names) else [f"V{n + 1}" for n in range(len(kept))]
    cells = [[row.cells[index] for index in kept] for row in body]
    return Table(request.source, names, cells, [row.place for row in body], int(has_row_names), doubtful_mark)


def _as_names(comment: Row, length: int) -> Row:
    """The header of numpy.savetxt is free text, which need not have the data's separator."""
    cells = [comment.cells[0].lstrip("# "), *comment.cells[1:]]
    return comment._replace(
        cells=cells if cells[0] and len(cells) == length else re.findall(r"[^#\s,;]+", comment.text)
    )


def _header_index(rows: list[Row], width: int, length: int, request: Request) -> int | None:
    """What stands above the header is a title. No row that could be data is ever taken for either."""
    is_value, wanted = request.vocabulary.is_value, set(map(name_key, request.named))
    worded: list[int] = []
    for index, row in enumerate(rows):
        is_named = (wanted or {SEQUENCE}) <= set(map(name_key, row.cells)) and (wanted or row.width > 1)
        is_from_pandas = length > 1 and row.cells == ["", *_numbering(length - 1)]
        if (is_named and (row.width == length or not row.is_comment) and row.width <= length) or is_from_pandas:
            return index
        is_data = row.width and not row.is_comment and is_value(next(filter(None, row.cells)))
        if is_data and (row.width >= width or any(rows[above].width >= width for above in worded)):
            break
        if row.width and not any(map(is_value, row.cells)):
            worded.append(index)
    fitting = [index for index in worded if width <= rows[index].width <= length]
    # A header of another width is R's, or the first row below it will be refused.
    misfits = [i for i in worded[-1:] if rows[i].width > 1 or _has_row_names(rows[i], rows[i + 1 :])]
    if not (fitting := [i for i in fitting or misfits if not rows[i].is_comment] or fitting[-1:]):
        return None
    header = rows[next((i for i in reversed(fitting) if i and not rows[i - 1].width), fitting[0])]
    is_usual = header.is_comment or name_key(header.cells[0]) in ("x", *USUAL_NAMES)
    if not is_usual and all(map(request.vocabulary.resembles_value, header.cells[: header.width])):
        raise InputError(
            f"{request.source}, {header.place}: {', '.join(header.cells)!r:.60} could be the header or a mistyped "
            "value. Mend it or, if it is the header, name its columns with --columns."
        )
    return next(index for index in fitting if rows[index].cells == header.cells)


def _below_titles(rows: list[Row], length: int, request: Request) -> list[Row]:
    """The data of a table that seems to have no header."""

    def is_title(row: Row) -> bool:
        is_words = len(row.cells) != length and not any(map(request.vocabulary.is_value, row.cells))
        return row.is_empty or row.is_comment or is_words

    first, *others = rows[next((index for index, row in enumerate(rows) if not is_title(row)), -1) :]
    # pandas calls nameless columns 0, 1, 2; people use years and wavelengths; and `word` is also a word.
    is_whole = [all(map(str.isdigit, row.cells)) for row in (first, *others)]
    stands_out = is_whole[0] and length > 1 and len(others) > 1 and not any(is_whole[1:])
    is_doubtful = stands_out or first.cells == _numbering(length) or name_key(first.cells[-1]) in USUAL_NAMES
    if is_doubtful and not request.named:
        raise InputError(
            f"{request.source}, {first.place}: {', '.join(first.cells)!r:.60} could be the header, or data with no "
            "header. Name the columns with --columns: as this row does if it is the header, or else V1,V2 and so on."
        )
    return [first, *others]


def _numbering(count: int, first: int = 0) -> list[str]:
    return [str(first + number) for number in range(count)]


def _has_row_names(header: Row, body: list[Row]) -> bool:
    """R's write.table gives the column of row names no header cell. The halves of 1,5 or 1 500 are no such thing."""
    body = [row for row in body if not row.is_empty]
    if not body or any(len(row.cells) != len(header.cells) + 1 for row in body) or not any(r.cells[-1] for r in body):
        return False
    labels = [row.cells[0] for row in body]
    if all(row.text.startswith('"') for row in body):
        return are_row_labels(labels)
    is_one_number = all(re.fullmatch(r"\d+(,.*| \d{3}([.,]\d+)?)", row.text) for row in body)
    return labels in (_numbering(len(body)), _numbering(len(body), 1)) and not is_one_number


def _check_row(row: Row, names: list[str], request: Request) -> None:
    place, width = f"{request.source}, {row.place}", len(names)
    if row.is_comment or (row.is_empty and width == 1):
        raise InputError(
            f"{place} is {'a comment' if row.is_comment else 'blank'}. That could be a missing value, the end of a "
            f'sequence or nothing. Write "" or NA for a missing value, add a {SEQUENCE} column, or delete the line.'
        )
    if row.is_empty and len(row.cells) > 1 and width == request.width:
        raise InputError(
            f"{place} has only empty cells. That could be a missing step, the end of a sequence or nothing. "
            f"Write NA for a missing value, add a {SEQUENCE} column, or delete the line."
        )
    if not row.is_empty and (row.width > width or len(row.cells) < width):
        hint = " With decimal commas, put semicolons between the cells." if row.width > width else ""
        others = "the header has" if any(names) else "most rows have"
        raise InputError(f"{place}: {others} {width} cells, and this row {len(row.cells)}: {row.text!r:.60}.{hint}")
