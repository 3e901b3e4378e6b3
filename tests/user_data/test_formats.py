"""Files as numpy, pandas, spreadsheets and sequencers write them give every bit of every number."""

import bz2
import gzip
import json
import lzma
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from crosscheck.errors import InputError
from crosscheck.files.reading import read_json
from crosscheck.user_data import limits
from crosscheck.user_data.model import read_model
from crosscheck.workflows.own_data import own_fixture, own_suite
from tests.user_data.samples import BASES, DIE, INDICES, SYMBOLS, gaussian

VALUES = np.random.default_rng(0).normal(size=(12, 2)) * [1, 1e-9]
FRAME = pd.DataFrame(VALUES, columns=["x", "y"]).assign(sequence=[3] * 5 + [1] * 7)


def halves(values):
    return [values[:5].tolist(), values[5:].tolist()]


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
@pytest.mark.parametrize("features", [1, 2])
def test_savetxt(tmp_path, delimiter, features):
    path, values, model = tmp_path / "data.txt", VALUES[:, :features], gaussian(features)
    for words in ({}, {"header": "made by a run of 12 steps", "footer": "done"}):
        np.savetxt(path, values, delimiter=delimiter, **words)
        assert own_fixture(model, path).sequences == [values.tolist()]
    for between in (" ", ",", ", "):
        header = between.join(["sequence", "x", "y"][: features + 1])
        np.savetxt(path, np.c_[FRAME.sequence, values], delimiter=delimiter, header=f"a title\n{header}")
        assert own_fixture(model, path).sequences == halves(values)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("data.csv", lambda path: FRAME.to_csv(path)),
        ("data.csv.gz", lambda path: FRAME.to_csv(path, index=False)),
        ("data.tsv.BZ2", lambda path: path.write_bytes(bz2.compress(FRAME.to_csv(sep="\t").encode("utf-16")))),
        ("data.json.xz", lambda path: path.write_bytes(lzma.compress(json.dumps(FRAME.to_dict()).encode()))),
        ("data.parquet", FRAME.to_parquet),
        ("data.parquet.gzip", lambda path: FRAME.set_index("sequence").to_parquet(path, compression="gzip")),
    ],
)
def test_files_from_pandas(tmp_path, name, write):
    write(tmp_path / name)
    assert own_fixture(gaussian(2), tmp_path / name).sequences == halves(VALUES)


@pytest.mark.parametrize("options", [{}, {"index": False}, {"index": False, "startrow": 2, "startcol": 1}])
def test_xlsx(tmp_path, options):
    with pd.ExcelWriter(tmp_path / "data.xlsx") as book:
        pd.DataFrame({"About": ["The weather"]}).to_excel(book, sheet_name="Notes", index=False)
        FRAME.to_excel(book, sheet_name="Data", **options)
    written = np.array([[float(f"{value:.16g}") for value in row] for row in VALUES])  # all that the file holds
    assert own_fixture(gaussian(2), tmp_path / "data.xlsx").sequences == halves(written)


@pytest.mark.parametrize(
    ("sheets", "message"),
    [
        ({"A": [["x"], [1.5], ["#DIV/0!"]]}, "row 3: '#DIV/0!' in column 'x' is not a number"),
        ({"A": [["x"], [1.5], [], [2]]}, "row 3 is blank"),
        ({"A": [["x"], [1.5]], "B": [["x"], [2.5]]}, "'A', 'B'"),
        ({"A": []}, "none"),
    ],
)
def test_unclear_workbooks(tmp_path, sheets, message):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "data.xlsx")
    with pytest.raises(InputError, match=message):
        own_fixture(gaussian(1), tmp_path / "data.xlsx")


@pytest.mark.parametrize("orient", ["columns", "index", "split", "records", "table", "values"])
def test_to_json(tmp_path, orient):
    path, values = tmp_path / "data.json", np.round(VALUES * [64, 64e9]) / 64  # which to_json does not round
    for features, data in [(2, pd.DataFrame(values, columns=["y", "x"])), (1, pd.Series(values[:, 0], name="x"))]:
        if (orient, features) != ("columns", 1):
            data.to_json(path, orient=orient)
            assert own_fixture(gaussian(features), path).sequences == [values[:, :features].tolist()]
    if orient != "table":
        pd.DataFrame(values).to_json(path, orient=orient)
        assert own_fixture(gaussian(2), path).sequences == [values.tolist()]


@pytest.mark.parametrize("name", ["data.json", "data.jsonl"])
def test_json_lines(tmp_path, name):
    (tmp_path / name).write_text("".join(json.dumps(record) + "\r\n" for record in FRAME.to_dict("records")))
    assert own_fixture(gaussian(2), tmp_path / name).sequences == halves(VALUES)
    (tmp_path / name).write_text("\r".join(map(json.dumps, halves(VALUES))))
    assert own_fixture(gaussian(2), tmp_path / name).sequences == halves(VALUES)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (pd.DataFrame(VALUES[:2]).to_dict(), "could be rows or columns"),
        (json.loads(json.dumps(json.loads(FRAME.to_json()), sort_keys=True)), "sorted as text"),
        ({"x": [1, 2], "y": [1]}, "equally long"),
        ({"x": 1, "y": 2}, "equally long"),
    ],
)
def test_unclear_objects(content, message):
    with pytest.raises(InputError, match=message):
        own_fixture(gaussian(2), content)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_fasta(tmp_path, pack):
    (tmp_path / "genes.fa").write_bytes(pack(">one, é\r\nACg\r\ntN\r\n\r\n>one\r\nTT\r\n".encode()))
    assert own_fixture(BASES, tmp_path / "genes.fa").sequences == [[0, 1, 2, 3, None], [3, 3]]


@pytest.mark.parametrize(
    ("model", "content", "message"),
    [
        (BASES, ">a\nAC\n>b first\nAC\nGR\n", "record 'b', position 4: 'R' .* not one of the model's symbols"),
        (BASES, ">a\nAC\n>b\n", "record 'b', .*empty"),
        (INDICES, ">a\nAC\n", 'List them in order as the emission\'s "symbols"'),
    ],
)
def test_unclear_fasta(tmp_path, model, content, message):
    (tmp_path / "genes.fasta").write_text(content)
    with pytest.raises(InputError, match=message):
        own_fixture(model, tmp_path / "genes.fasta")


@pytest.mark.parametrize(
    ("model", "text", "sequences"),
    [
        (BASES, "ACGT" * 2000, [[0, 1, 2, 3] * 2000]),
        (BASES, "GAT", [[2, 0, 3]]),
        (BASES, ["GAT", "A", "CC"], [[2, 0, 3], [0], [1, 1]]),
        (DIE, "312" * 200, [[2, 0, 1] * 200]),
        (INDICES, "012" * 200, [[0, 1, 2] * 200]),
        (SYMBOLS, "walk café, " * 200, [[0, 1] * 200]),
        (gaussian(2), FRAME.to_csv(), halves(VALUES)),
        (gaussian(2), json.dumps(VALUES.tolist()), [VALUES.tolist()]),
    ],
    ids=range(8),
)
def test_a_string_that_names_no_file_is_the_data(model, text, sequences):
    fixture = own_fixture(json.dumps(model) + " " * 5000, text)
    assert (fixture.id, fixture.sequences) == ("own-data", sequences)
    assert own_suite(fixture, origins=[model, text]).selection.sources == ["your model and data"]


def test_a_long_string_that_is_neither(tmp_path):
    with pytest.raises(InputError, match="position 8001: 'X'"):
        own_fixture(BASES, "ACGT" * 2000 + "X")
    for model, data in [(BASES, "hello" * 2000), (BASES, tmp_path / ("A" * 8000)), ("A" * 8000, [0])]:
        with pytest.raises(InputError, match=r"no such file|too long") as refusal:
            own_fixture(model, data)
        assert len(str(refusal.value)) < 500


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_json_in_each_encoding(tmp_path, encoding):
    (tmp_path / "model.json").write_text(json.dumps(SYMBOLS, ensure_ascii=False), encoding)
    assert read_json(tmp_path / "model.json") == read_model(tmp_path / "model.json").json == SYMBOLS


@pytest.mark.parametrize("name", ["data.csv.gz", "data.xlsx", "data.parquet", "data.npy"])
def test_a_damaged_file(tmp_path, name):
    (tmp_path / name).write_bytes(gzip.compress(b"x\n1\n2\n")[:-9] if name.endswith("gz") else b"x\n1\n")
    with pytest.raises(InputError, match=f"{name} cannot be read"):
        own_fixture(gaussian(1), tmp_path / name)


def test_parquet_without_pyarrow_says_what_to_install(tmp_path, monkeypatch):
    FRAME.to_parquet(tmp_path / "data.parquet")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match="pip install pyarrow"):
        own_fixture(gaussian(2), tmp_path / "data.parquet")


def test_what_unpacks_to_too_much_is_refused(tmp_path):
    (tmp_path / "data.csv.gz").write_bytes(gzip.compress(b"1" * 10**7) * 1000)
    with zipfile.ZipFile(tmp_path / "data.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        book.writestr("xl/sharedStrings.xml", bytes(limits.FILE_BYTES + 1))
    for name in ("data.csv.gz", "data.xlsx"):
        with pytest.raises(InputError, match="once unpacked, and the limit is 200,000,000"):
            own_fixture(INDICES, tmp_path / name)


def test_too_many_steps_are_refused_in_every_format(tmp_path):
    pd.DataFrame({"x": np.zeros(limits.STEPS + 1, int)}).to_parquet(tmp_path / "data.parquet")
    (tmp_path / "data.fa").write_text(">a\n" + "A" * (limits.STEPS + 1))
    for data in (tmp_path / "data.parquet", tmp_path / "data.fa", "A" * (limits.STEPS + 1)):
        with pytest.raises(InputError, match="10,000,001 steps, and the limit is 10,000,000"):
            own_fixture(BASES, data)


@pytest.mark.parametrize(
    ("name", "piece", "count", "message"),
    [
        ("data.txt.gz", "1.5 ", limits.ROWS + 1, "1,000,001 values in one line"),
        ("data.json.gz", "1,", limits.JSON_ITEMS, "15,000,001 items"),
        ("data.json.gz", '{"x": 1},', limits.JSON_CONTAINERS + 1, "3,000,001 lists and objects"),
        ("data.fa.gz", ">a\n" + "A" * 1000 + "\n", 30_000, "30,000,000 steps"),
    ],
    ids=range(4),
)
def test_size_is_counted_before_parsing(tmp_path, name, piece, count, message):
    (tmp_path / name).write_bytes(gzip.compress(piece.encode() * count, compresslevel=1))
    with pytest.raises(InputError, match=message):
        own_fixture(BASES, tmp_path / name)


def test_a_sheet_is_as_long_as_its_rows_and_not_as_it_declares(tmp_path):
    with zipfile.ZipFile(tmp_path / "long.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/worksheets/sheet1.xml", "<row><c><v>1</v></c></row>" * (limits.ROWS + 2))
    with pytest.raises(InputError, match="1,000,001 steps"):
        own_fixture(INDICES, tmp_path / "long.xlsx")
