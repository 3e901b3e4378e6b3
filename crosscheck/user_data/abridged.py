"""Tables for data that may be too long to read cell by cell. Each distinct value, or the first rows, stand for it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from crosscheck.errors import InputError
from crosscheck.user_data import limits
from crosscheck.user_data.cells import cell_text
from crosscheck.user_data.table import Request, Table

HEAD = 5_000  # rows


def spelt_table(texts: Sequence[tuple[str, str]], request: Request, letters: Mapping[str, str] | None = None) -> Table:
    """Sequences that are written out, such as ACGT or walk shop walk. Each text comes with its place.

    `letters` gives the label that a letter stands for, where that differs."""
    firsts: dict[str, tuple[int, str]] = {}
    order, steps, letters = [], 0, letters or {}
    for place, text in texts:
        if not (values := request.vocabulary.split(text)):
            raise InputError(f"{request.source}, {place}is empty.")
        request.check_steps(steps := steps + len(values))
        codes, distinct = pd.factorize(np.fromiter(values, object, len(values)))
        for value, position in zip(distinct, np.unique(codes, return_index=True)[1], strict=True):
            firsts.setdefault(value, (len(firsts), f"{place}position {position + 1}"))
        request.check_rows(len(firsts))
        order.append(np.array([firsts[value][0] for value in distinct], dtype=np.int32)[codes])
    rows, places = [[letters.get(value, value)] for value in firsts], [place for _, place in firsts.values()]
    return Table(request.source, ["symbol"], rows, places, order=order)


def with_body(head: Table, body: pd.DataFrame, request: Request, place: str = "row", first: int = 0) -> Table:
    """`head` holds the first rows of `body`, whose own first is that `place` with the number `first`.

    Another column might give the order of the rows or part them into sequences, so there must be none.
    """
    request.check_steps(len(body))
    vocabulary = request.vocabulary
    if body.shape[1] == request.width and isinstance(body.index, pd.RangeIndex) and body.index.step > 0:
        if not vocabulary.labels and all(dtype.kind in "iuf" for dtype in body.dtypes):
            return replace(head, numbers=body.to_numpy(float, na_value=np.nan))
        codes, distinct = pd.factorize(body.iloc[:, 0], use_na_sentinel=False)
        if request.width == 1 and len(distinct) <= limits.ROWS:
            rows = [["" if pd.isna(value) else cell_text(value)] for value in distinct]
            places = [f"{place} {first + row}" for row in np.unique(codes, return_index=True)[1]]
            return replace(head, names=head.names[-1:], rows=rows, places=places, row_labels=0, order=[codes])
    request.check_rows(len(body))
    return head
