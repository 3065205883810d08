import io
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.spatial.distance import pdist, squareform

from proxim.errors import InputError
from proxim.files import matrix_writers
from proxim.files.matrix_writers import MATRIX_EXTENSIONS, MatrixHeader, matrix_writer
from proxim.results import Matrix, layout, read_matrix

CONDENSED = pdist(np.random.default_rng(0).normal(size=(12, 3)))
SQUARE = squareform(CONDENSED)
NAMES = [f"c{row:02}" for row in range(12)]
AWKWARD = ["=1+1", "<b>", "007", 'a "b"', "x,y;z", "'=", " pad", "#1", "$x$", "NA", "İş 한", "-1"]


@pytest.fixture(autouse=True)
def small_bands(monkeypatch):
    monkeypatch.setattr(layout, "BAND_CELLS", 60)


@pytest.mark.parametrize("extension", MATRIX_EXTENSIONS)
@pytest.mark.parametrize("values", [SQUARE, CONDENSED])
def test_every_format_reads_back_exactly(tmp_path, extension, values):
    path = tmp_path / f"m[1]{extension}"
    Matrix(values, NAMES).save(path)
    back = read_matrix(path)
    assert np.array_equal(back.square(), SQUARE) and back.kind == "distance"
    assert list(back.row_labels) == list(back.column_labels) == (list(range(12)) if extension == ".npy" else NAMES)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("extension", [".csv", ".tsv", ".parquet", ".lsmat"])
def test_awkward_labels_read_back(tmp_path, extension):
    Matrix(SQUARE, AWKWARD).save(tmp_path / f"m{extension}")
    back = read_matrix(tmp_path / f"m{extension}")
    assert back.row_labels == back.column_labels == AWKWARD


@pytest.mark.parametrize("extension", [".csv", ".tsv", ".parquet"])
def test_random_shapes_labels_and_gaps_read_back(tmp_path, extension):
    random, path = np.random.default_rng(1), tmp_path / f"m{extension}"
    pieces = [*AWKWARD, "", "\n", "\t", " ", "\x1b", "1", "5", "label", "\r"]
    for _ in range(150):
        shape = random.integers(1, 5, 2)
        values = random.choice([0, 1, 2.5, 1e-300, -3, np.nan, np.inf], shape)
        labels = [["".join(random.choice(pieces, random.integers(1, 3))) for _ in range(n)] for n in shape]
        Matrix(values, *labels).save(path)
        back = read_matrix(path)
        np.testing.assert_array_equal(back.values, values)
        assert [back.row_labels, back.column_labels] == labels


@pytest.mark.parametrize("extension", [each for each in MATRIX_EXTENSIONS if each != ".npy"])
def test_a_label_that_is_not_unicode_is_spelled_out(tmp_path, extension):
    matrix, spelled = Matrix([1.0], ["caf\udce9", "b"]), ["caf\\udce9", "b"]
    matrix.save(tmp_path / f"m{extension}")
    assert list(read_matrix(tmp_path / f"m{extension}").row_labels) == spelled == matrix.to_polars().columns[1:]


def test_a_failed_save_to_zarr_leaves_the_earlier_matrix(tmp_path, monkeypatch):
    def bands(_):
        yield SQUARE[:5] + 1
        raise KeyboardInterrupt

    Matrix(SQUARE).save(path := tmp_path / "m.zarr")
    read_matrix(path).save(path)
    monkeypatch.setattr(Matrix, "bands", bands)
    with pytest.raises(KeyboardInterrupt):
        Matrix(SQUARE).save(path)
    assert np.array_equal(read_matrix(path).square(), SQUARE) and list(tmp_path.iterdir()) == [path]


def test_other_libraries_read_the_files(tmp_path):
    matrix = Matrix(CONDENSED, NAMES)
    for extension in (".csv", ".parquet", ".npy"):
        matrix.save(tmp_path / f"m{extension}")
    expected = pd.DataFrame(SQUARE, NAMES, NAMES)
    assert pd.read_csv(tmp_path / "m.csv", index_col=0, dtype=str).astype(float).equals(expected)
    assert pd.read_parquet(tmp_path / "m.parquet").set_index("label").equals(expected)
    assert np.array_equal(np.load(tmp_path / "m.npy"), CONDENSED)


def test_the_text_layouts(tmp_path):
    matrix = Matrix([0.5], ["=a", "b"])
    for stream in (io.StringIO(), io.BytesIO()):
        matrix.write_csv(stream)
        assert stream.getvalue() in (text := ",'=a,b\n'=a,0.0,0.5\nb,0.5,0.0\n", text.encode())
    matrix.save(tmp_path / "m.phy")
    assert (tmp_path / "m.phy").read_text() == "    2\n=a         0.0 0.5\nb          0.5 0.0\n"


@pytest.mark.parametrize("most_chunks", [0, 1000])
@pytest.mark.parametrize("labels", [[7, 7, 9], [date(2020, 1, day) for day in (1, 2, 3)], ["label", "a", "a"]])
def test_parquet_keeps_the_facts(tmp_path, monkeypatch, most_chunks, labels):
    monkeypatch.setattr(matrix_writers._Parquet, "MOST_COLUMN_CHUNKS", most_chunks)
    values, path = np.float32(SQUARE[:3, :3]), tmp_path / "m.parquet"
    Matrix(values, labels, kind="similarity", measure="kulczynski_1", bounds=(0, np.inf)).save(path)
    back = read_matrix(path)
    assert (back.kind, back.measure, back.bounds) == ("similarity", "kulczynski_1", (0, np.inf))
    assert back.row_labels == back.column_labels == labels
    assert back.values.dtype == np.float32 and np.array_equal(back.values, values)
    assert '"format_version": 1' in pl.read_parquet_metadata(path)["proxim"]


@pytest.mark.parametrize("extension", [".csv", ".tsv", ".parquet", ".npy"])
@pytest.mark.parametrize("shape", [(0, 0), (0, 2), (2, 0)])
def test_empty_matrices_read_back(tmp_path, extension, shape):
    Matrix(np.empty(shape)).save(tmp_path / f"m{extension}")
    assert read_matrix(tmp_path / f"m{extension}").shape == shape


@pytest.mark.parametrize(
    ("matrix", "name", "message"),
    [
        (Matrix(SQUARE), "m.xyz", "End the name with"),
        (Matrix(SQUARE[:2]), "m.lsmat", "same labels"),
        (Matrix([1], ["a b", "c"]), "m.phy", "'a b'"),
        (Matrix([np.nan], ["a", "b"]), "m.phy", "between 'a' and 'b'"),
        (Matrix([1], kind="similarity"), "m.phy", "holds distances"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(tmp_path, matrix, name, message):
    with pytest.raises(InputError, match=message):
        matrix.save(tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("extension", matrix_writers._WRITERS)
def test_streaming_from_one_buffer_commits_only_when_complete(tmp_path, extension):
    header, path = MatrixHeader(np.arange(12), np.arange(12), SQUARE.dtype, "distance"), tmp_path / f"m{extension}"

    def stream(count):
        buffer = np.empty((1, 12))
        with matrix_writer(path, header) as writer:
            for row in SQUARE[:count]:
                buffer[:] = row
                writer.write(buffer)
                buffer[:] = -1

    with pytest.raises(ValueError, match="Only 11 of 12"):
        stream(11)
    assert not list(tmp_path.iterdir())
    stream(12)
    assert np.array_equal(read_matrix(path).values, SQUARE)


def test_a_missing_label_is_written_as_a_gap(tmp_path):
    Matrix([1.0], ["a", None]).save(tmp_path / "m.csv")
    assert (tmp_path / "m.csv").read_text() == ",a,NA\na,0.0,1.0\nNA,1.0,0.0\n"
    assert read_matrix(tmp_path / "m.csv").values.tolist() == [[0, 1], [1, 0]]
