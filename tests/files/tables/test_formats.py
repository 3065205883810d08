import io
import os
import subprocess
import sys
from datetime import date
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal
from scipy import sparse

from proxim.errors import InputError
from proxim.files.tables import read_table, read_with_notes


def test_spreadsheet(tmp_path):
    path = tmp_path / "book.xlsx"
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        book.add_worksheet("About").write(0, 0, "Notes")
        sheet = book.add_worksheet("Data")
        sheet.write(0, 1, "Members")
        sheet.write_row(2, 1, ["id", "exact", "typed", "member", "joined", "count"])
        sheet.write_row(3, 1, ["007", 0.1234567890123456, "12,5", True, date(2021, 3, 4), 3.125])
        sheet.write_row(4, 1, [8, 1e-20, "1,234", False, date(2021, 4, 3), "n/a"])
        sheet = book.add_worksheet("Flawed")
        sheet.write_column(1, 0, ["x", 1, 2, "tall"])
    table, notes = read_with_notes(path)
    assert table.rows() == [
        ("007", 0.1234567890123456, 12.5, True, date(2021, 3, 4), 3.125),
        ("8", 1e-20, 1.234, False, date(2021, 4, 3), None),
    ]
    assert notes[0].startswith("sheet 'Data' of 3")
    with pytest.raises(InputError, match="row 5, column 'x': 'tall'"):
        read_table(path, sheet="flawed")
    with pytest.raises(InputError, match="no sheet 'Date'"):
        read_table(path, sheet="Date")


def test_spss(tmp_path):
    path = tmp_path / "survey.sav"
    frame = {
        "id": [1.0, 2, 3],
        "age": [30.0, 999, 41],
        "mood": [3.0, 1, 9],
        "area": [2.0, 5, 2],
        "note": ["a", "", "a"],
    }
    pyreadstat.write_sav(
        pd.DataFrame(frame),
        path,
        variable_measure={"id": "nominal", "age": "scale", "mood": "ordinal", "area": "nominal"},
        variable_value_labels={"mood": {1: "low", 2: "fair", 3: "high", 9: "refused"}, "area": {2: "north"}},
        missing_ranges={"age": [{"lo": 990, "hi": 999}], "mood": [9]},
    )
    mood = pl.Series(["high", "low", None], dtype=pl.Enum(["low", "fair", "high"]))
    expected = {"id": ["1", "2", "3"], "age": [30.0, None, 41], "mood": mood, "area": ["north", "5", "north"]}
    assert_frame_equal(read_table(path), pl.DataFrame({**expected, "note": ["a", None, "a"]}))
    assert read_table(path, types={"mood": "numeric"})["mood"].to_list() == [3, 1, None]


def test_parquet_keeps_its_types_and_the_pandas_index(tmp_path):
    frame = pd.DataFrame({"x": np.float32([1.5, np.nan]), "code": ["1", "2"]}, index=["c01", "c02"])
    frame.to_parquet(tmp_path / "t.parquet")
    expected = {"id": ["c01", "c02"], "x": pl.Series([1.5, None], dtype=pl.Float32), "code": ["1", "2"]}
    assert_frame_equal(read_table(tmp_path / "t.parquet"), pl.DataFrame(expected))


def test_arrays(tmp_path):
    np.save(tmp_path / "a.npy", np.eye(2))
    sparse.save_npz(tmp_path / "s.npz", sparse.coo_matrix(np.eye(2)))
    dense, rows = read_table(tmp_path / "a.npy"), read_table(tmp_path / "s.npz")
    assert isinstance(dense, np.memmap) and isinstance(rows, sparse.sparray)
    assert dense.tolist() == rows.toarray().tolist() == [[1, 0], [0, 1]]


def test_nothing_is_unpickled(tmp_path):
    objects = np.array([{}], dtype=object)
    np.save(tmp_path / "o.npy", objects)
    np.savez(tmp_path / "o.npz", format=objects)
    for name in ("o.npy", "o.npz"):
        with pytest.raises(InputError, match="not a readable"):
            read_table(tmp_path / name)


@pytest.mark.parametrize("start", [b"PAR1", b"PK\x03\x04", b"$FL2", b"\x93NUMPY", b"\x1f\x8b"])
def test_damaged_files(tmp_path, start):
    (tmp_path / "broken").write_bytes(start + bytes(40))
    with pytest.raises(InputError, match="broken: This is not a readable"):
        read_table(tmp_path / "broken")


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*absent\.csv"):
        read_table(tmp_path / "absent.csv")


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=io.BytesIO(b"a;b\n1;2\n")))
    assert read_table("-").rows() == [(1, 2)]


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs /dev/fd")
def test_a_pipe():
    out, into = os.pipe()
    with os.fdopen(into, "wb") as pipe:
        pipe.write(b"a,b\n1,2\n")
    with os.fdopen(out):
        assert read_table(f"/dev/fd/{out}").rows() == [(1, 2)]


@pytest.mark.parametrize(
    "options", [{"seperator": ";"}, {"separator": ";;"}, {"decimal": "x"}, {"encoding": "x"}, {"skip_rows": -1}]
)
def test_bad_options(options):
    with pytest.raises(InputError, match=next(iter(options))):
        read_table("never opened.csv", **options)


def test_importing_loads_no_heavy_library():
    code = "import sys, proxim.files.tables; assert not {'polars', 'chardet', 'clevercsv', 'scipy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_named_pandas_index_in_parquet_labels_the_rows(tmp_path):
    pd.DataFrame({"a": [1, 2]}, pd.Index(["ann", "bob"], name="name")).to_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet").to_dict(as_series=False) == {"name_id": ["ann", "bob"], "a": [1, 2]}
