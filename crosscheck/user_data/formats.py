"""Each kind of file, read by its own library, within the limits."""

import contextlib
import csv
import io
import os
import re
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path

import dnaio
import numpy as np
import openpyxl
import pandas as pd
from xopen import xopen

from crosscheck.errors import InputError
from crosscheck.files.reading import as_text, parse_json
from crosscheck.user_data import limits
from crosscheck.user_data.abridged import HEAD, spelt_table, with_body
from crosscheck.user_data.cells import MISSING, cell_text, cleaned
from crosscheck.user_data.header import Row, lower_third, table_of_rows
from crosscheck.user_data.table import TITLE_ROWS, Request, Table

COMPRESSED = (".gz", ".gzip", ".bz2", ".xz", ".zst")
PICKLES = (".pkl", ".pickle", ".joblib", ".pt", ".pth", ".sav")
NOT_READ = (*PICKLES, ".npz", ".xls", ".ods", ".feather", ".h5", ".mat", ".rds", ".rdata", ".zip", ".fastq", ".fq")
SEPARATORS = "\t;, "  # the comma after the semicolon, as it may be a decimal mark


def is_file(given: object) -> bool:
    """Any other string is itself the model or the data."""
    if isinstance(given, str):
        return os.path.lexists(given) or bool(len(given) < 1000 and re.fullmatch(r".*\.[A-Za-z]\w*", given))
    return isinstance(given, os.PathLike)


def kind_of(path: Path) -> str:
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSED else path).suffix.lower()


def read_bytes(path: Path) -> bytes:
    with _reading(path):
        if not path.is_file():
            raise InputError(f"{path}: {'not a file' if path.exists() else 'no such file'}.")
        limits.check_count(path, path.stat().st_size, limits.FILE_BYTES, "bytes")
        with xopen(io.BytesIO(path.read_bytes()), "rb", threads=0) as file:
            content = file.read(limits.FILE_BYTES + 1)
    limits.check_count(path, len(content), limits.FILE_BYTES, "bytes or more once unpacked")
    return content


def read_file(path: Path, request: Request) -> object:
    """A table, a data frame, an array, or what JSON holds."""
    if (kind := kind_of(path)) in NOT_READ:
        raise InputError(f"{path}: data must be a text table, JSON, FASTA, .npy, .xlsx or Parquet. Save it as one.")
    content = read_bytes(path)
    if kind in (".json", ".jsonl", ".ndjson"):
        return read_json_text(as_text(content, path), request.source)
    if kind == ".npy":
        with _reading(path, "crosscheck never unpickles a file: give sequences of unequal lengths as CSV or JSON."):
            return np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
    if kind in (".xlsx", ".xlsm"):
        return table_of_rows(_sheet_rows(io.BytesIO(content), request), request)
    if kind in (".parquet", ".pq"):
        return _parquet(io.BytesIO(content), request)
    return read_text(as_text(content, path), request)


def read_json_text(text: str, source: str) -> object:
    limits.check_count(source, text.count(",") + 1, limits.JSON_ITEMS, "items")
    limits.check_count(source, text.count("[") + text.count("{"), limits.JSON_CONTAINERS, "lists and objects")
    first = re.match(r"(\{.*\}|\[.*\])\s*\n[{\[]", text)
    if first and first[1].count("[") == first[1].count("]"):  # JSON Lines, as the first line is whole
        text = "[" + ",\n".join(filter(str.strip, text.split("\n"))) + "]"
    return limits.within_nesting(parse_json(text, source), source)


def read_text(text: str, request: Request) -> object:
    """JSON, FASTA, one line of values, or a table. Sizes are counted before parsing, so that a refusal is quick."""
    if text.lstrip()[:1] + text.rstrip()[-1:] in ("[]", "{}"):
        return read_json_text(text, request.source)
    limits.check_count(request.source, text.count("\n"), limits.STEPS + TITLE_ROWS, "lines")
    if text.rstrip().count("\n") > limits.ROWS + TITLE_ROWS and not text.lstrip().startswith(">"):
        return _long_table(text, request)
    declared = re.match(r'"?sep=(.)"?[;,]*(?=[\r\n])', text, re.IGNORECASE)  # Excel's way to name the separator
    text = re.sub(r"(?m)^```\w*$", "", text[declared.end() :] if declared else text)  # a code fence came with a paste
    lines = [line.strip(" \r") for line in text.split("\n")]
    filled = [line for line in lines if line.strip("\t;,")]
    if filled and filled[0].startswith(">") and request.vocabulary.symbols and ">" not in request.vocabulary.labels:
        return _fasta(lines, request)
    widest = max(map(max(filled, key=len, default="").count, SEPARATORS)) + 1
    limits.check_count(request.source, widest, limits.ROWS, "values in one line")
    if len(filled) == 1 and request.vocabulary.spells(filled[0]) and not request.named:
        return spelt_table([("", filled[0])], request)
    request.check_rows(len(filled) - 1)
    return _table(lines, declared[1] if declared else _separator(filled, request), request)


def _table(lines: list[str], separator: str, request: Request) -> Table:
    return table_of_rows(_rows(lines, separator, request), request, doubtful_mark="." if separator == ";" else ",")


def _long_table(text: str, request: Request) -> Table:
    """The first lines are read with care, and say how to read the rest."""
    lines = [line.strip(" \r") for line in text[: 1_000 * HEAD].split("\n")[:-1][:HEAD]]
    head = _table(lines, separator := _separator(lines, request), request)
    first = int(head.places[0].removeprefix("line "))
    text = text.split("\n", first - 1)[-1].rstrip()
    request.check_steps(rows := text.count("\n") + 1)
    # pandas would skip an empty line, and fill a short one with gaps.
    cells = sum(1 for _ in re.finditer(r"\S+", text)) if separator == " " else text.count(separator) + rows
    if len(head.names) != request.width or cells != rows * request.width or re.search(r"\n\s*\n", text):
        request.check_rows(rows)
    gaps = [] if request.vocabulary.labels else [*MISSING, *map(str.upper, MISSING), "NaN"]
    with _reading(request.source):
        body = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=r"\s+" if separator == " " else separator,
            header=None,
            dtype="category" if request.vocabulary.labels else None,
            na_values=gaps,
            keep_default_na=False,
            float_precision="round_trip",
        )
    return with_body(head, body, request, "line", first)


@contextlib.contextmanager
def _reading(source: object, advice: str = "") -> Iterator[None]:
    """Each library has errors of its own for a damaged file."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        reason = str(getattr(error, "strerror", None) or error).rstrip(".")
        raise InputError(f"{source!s:.300} cannot be read: {reason}. {advice}".rstrip()) from None


def _separator(lines: list[str], request: Request) -> str:
    # Titles, quoted text and the padding of aligned columns say nothing about the separator.
    sample = "\n".join(line[:2000] for line in lower_third([line for line in lines if line[:2] != "# "]))
    sniffer, separator = csv.Sniffer(), ","
    sniffer.preferred = list(SEPARATORS)
    with contextlib.suppress(csv.Error):  # a single column has none
        separator = sniffer.sniff(re.sub(r'"[^"\n]*"|["\']|(?<= ) +', "_", sample), SEPARATORS).delimiter
    return "\t" if _is_one_value_a_line(lines[:TITLE_ROWS], separator, request) else separator


def _is_one_value_a_line(lines: list[str], separator: str, request: Request) -> bool:
    """The comma of 1,5 under a single name separates nothing, nor does the space in the label New York."""
    first = next((n for n, line in enumerate(lines) if request.vocabulary.is_value(line)), None)
    if first is None or request.width > 1:
        return False
    telling = [lines[first - 1]] if first else lines  # the header, if there is one
    has_one_cell = any(not re.search(",|^#", re.sub('"[^"]*"', "", line)) for line in telling)
    return separator == " " or (separator == "," and has_one_cell)


def _rows(lines: list[str], separator: str, request: Request) -> list[Row]:
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    rows, start = [], 0
    try:
        for cells in reader:
            text = "\n".join(lines[start : reader.line_num])
            if reader.line_num > start + 1 and text.count('"') % 2:
                raise csv.Error("a quotation mark is never closed")
            is_comment = text.startswith("# ") and not request.vocabulary.is_label(cells[0])
            rows.append(Row(f"line {start + 1}", [cleaned(cell) for cell in cells], text, is_comment))
            start = reader.line_num
    except csv.Error as error:
        raise InputError(f"{request.source}, line {start + 1}: {error}.") from None
    return rows


def _fasta(lines: list[str], request: Request) -> Table:
    if not (labels := set(request.vocabulary.labels)):
        raise InputError(f'{request.source}: FASTA has letters. List them in order as the emission\'s "symbols".')
    request.check_steps(sum(len(line) - line.count(" ") for line in lines if not line.startswith(">")))
    request.check_rows(sum(line.startswith(">") for line in lines))
    with _reading(request.source):
        records = list(dnaio.FastaReader(io.BytesIO("\n".join(lines).encode("ascii", "replace"))))
    # In FASTA, lower case only marks repeats, and N is an unknown base.
    letters = {label.swapcase(): label for label in labels if label.swapcase() not in labels}
    letters |= {"N": "", "n": ""} if set(map(str.upper, labels)) <= set("ACGTU") else {}
    return spelt_table(
        [(f"record {record.id!r:.40}, ", record.sequence.replace(" ", "")) for record in records], request, letters
    )


def _sheet_rows(file: io.BytesIO, request: Request) -> list[Row]:
    filled = {}
    with _reading(request.source, "Save it again as an Excel workbook, or as CSV."):
        archive = zipfile.ZipFile(file)
        unpacked = sum(part.file_size for part in archive.infolist())
        limits.check_count(request.source, unpacked, limits.FILE_BYTES, "bytes once unpacked")
        # The size that a sheet declares may be missing, too small, or swollen by formatted empty rows.
        request.check_rows(max(archive.read(part).count(b"</row>") for part in archive.namelist()) - 1)
        for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()
            rows = [list(map(cell_text, row)) for row in sheet.iter_rows(values_only=True)]
            if any(request.vocabulary.is_value(cell) for row in rows for cell in row):
                filled[sheet.title] = rows
    if len(filled) != 1:
        raise InputError(f"{request.source}: one sheet must hold data, not {list(filled) or 'none'}. Save it alone.")
    (rows,) = filled.values()
    width = max(map(len, rows))
    limits.check_count(request.source, width * len(rows), limits.CELLS, "cells")
    return [Row(f"row {n}", row + [""] * (width - len(row))) for n, row in enumerate(rows, 1)]


def _parquet(file: io.BytesIO, request: Request) -> pd.DataFrame:
    try:
        from pyarrow import parquet
    except ImportError:
        raise InputError(f"{request.source}: reading Parquet needs pyarrow. Run: pip install pyarrow") from None
    with _reading(request.source):
        metadata = parquet.read_metadata(file)
        request.check_steps(metadata.num_rows)
        limits.check_count(request.source, metadata.num_rows * metadata.num_columns, limits.CELLS, "cells")
        unpacked = sum(metadata.row_group(n).total_byte_size for n in range(metadata.num_row_groups))
        limits.check_count(request.source, unpacked, limits.FILE_BYTES, "bytes once unpacked")
        return pd.read_parquet(file)
