import io
import random
import sys

import numpy as np
import pandas as pd
import pytest

from proxim.errors import InputError
from proxim.results import Matrix, read_matrix

SQUARE = [[0, 1.5, 2], [1.5, 0, 3], [2, 3, 0]]
ABC, POSITIONS = ["a", "b", "c"], [0, 1, 2]
AS_SAVED = {
    "R write.csv": ('"","a","b","c"\n"a",0,1.5,2\n"b",1.5,0,3\n"c",2,3,0\n', ABC),
    "R write.csv2": ('"";"a";"b";"c"\n"a";0;1,5;2\n"b";1,5;0;3\n"c";2;3;0\n', ABC),
    "R write.table": ('"a" "b" "c"\n"a" 0 1.5 2\n"b" 1.5 0 3\n"c" 2 3 0\n', ABC),
    "R numbered": ('"1" "2" "3"\n"1" 0 1.5 2\n"2" 1.5 0 3\n"3" 2 3 0\n', ["1", "2", "3"]),
    "named corner": ("city,a,b,c\r\na,0,1.5,2\r\nb,1.5,0,3\r\nc,2,3,0\r\n", ABC),
    "numbers as labels": ("id,007,8,9\n007,0,1.5,2\n8,1.5,0,3\n9,2,3,0", ["007", "8", "9"]),
    "header only": ("a,b,c\n0,1.5,2\n1.5,0,3\n2,3,0\n", ABC),
    "labels only": ("a,0,1.5,2\nb,1.5,0,3\nc,2,3,0\n", ABC),
    "bare": ("0,1.5,2\n1.5,0,3\n2,3,0\n", POSITIONS),
    "bare with semicolons": ("0;1,5;2\n1,5;0;3\n2;3;0\n", POSITIONS),
    "bare with spaces and commas": ("0,0 1,5 2,0\n1,5 0,0 3,0\n2,0 3,0 0,0\n", POSITIONS),
    "savetxt": ("# made by hand, twice\n 0.0e0  1.5e0 2\n1.5 0 3\n2 3 0\n", POSITIONS),
    "pandas without index": ("0,1,2\n0,1.5,2\n1.5,0,3\n2,3,0\n", POSITIONS),
    "untidy": ("\ufeffDistances,,,,\n,,,,\n, a, b, c,\na ,0, 1.5,2,\n\nb,1.5 ,0,3,\nc,2,3,0,\n", ABC),
    "columns in another order": (",c,a,b\na,2,0,1.5\nb,3,1.5,0\nc,0,2,3\n", ABC),
    "semicolons in labels": (",a;1,b;1,c;1\na;1,0,1.5,2\nb;1,1.5,0,3\nc;1,2,3,0\n", ["a;1", "b;1", "c;1"]),
    "lower": (",a,b,c\na,0,,\nb,1.5,0,\nc,2,3,0\n", ABC),
    "lower without diagonal": (",a,b,c\na\nb,1.5\nc,2,3\n", ABC),
    "lower, labels only": ("a\nb,1.5\nc,2,3\n", ABC),
    "lower, numbered": (",1,2,3\n1,,,\n2,1.5,,\n3,2,3,\n", ["1", "2", "3"]),
    "bare lower": ("0\n1.5 0\n2 3 0\n", POSITIONS),
    "upper": ("\ta\tb\tc\na\t\t1.5\t2\nb\t\t\t3\nc\t\t\t\n", ABC),
    "phylip": ("  3\na 0 1.5 2\nb 1.5 0 3\nc 2 3 0\n", ABC),
    "phylip wrapped": ("3\na 0 1.5\n 2\nb 1.5 0\n 3\nc 2 3\n 0\n", ABC),
    "phylip lower": ("3\na\nb\t1.5\nc\t2\t3\n", ABC),
    "phylip lower, numbered": ("3\n1\n2 1.5\n3 2 3\n", ["1", "2", "3"]),
    "phylip lower with diagonal": ("3\na 0\nb 1.5 0\nc 2 3 0\n", ABC),
    "phylip upper": ("3\na 1.5 2\nb 3\nc\n", ABC),
    "phylip strict": ("3\nSample 1  \nSample 2  1.5\nSample 3  2 3\n", ["Sample 1", "Sample 2", "Sample 3"]),
    "phylip full names": ("3\nabcdefghij0 1.5 2\nb         1.5 0 3\nc         2 3 0\n", ["abcdefghij", "b", "c"]),
}


@pytest.fixture
def read(monkeypatch):
    def read(content, **options):
        content = content.encode() if isinstance(content, str) else content
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
        return read_matrix("-", **options)

    return read


@pytest.mark.parametrize("name", AS_SAVED)
def test_matrices_as_people_save_them(read, name):
    text, labels = AS_SAVED[name]
    matrix = read(text)
    assert matrix.square().tolist() == SQUARE and matrix.kind == "distance"
    assert list(matrix.row_labels) == list(matrix.column_labels) == labels


def test_encodings(read):
    text = ";Şişli;Ağrı\nŞişli;0;1\nAğrı;1;0\n"
    assert read(text.encode("utf-16")).row_labels == ["Şişli", "Ağrı"]
    assert read(text.encode("cp1254"), encoding="cp1254").row_labels == ["Şişli", "Ağrı"]


def test_a_bare_triangle_of_correlations_is_not_phylip(read):
    assert read("1\n.5 1\n-.2 .1 1\n").condensed().tolist() == [0.5, -0.2, 0.1]


def test_gaps_and_kind(read):
    matrix = read(",a,b,c\na,1,#DIV/0!,-0.5\nb,,1,0.1\nc,-0.5,0.1,1\n")
    assert matrix.kind == "similarity" and np.isnan(matrix.values).sum() == 2
    assert read(",a,b\na,,\nb,0.5,\n", kind="similarity").square().tolist() == [[1, 0.5], [0.5, 1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        (",a,b\na,0,1\nb,1\n", "Line 3 has 1 values"),
        (",a,b\na,0,1,5\nb,1,0\n", "Line 2 has 3 values"),
        ("0,1,2\n1,0,x\n2,3,0\n", "Line 2 has 'x'"),
        ("0,l,2\n1,0,3\n2,3,0\n", "Line 1 has 'l'"),
        ("O,1.5,2\n1.5,0,3\n2,3,0\n", "Line 1 has 'O'"),
        ("0,1_0\n1,0\n", "'1_0'"),
        ("\ta\tb\na\t0\t1,234\nb\t1,234\t0\n", "thousands"),
        (";a;b\na;0;1.234\nb;2,5;0\n", "thousands"),
        (",1,2\n1,,3\n2,3,\n", "Cannot tell"),
        ("2001,0,7\n2002,7,0\n", "Cannot tell whether the first column"),
        ("1,2\n0,7\n7,0\n", "Cannot tell whether the first line"),
        (",a,b\na,0,1\nb,1,0\nTotal,1,1\n", "Line 4 looks like units or totals"),
        (",a,b\n,-,-\na,0,1\nb,1,0\n", "Line 2 looks like units or totals"),
        ("site,2019,2020\na,1,2\n", "Cannot tell"),
        ("left,right,distance\n0,1,0.5\n0,2,0.25\n1,2,0.5\n", "pairs"),
        ("3\na 0 1 2\nb 1 0 3\n", "cut short"),
        ("3\na 0 1 2\nb 1 0 x\nc 2 3 0\n", "Line 3 .* 'x'"),
        ("\x1c9\n\n2 1.5\n", "cut short"),
        ("999999999999\na 0\n", "cut short"),
    ],
)
def test_what_is_damaged_or_ambiguous_is_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_parquet_from_pandas_and_a_missing_file(tmp_path):
    pd.DataFrame(SQUARE, ABC, ABC).to_parquet(tmp_path / "m.parquet")
    matrix = read_matrix(tmp_path / "m.parquet")
    assert matrix.values.tolist() == SQUARE and matrix.row_labels == ABC
    with pytest.raises(InputError, match=r"absent\.csv"):
        read_matrix(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="Expected the path"):
        read_matrix(io.StringIO("0"))


def test_damaged_files_give_a_matrix_or_an_input_error(read, tmp_path):
    seeds = [text.encode() for text, _ in AS_SAVED.values()]
    for name in ("m.npy", "m.parquet"):
        Matrix(SQUARE, ABC).save(tmp_path / name)
        seeds.append((tmp_path / name).read_bytes())
        assert read(seeds[-1]).values.tolist() == SQUARE
    chance, outcomes = random.Random(0), set()
    for _ in range(2000):
        content = bytearray(chance.choice(seeds))
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(content) + 1)
            content[at : at + chance.choice([0, 1, 1, 5, 999])] = chance.choices(
                b',;\t \n\r"019.-ae#', k=chance.randrange(3)
            )
        try:
            matrix = read(bytes(content))
            assert matrix.square().shape == (len(matrix.row_labels), len(matrix.column_labels))
            outcomes.add("matrix")
        except InputError:
            outcomes.add("error")
    assert outcomes == {"matrix", "error"}


def laid_out(chance):
    """Return a random matrix, its labels, and its text in a random layout."""
    n = chance.randint(3, 6)
    cell = chance.choice([lambda: chance.randint(1, 9), lambda: chance.randint(1, 3000), lambda: chance.random()])
    values = np.triu([[cell() for _ in range(n)] for _ in range(n)], 1)
    values = values + values.T + chance.choice([0, 0, 1]) * np.eye(n, dtype=int)
    labels = [chance.choice(["r", "Site_", "é"]) + str(at) for at in range(n)]
    labels = chance.choice([labels, labels, [str(2001 + at) for at in range(n)], [str(at + 1) for at in range(n)]])
    separator = chance.choice(",;\t ")
    keep = chance.choice([np.ones((n, n)), np.ones((n, n)), np.tri(n), np.tri(n).T if separator != " " else np.tri(n)])
    rows = [
        [str(value) if kept else "" for value, kept in zip(*row, strict=True)] for row in zip(values, keep, strict=True)
    ]
    if separator == ";":
        rows = [[text.replace(".", ",") for text in row] for row in rows]
    header, column = chance.random() < 0.7, chance.random() < 0.7
    if column:
        rows = [[label, *row] for label, row in zip(labels, rows, strict=True)]
    if header:
        rows.insert(0, (chance.choice([[""], [], ["name"]]) if column else []) + labels)
    text = "".join(separator.join(row) + chance.choice(["\n", "\n", "\r\n", "\n\n"]) for row in rows)
    return values, labels if header or column else None, text


def test_random_layouts_give_the_right_matrix_or_an_input_error(read):
    chance, right = random.Random(0), 0
    for _ in range(600):
        values, labels, text = laid_out(chance)
        try:
            matrix = read(text)
        except InputError:
            continue
        assert np.array_equal(matrix.square(), values), text
        assert list(matrix.row_labels) == (labels or list(range(len(values)))), text
        right += 1
    assert right > 400
