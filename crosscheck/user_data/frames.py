"""Data frames, and the JSON that pandas writes for them, as tables."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from crosscheck.errors import InputError
from crosscheck.user_data import limits
from crosscheck.user_data.abridged import HEAD, with_body
from crosscheck.user_data.arrays import plain
from crosscheck.user_data.cells import cell_text
from crosscheck.user_data.table import Request, Table

ROW_KEY = re.compile(r"[-(\[]?\d[\d\W_TZ]*")  # a row's number or its date


def frames_in(content: Any, request: Request) -> list[Any]:
    """None if the data is of another kind."""
    if isinstance(content, pd.DataFrame | pd.Series):
        return [content]
    if isinstance(content, np.ndarray) and content.dtype.names:
        request.check_rows(content.size)
        return [pd.DataFrame(content.ravel().tolist(), columns=content.dtype.names, dtype=object)]
    if isinstance(content, Mapping) and content and "sequences" not in content:
        try:
            return [_from_object(content, request)]
        except InputError:
            raise
        except (ValueError, TypeError, LookupError):
            raise InputError(
                f'{request.source}: an object must hold "sequences", columns that are all equally long, '
                "or a table as pandas' to_json writes it."
            ) from None
    if not isinstance(content, list | tuple) or not content:
        return []
    if all(isinstance(item, pd.DataFrame | pd.Series) for item in content):
        return list(content)
    return [_from_records(content, request)] if all(isinstance(item, Mapping) for item in content) else []


def table_of_frame(frame: Any, request: Request, prefix: str) -> Table:
    frame = pd.DataFrame(frame)
    if len(frame) > limits.ROWS:
        return with_body(table_of_frame(frame.iloc[:HEAD], request, prefix), frame, request, f"{prefix}row")
    request.check_rows(len(frame))
    limits.check_count(request.source, frame.size, limits.CELLS, "cells")
    levels = [level for level, name in enumerate(frame.index.names) if name is None or name not in frame.columns]
    names = [frame.index.names[level] or f"level_{level}" for level in levels] + list(frame.columns)
    columns = [pd.Series(frame.index.get_level_values(level)) for level in levels] + [each for _, each in frame.items()]
    cells = [map(cell_text, column.astype(object).where(column.notna(), None)) for column in columns]
    rows, places = list(map(list, zip(*cells, strict=True))), [f"{prefix}row {row}" for row in range(len(frame))]
    return Table(request.source, list(map(cell_text, names)), rows, places, row_labels=len(levels))


def _from_records(records: Iterable[Any], request: Request, index: list[object] | None = None) -> pd.DataFrame:
    records = list(map(dict, records))
    limits.check_count(request.source, len(set().union(*records)) * len(records), limits.CELLS, "cells")
    return pd.DataFrame(records, index=index, dtype=object)


def _from_object(content: Mapping[object, Any], request: Request) -> pd.DataFrame:
    """Named columns, or one of pandas' orients. Its own reader must be told which, and rounds."""
    keys, values = set(content), list(content.values())
    if keys == {"schema", "data"}:
        frame, index = _from_records(content["data"], request), dict(content["schema"]).get("primaryKey")
        return frame.set_index(index) if index else frame
    if keys - {"index"} in ({"columns", "data"}, {"name", "data"}) and not isinstance(content.get("name"), list):
        names = content.get("columns", [content.get("name") or 0])
        return pd.DataFrame(content["data"], index=content.get("index"), columns=names, dtype=object)
    if all(isinstance(value, Mapping) for value in values):
        frame = _from_records(values, request, list(content))
        return _in_written_order(frame if _is_by_rows(frame, request) else frame.T, request)
    if _are_row_keys(keys) and all(value is None or np.isscalar(value) for value in values):
        return _in_written_order(pd.DataFrame(values, index=list(content), dtype=object), request)
    return pd.DataFrame({name: plain(column, request.source) for name, column in content.items()}, dtype=object)


def _are_row_keys(keys: Iterable[object]) -> bool:
    return all(ROW_KEY.fullmatch(str(key)) for key in keys)


def _is_by_rows(frame: pd.DataFrame, request: Request) -> bool:
    """Whether the outer keys of an object of objects are the rows."""

    def signs_of_names(keys: pd.Index) -> tuple[bool, ...]:
        are_wanted = set(request.named) <= set(map(str, keys))
        return not _are_row_keys(keys), are_wanted, len(keys) == request.width

    if (inner := signs_of_names(frame.columns)) != (outer := signs_of_names(frame.index)):
        return inner > outer
    raise InputError(f'{request.source}: the outer keys could be rows or columns. Save it with orient="records".')


def _in_written_order(frame: pd.DataFrame, request: Request) -> pd.DataFrame:
    keys = list(map(str, frame.index))
    if all(map(str.isdigit, keys)) and keys == sorted(keys) != sorted(keys, key=int):
        raise InputError(
            f'{request.source}: the rows are sorted as text, so that "10" comes before "2". '
            'Save it with orient="records", which keeps their order.'
        )
    return frame
